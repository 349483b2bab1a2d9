/* Three AVX-512 kernels, for the build that sapwood._core picks on processors that have it.
   None changes a result: the two that partition have portable twins in partition.pxd, and
   `max_gain` only tells best_split.pxd which exact scans it may skip. */
#ifndef SAPWOOD_AVX512_H
#define SAPWOOD_AVX512_H
#include <stdint.h>

typedef struct { int32_t left, left_values, right_values; } ListCounts;

/* What EstimateInputs.table holds for each slot: nothing, the class, twice the weight plus the
   class, or a rounded residual. Those add up to zero. */
enum { BY_CLASS_BIT, BY_LABELS, BY_WEIGHTED_CLASS, BY_SUMS, BY_WEIGHTED_SUMS };
enum { ESTIMATE_CLASSES = 16 };

typedef struct {
    const int32_t *table, *weights;
    const float *xlogx; /* per whole number, and readable from -16 on */
    int32_t n_slots, weight, n_classes;
    int32_t counts[ESTIMATE_CLASSES];
    double shares[ESTIMATE_CLASSES];
} EstimateInputs;

#ifdef __AVX512DQ__
#include <immintrin.h>
#define VECTOR 1
#define PIECE __attribute__((always_inline)) static inline
#define SPREAD _mm512_set1_epi32
#define STEPS _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

PIECE unsigned lanes(int64_t count) { return _bzhi_u32(0xFFFF, count < 16 ? count : 16); }

PIECE __m512i pick32(const int32_t *table, __m512i slots) {
    return _mm512_permutex2var_epi32(
        _mm512_loadu_si512(table), slots, _mm512_loadu_si512(table + 16));
}

PIECE __m512i pick64(const int32_t *table, __m512i slots) {
    return _mm512_mask_blend_epi32(
        _mm512_test_epi32_mask(slots, SPREAD(32)), pick32(table, slots), pick32(table + 32, slots));
}

PIECE __m128i fetch4(const int32_t *table, const uint32_t *entries, int shift) {
    __m128i found = _mm_cvtsi32_si128(table[(entries[0] & 0x3FFFFFFF) >> shift]);
    found = _mm_insert_epi32(found, table[(entries[1] & 0x3FFFFFFF) >> shift], 1);
    found = _mm_insert_epi32(found, table[(entries[2] & 0x3FFFFFFF) >> shift], 2);
    return _mm_insert_epi32(found, table[(entries[3] & 0x3FFFFFFF) >> shift], 3);
}

/* table[(entry & SLOT) >> shift]. Plain loads are twice as fast as the gather instruction. */
PIECE __m512i fetch(const int32_t *table, __m512i block, const uint32_t *stored, int full, int shift) {
    uint32_t copy[16];
    if (!full) _mm512_storeu_si512(copy, block), stored = copy;
    __m256i low = _mm256_set_m128i(fetch4(table, stored + 4, shift), fetch4(table, stored, shift));
    return _mm512_inserti64x4(
        _mm512_castsi256_si512(low),
        _mm256_set_m128i(fetch4(table, stored + 12, shift), fetch4(table, stored + 8, shift)), 1);
}

/* The moves of a block, from the table that partition.condense_moves makes. */
PIECE __m512i expand_moves(const int32_t *table, __m512i block, const uint32_t *stored, int full) {
    const __m512i ones = _mm512_set_epi32(4, 3, 3, 2, 3, 2, 2, 1, 3, 2, 2, 1, 2, 1, 1, 0);
    __m512i words = fetch(table, block, stored, full, 3);
    __m512i own = _mm512_sllv_epi32(SPREAD(1), _mm512_and_si512(block, SPREAD(7)));
    __m512i below = _mm512_and_si512(words, _mm512_sub_epi32(own, SPREAD(1)));
    __m512i rights = _mm512_add_epi32(_mm512_permutexvar_epi32(below, ones),
                                      _mm512_permutexvar_epi32(_mm512_srli_epi32(below, 4), ones));
    rights = _mm512_add_epi32(rights, _mm512_srli_epi32(words, 8));
    __m512i right = _mm512_or_si512(rights, _mm512_and_si512(block, SPREAD(0x40000000)));
    return _mm512_mask_or_epi32(_mm512_sub_epi32(_mm512_and_si512(block, SPREAD(INT32_MAX)), rights),
                                _mm512_test_epi32_mask(words, own), right, SPREAD(INT32_MIN));
}

