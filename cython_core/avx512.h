/* Two AVX-512 kernels, for the build that sapwood._core picks on processors that have it.
   Neither changes a result: `split_list_wide` has a portable twin in partition.pxd, and
   `peak_gain` only tells search.pxd which exact scans it may skip. */
#ifndef SAPWOOD_AVX512_H
#define SAPWOOD_AVX512_H
#include <stdint.h>

typedef struct { int32_t left, left_values, right_values; } Parted;

typedef struct {
    const int32_t *sums;    /* per slot, adding up to zero */
    const int32_t *weights; /* per slot */
    const float *xlogx;     /* per whole number, and readable from -16 on */
    int32_t n_slots, weight, ones;
} Screen;

enum { BY_CLASS_GINI, BY_CLASS_ENTROPY, BY_SUMS, BY_WEIGHTED_SUMS };

#ifdef __AVX512DQ__
#include <immintrin.h>
#define WIDE 1
#define PIECE __attribute__((always_inline)) static inline
#define SPREAD _mm512_set1_epi32

PIECE unsigned lanes(int64_t count) { return _bzhi_u32(0xFFFF, count < 16 ? count : 16); }

PIECE __m512i pick32(const int32_t *table, __m512i slots) {
    return _mm512_permutex2var_epi32(
        _mm512_loadu_si512(table), slots, _mm512_loadu_si512(table + 16));
}

PIECE __m512i pick64(const int32_t *table, __m512i slots) {
    return _mm512_mask_blend_epi32(
        _mm512_test_epi32_mask(slots, SPREAD(32)), pick32(table, slots), pick32(table + 32, slots));
}

PIECE __m128i fetch4(const int32_t *table, const uint32_t *entries) {
    __m128i found = _mm_cvtsi32_si128(table[entries[0] & 0x3FFFFFFF]);
    found = _mm_insert_epi32(found, table[entries[1] & 0x3FFFFFFF], 1);
    found = _mm_insert_epi32(found, table[entries[2] & 0x3FFFFFFF], 2);
    return _mm_insert_epi32(found, table[entries[3] & 0x3FFFFFFF], 3);
}

/* table[entry & SLOT] for a block of entries, which also lies at `stored` if it is a full one.
   A table of up to 128 items fits in registers, and that many are read whatever its size.
   Beyond that, plain loads are twice as fast as the gather instruction. */
PIECE __m512i look_up(const int32_t *table, int64_t size, __m512i block, const uint32_t *stored,
                      int full) {
    uint32_t copy[16];
    if (size <= 32) return pick32(table, block);
    if (size <= 64) return pick64(table, block);
    if (size <= 128)
        return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(block, SPREAD(64)),
                                       pick64(table, block), pick64(table + 64, block));
    if (!full) _mm512_storeu_si512(copy, block), stored = copy;
    return _mm512_inserti64x4(
        _mm512_castsi256_si512(_mm256_set_m128i(fetch4(table, stored + 4), fetch4(table, stored))),
        _mm256_set_m128i(fetch4(table, stored + 12), fetch4(table, stored + 8)), 1);
}

typedef struct { uint32_t *left, *right; unsigned left_carry, right_carry; Parted parted; } Dealer;

/* The additions carry a FIRST bit across one side's lanes, to the next lane of the other. */
PIECE void deal(Dealer *to, __m512i block, __m512i moves, unsigned live, int full) {
    unsigned firsts = _mm512_movepi32_mask(block), rights = _mm512_movepi32_mask(moves) & live;
    __asm__("" : "+r"(firsts), "+r"(rights)); /* keep the arithmetic out of mask registers */
    unsigned lefts = rights ^ live;
    unsigned past_rights = rights + (firsts & rights) + to->left_carry;
    unsigned past_lefts = lefts + (firsts & lefts) + to->right_carry;
    int n_left = __builtin_popcount(lefts), n_right = __builtin_popcount(rights);
    to->left_carry = past_rights >> 16, to->right_carry = past_lefts >> 16;
    firsts |= (past_rights & lefts) | (past_lefts & rights);
    __asm__("" : "+r"(firsts));
    to->parted.left_values += __builtin_popcount(firsts & lefts);
    to->parted.right_values += __builtin_popcount(firsts & rights);
    moves = _mm512_and_si512(moves, SPREAD(INT32_MAX));
    moves = _mm512_mask_or_epi32(moves, firsts, moves, SPREAD(INT32_MIN));
    _mm512_mask_storeu_epi32(to->left, full ? 0xFFFF : lanes(n_left),
                             _mm512_mask_compress_epi32(moves, lefts, moves));
    _mm512_mask_storeu_epi32(to->right, full ? 0xFFFF : lanes(n_right),
                             _mm512_mask_compress_epi32(moves, rights, moves));
    to->left += n_left, to->right += n_right;
}

PIECE Parted split_list_wide(const uint32_t *entries, int64_t length, const uint32_t *move,
                             int64_t n_slots, uint32_t *left, uint32_t *right) {
    const int32_t *table = (const int32_t *)move;
    Dealer to = {left, right, 0, 0, {0, 0, 0}};
    for (; length > 16; length -= 16, entries += 16) {
        __m512i block = _mm512_loadu_si512(entries);
        deal(&to, block, look_up(table, n_slots, block, entries, 1), 0xFFFF, 1);
    }
    __m512i block = _mm512_maskz_loadu_epi32(lanes(length), entries);
    deal(&to, block, look_up(table, n_slots, block, entries, 0), lanes(length), 0);
    to.parted.left = to.left - left;
    return to.parted;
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

/* table[base + step] + table[all - base - step], for steps from 0 to 15. */
PIECE __m512 both_sides(const float *table, int64_t all, int64_t base, __m512i step) {
    return _mm512_add_ps(
        _mm512_permutexvar_ps(step, _mm512_loadu_ps(table + base)),
        _mm512_permutexvar_ps(_mm512_xor_si512(step, SPREAD(15)),
                              _mm512_loadu_ps(table + all - base - 15)));
}

typedef struct { __m512i position, sum, weight; __m512 peak; int64_t ones; double share; } Climb;

PIECE void score_block(const Screen *screen, Climb *at, int kind, int64_t i, __m512i block,
                       const uint32_t *stored, int full, int64_t first, int64_t last) {
    const __m512i step = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    const int64_t all = screen->weight, ones = at->ones;
    __m512i side = at->position = _mm512_add_epi32(at->position, SPREAD(16)), seen = step;
    __mmask16 cuts = _mm512_mask_cmple_epu32_mask(
        _mm512_movepi32_mask(block), _mm512_sub_epi32(side, SPREAD(first)), SPREAD(last - first));
    __m512 score;
    if (kind == BY_CLASS_GINI || kind == BY_CLASS_ENTROPY) {
        unsigned classes = _mm512_test_epi32_mask(block, SPREAD(0x40000000));
        seen = count_before(classes, step);
        at->ones += __builtin_popcount(classes);
    }
    if (kind == BY_CLASS_ENTROPY) {
        score = _mm512_add_ps(
            both_sides(screen->xlogx, screen->ones, ones, seen),
            both_sides(screen->xlogx, all - screen->ones, i - ones, _mm512_sub_epi32(step, seen)));
        score = _mm512_sub_ps(score, both_sides(screen->xlogx, all, i, step));
    } else {
        if (kind == BY_CLASS_GINI) {
            score = _mm512_mul_ps(_mm512_cvtepi32_ps(step), _mm512_set1_ps(at->share));
            score = _mm512_add_ps(_mm512_sub_ps(_mm512_cvtepi32_ps(seen), score),
                                  _mm512_set1_ps(ones - i * at->share));
        } else {
            seen = look_up(screen->sums, screen->n_slots, block, stored, full);
            score = _mm512_cvtepi32_ps(sum_before(seen, &at->sum));
        }
        if (kind == BY_WEIGHTED_SUMS)
            side = sum_before(look_up(screen->weights, screen->n_slots, block, stored, full),
                              &at->weight);
        __m512 sizes = _mm512_mul_ps(_mm512_cvtepi32_ps(side),
                                     _mm512_cvtepi32_ps(_mm512_sub_epi32(SPREAD(all), side)));
        score = _mm512_mul_ps(_mm512_mul_ps(score, score), _mm512_rcp14_ps(sizes));
    }
    at->peak = _mm512_mask_max_ps(at->peak, cuts, at->peak, score);
}

/* The highest score of any cut from `first` to `last`, in single precision: d² / (left * right),
   or for entropy minus the children's impurity. -inf if there is no cut. `kind` is a constant. */
PIECE float peak_gain(const Screen *screen, int kind, const uint32_t *entries, int64_t length,
                      int64_t first, int64_t last) {
    Climb at = {
        _mm512_set_epi32(-1, -2, -3, -4, -5, -6, -7, -8, -9, -10, -11, -12, -13, -14, -15, -16),
        _mm512_setzero_si512(), _mm512_setzero_si512(), _mm512_set1_ps(-__builtin_inff()), 0,
        kind == BY_CLASS_GINI ? (double)screen->ones / screen->weight : 0};
    int64_t i = 0;
    for (; i + 16 <= last; i += 16)
        score_block(screen, &at, kind, i, _mm512_loadu_si512(entries + i), entries + i, 1, first, last);
    /* The end of the list is a cut too, so the lanes past it count as FIRST. */
    __m512i block = _mm512_mask_loadu_epi32(SPREAD(INT32_MIN), lanes(length - i), entries + i);
    score_block(screen, &at, kind, i, block, entries + i, 0, first, last);
    return _mm512_reduce_max_ps(at.peak);
}
#else
#define WIDE 0
#define split_list_wide(...) ((Parted){0, 0, 0})
#define peak_gain(...) 0.0f
#endif
#endif