/* table[entry & SLOT] for a block of entries, which also lies at `stored` if it is a full one.
   A table of up to 128 items fits in registers, and that many are read whatever its size. */
PIECE __m512i look_up(const int32_t *table, int64_t size, __m512i block, const uint32_t *stored,
                      int full) {
    if (size <= 32) return pick32(table, block);
    if (size <= 64) return pick64(table, block);
    if (size <= 128)
        return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(block, SPREAD(64)),
                                       pick64(table, block), pick64(table + 64, block));
    return fetch(table, block, stored, full, 0);
}

typedef struct { uint32_t *left, *right; unsigned left_carry, right_carry; ListCounts counts; } Partition;

/* The additions carry a FIRST bit across one side's lanes, to the next lane of the other. */
PIECE void partition_block(Partition *to, __m512i block, __m512i moves, unsigned live, int full) {
    unsigned firsts = _mm512_movepi32_mask(block), rights = _mm512_movepi32_mask(moves) & live;
    __asm__("" : "+r"(firsts), "+r"(rights)); /* keep the arithmetic out of mask registers */
    unsigned lefts = rights ^ live;
    unsigned past_rights = rights + (firsts & rights) + to->left_carry;
    unsigned past_lefts = lefts + (firsts & lefts) + to->right_carry;
    int n_left = __builtin_popcount(lefts), n_right = __builtin_popcount(rights);
    to->left_carry = past_rights >> 16, to->right_carry = past_lefts >> 16;
    firsts |= (past_rights & lefts) | (past_lefts & rights);
    __asm__("" : "+r"(firsts));
    to->counts.left_values += __builtin_popcount(firsts & lefts);
    to->counts.right_values += __builtin_popcount(firsts & rights);
    moves = _mm512_and_si512(moves, SPREAD(INT32_MAX));
    moves = _mm512_mask_or_epi32(moves, firsts, moves, SPREAD(INT32_MIN));
    _mm512_mask_storeu_epi32(to->left, full ? 0xFFFF : lanes(n_left),
                             _mm512_mask_compress_epi32(moves, lefts, moves));
    _mm512_mask_storeu_epi32(to->right, full ? 0xFFFF : lanes(n_right),
                             _mm512_mask_compress_epi32(moves, rights, moves));
    to->left += n_left, to->right += n_right;
}

PIECE ListCounts split_list_vector(const uint32_t *entries, int64_t length, const uint32_t *move,
                             int condensed, int64_t n_slots, uint32_t *left, uint32_t *right) {
    const int32_t *table = (const int32_t *)move;
    Partition to = {left, right, 0, 0, {0, 0, 0}};
    for (; length > 16; length -= 16, entries += 16) {
        __m512i block = _mm512_loadu_si512(entries);
        __m512i moves = condensed ? expand_moves(table, block, entries, 1)
                                  : look_up(table, n_slots, block, entries, 1);
        partition_block(&to, block, moves, 0xFFFF, 1);
    }
    __m512i block = _mm512_maskz_loadu_epi32(lanes(length), entries);
    __m512i moves = condensed ? expand_moves(table, block, entries, 0)
                              : look_up(table, n_slots, block, entries, 0);
    partition_block(&to, block, moves, lanes(length), 0);
    to.counts.left = to.left - left;
    return to.counts;
}

/* Each lane gets the sum of the lanes before it plus `*total`, which then takes in the block. */
PIECE __m512i sum_before(__m512i block, __m512i *total) {
    __m512i zero = _mm512_setzero_si512(), sum = block, before;
    sum = _mm512_add_epi32(sum, _mm512_alignr_epi32(sum, zero, 15));
    sum = _mm512_add_epi32(sum, _mm512_alignr_epi32(sum, zero, 14));
    sum = _mm512_add_epi32(sum, _mm512_alignr_epi32(sum, zero, 12));
    sum = _mm512_add_epi32(sum, _mm512_alignr_epi32(sum, zero, 8));
    before = _mm512_add_epi32(*total, _mm512_sub_epi32(sum, block));
    *total = _mm512_add_epi32(*total, _mm512_permutexvar_epi32(SPREAD(15), sum));
    return before;
}

/* Each lane gets the number of bits of `mask` below its own: a product of spread-out bits. */
PIECE __m512i count_before(unsigned mask, __m512i step) {
    uint64_t nibbles = _pdep_u64(mask, 0x1111111111111111) * 0x1111111111111110;
    __m512i halves = _mm512_permutexvar_epi32(
        _mm512_srli_epi32(step, 3), _mm512_castsi128_si512(_mm_cvtsi64_si128(nibbles)));
    return _mm512_and_si512(_mm512_rorv_epi32(halves, _mm512_slli_epi32(step, 2)), SPREAD(15));
}

/* Returns the number of rows that go right, which are left in `spare`. */
PIECE int64_t move_rows_vector(uint32_t *rows, const uint8_t *side, int64_t n, uint32_t *spare,
                             uint32_t *move) {
    const __m512i step = STEPS;
    int64_t right = 0;
    for (int64_t i = 0; i < n; i += 16) {
        unsigned live = lanes(n - i);
        __m128i sides = _mm_maskz_loadu_epi8(live, side + i);
        unsigned rights = _mm_test_epi8_mask(sides, sides);
        __m512i block = _mm512_maskz_loadu_epi32(live, rows + i);
        __m512i place = _mm512_add_epi32(count_before(rights, step), SPREAD(right));
        place = _mm512_mask_or_epi32(_mm512_sub_epi32(_mm512_add_epi32(step, SPREAD(i)), place),
                                     rights, place, SPREAD(INT32_MIN));
        if (move) _mm512_mask_storeu_epi32(move + i, live, place);
        _mm512_storeu_si512(spare + right, _mm512_mask_compress_epi32(block, rights, block));
        _mm512_mask_storeu_epi32(rows + i - right, live,
                                 _mm512_mask_compress_epi32(block, ~rights, block));
        right += __builtin_popcount(rights);
    }
    return right;
}

/* table[base + step] + table[all - base - step], for steps from 0 to 15. */
PIECE __m512 both_sides(const float *table, int64_t all, int64_t base, __m512i step) {
    return _mm512_add_ps(
        _mm512_permutexvar_ps(step, _mm512_loadu_ps(table + base)),
        _mm512_permutexvar_ps(_mm512_xor_si512(step, SPREAD(15)),
                              _mm512_loadu_ps(table + all - base - 15)));
}

typedef struct { __m512i position, sum, weight; __m512 highest; int64_t counts[ESTIMATE_CLASSES]; } ScanState;

/* One class's part of the score, for the block at `i` where `members` are its lanes. */
PIECE __m512 class_term(const EstimateInputs *inputs, ScanState *at, int entropy, int k, int64_t i,
                        unsigned members, __m512i step) {
    __m512i seen = count_before(members, step);
    int64_t before = at->counts[k];
    at->counts[k] += __builtin_popcount(members);
    if (entropy) return both_sides(inputs->xlogx, inputs->counts[k], before, seen);
    __m512 d = _mm512_mul_ps(_mm512_cvtepi32_ps(step), _mm512_set1_ps(inputs->shares[k]));
    d = _mm512_add_ps(_mm512_sub_ps(_mm512_cvtepi32_ps(seen), d),
                      _mm512_set1_ps(before - i * inputs->shares[k]));
    return _mm512_mul_ps(d, d);
}

PIECE void score_block(const EstimateInputs *inputs, ScanState *at, int kind, int entropy, int64_t i,
                       __m512i block, const uint32_t *stored, int full, int64_t first, int64_t last) {
    const __m512i step = STEPS;
    __m512i side = at->position = _mm512_add_epi32(at->position, SPREAD(16)), found = step;
    __mmask16 cuts = _mm512_mask_cmple_epu32_mask(
        _mm512_movepi32_mask(block), _mm512_sub_epi32(side, SPREAD(first)), SPREAD(last - first));
    __m512 score = _mm512_setzero_ps();
    if (kind != BY_CLASS_BIT) found = look_up(inputs->table, inputs->n_slots, block, stored, full);
    if (kind == BY_CLASS_BIT) {
        unsigned ones = _mm512_test_epi32_mask(block, SPREAD(0x40000000));
        score = class_term(inputs, at, entropy, 1, i, ones, step);
        if (entropy) score = _mm512_add_ps(score, class_term(inputs, at, 1, 0, i, ones ^ 0xFFFF, step));
    } else if (kind == BY_LABELS) {
        unsigned live = full ? 0xFFFF : lanes(last - i);
        for (int k = 0; k < inputs->n_classes; k++) {
            unsigned members = _mm512_cmpeq_epi32_mask(found, SPREAD(k)) & live;
            score = _mm512_add_ps(score, class_term(inputs, at, entropy, k, i, members, step));
        }
    } else {
        if (kind == BY_WEIGHTED_CLASS) {
            __mmask16 ones = _mm512_test_epi32_mask(found, SPREAD(1));
            side = sum_before(_mm512_srli_epi32(found, 1), &at->weight);
            found = _mm512_maskz_srli_epi32(ones, found, 1);
            score = _mm512_mul_ps(_mm512_cvtepi32_ps(side), _mm512_set1_ps(inputs->shares[1]));
        } else if (kind == BY_WEIGHTED_SUMS) {
            side = sum_before(look_up(inputs->weights, inputs->n_slots, block, stored, full),
                              &at->weight);
        }
        score = _mm512_sub_ps(_mm512_cvtepi32_ps(sum_before(found, &at->sum)), score);
        score = _mm512_mul_ps(score, score);
    }
    if (entropy) {
        score = _mm512_sub_ps(score, both_sides(inputs->xlogx, inputs->weight, i, step));
    } else {
        __m512 rest = _mm512_cvtepi32_ps(_mm512_sub_epi32(SPREAD(inputs->weight), side));
        score = _mm512_mul_ps(score, _mm512_rcp14_ps(_mm512_mul_ps(_mm512_cvtepi32_ps(side), rest)));
    }
    at->highest = _mm512_mask_max_ps(at->highest, cuts, at->highest, score);
}

/* The highest score of any cut from `first` to `last`, in single precision: Σd² / (left * right),
   or for entropy minus the children's impurity. -inf if there is no cut.
   `kind` and `entropy` are constants. */
PIECE float max_gain(const EstimateInputs *inputs, int kind, int entropy, const uint32_t *entries,
                      int64_t length, int64_t first, int64_t last) {
    ScanState at;
    int64_t i = 0;
    at.position = _mm512_sub_epi32(STEPS, SPREAD(16));
    at.sum = at.weight = _mm512_setzero_si512();
    at.highest = _mm512_set1_ps(-__builtin_inff());
    for (int k = 0; k < (kind == BY_LABELS ? ESTIMATE_CLASSES : 2); k++) at.counts[k] = 0;
    for (; i + 16 <= last; i += 16) {
        __m512i block = _mm512_loadu_si512(entries + i);
        score_block(inputs, &at, kind, entropy, i, block, entries + i, 1, first, last);
    }
    /* The end of the list is a cut too, so the lanes past it count as FIRST. */
    __m512i block = _mm512_mask_loadu_epi32(SPREAD(INT32_MIN), lanes(length - i), entries + i);
    score_block(inputs, &at, kind, entropy, i, block, entries + i, 0, first, last);
    return _mm512_reduce_max_ps(at.highest);
}
#else
#define VECTOR 0
#define split_list_vector(...) ((ListCounts){0, 0, 0})
#define move_rows_vector(...) 0
#define max_gain(...) 0.0f
#endif
#endif
