/* Two AVX-512 kernels, chosen at run time. Neither changes a result: `split_list` has a portable
   twin in partition.pxd, and `peak_gain` only tells search.pxd which exact scans it may skip. */
#ifndef SAPWOOD_AVX512_H
#define SAPWOOD_AVX512_H
#include <stdint.h>

typedef struct { int32_t left, left_values, right_values; } Parted;

typedef struct {
    const int32_t *sums;    /* per slot, adding up to zero; NULL: count the CLASS bits */
    const int32_t *weights; /* per slot; NULL: all 1 */
    const float *xlogx;     /* with CLASS bits: score by entropy. Readable from -16 on. */
    int32_t n_slots, weight, ones;
} Screen;

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define WIDE __attribute__((target("avx512f,avx512dq,bmi2,popcnt")))
#define PIECE WIDE __attribute__((always_inline)) static inline
#define SPREAD _mm512_set1_epi32

static int has_avx512(void) {
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("bmi2");
}

PIECE unsigned lanes(int64_t count) { return _bzhi_u32(0xFFFF, count < 16 ? count : 16); }

PIECE __m512i pick32(const int32_t *table, __m512i slots) {
    return _mm512_permutex2var_epi32(
        _mm512_loadu_si512(table), slots, _mm512_loadu_si512(table + 16));
}

PIECE __m512i pick64(const int32_t *table, __m512i slots) {
    return _mm512_mask_blend_epi32(
        _mm512_test_epi32_mask(slots, SPREAD(32)), pick32(table, slots), pick32(table + 32, slots));
}

/* table[entry & SLOT]. A small table fits in registers; up to 128 items are read whatever `size`. */
PIECE __m512i look_up(const int32_t *table, int64_t size, __m512i entries) {
    if (size <= 32) return pick32(table, entries);
    if (size <= 64) return pick64(table, entries);
    if (size <= 128)
        return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(entries, SPREAD(64)),
                                       pick64(table, entries), pick64(table + 64, entries));
    return _mm512_i32gather_epi32(_mm512_and_si512(entries, SPREAD(0x3FFFFFFF)), table, 4);
}

/* Append the lanes of one side. The addition carries a FIRST bit across the other side's lanes,
   to the next lane of this side. */
PIECE int append_side(uint32_t *out, __m512i moves, unsigned side, unsigned firsts,
                      unsigned *carry, int32_t *values) {
    unsigned gaps = side ^ 0xFFFF, sum = gaps + (firsts & gaps) + *carry;
    int count = __builtin_popcount(side);
    *carry = sum >> 16;
    firsts = (sum | firsts) & side;
    *values += __builtin_popcount(firsts);
    moves = _mm512_mask_or_epi32(moves, firsts, moves, SPREAD(INT32_MIN));
    _mm512_mask_storeu_epi32(out, lanes(count), _mm512_mask_compress_epi32(moves, side, moves));
    return count;
}

WIDE static Parted split_list_avx512(const uint32_t *entries, int64_t length, const uint32_t *move,
                                     int64_t n_slots, uint32_t *left, uint32_t *right) {
    Parted parted = {0, 0, 0};
    unsigned left_carry = 0, right_carry = 0;
    for (int64_t i = 0; i < length; i += 16) {
        unsigned live = lanes(length - i);
        __m512i block = _mm512_maskz_loadu_epi32(live, entries + i);
        __m512i moves = look_up((const int32_t *)move, n_slots, block);
        unsigned firsts = _mm512_movepi32_mask(block), rights = _mm512_movepi32_mask(moves) & live;
        moves = _mm512_and_si512(moves, SPREAD(INT32_MAX));
        parted.left += append_side(left + parted.left, moves, live ^ rights, firsts, &left_carry,
                                   &parted.left_values);
        if (right)
            right += append_side(right, moves, rights, firsts, &right_carry, &parted.right_values);
    }
    return parted;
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

/* table[base + step] + table[all - base - step], for steps from 0 to 15. */
PIECE __m512 both_sides(const float *table, int64_t all, int64_t base, __m512i step) {
    return _mm512_add_ps(
        _mm512_permutexvar_ps(step, _mm512_loadu_ps(table + base)),
        _mm512_permutexvar_ps(_mm512_xor_si512(step, SPREAD(15)),
                              _mm512_loadu_ps(table + all - base - 15)));
}

/* The highest score of any cut from `first` to `last`, in single precision: d² / (left * right),
   or for entropy minus the children's impurity. -inf if there is no cut. */
WIDE static float peak_gain_avx512(const Screen *screen, const uint32_t *entries, int64_t length,
                                   int64_t first, int64_t last) {
    const __m512i step = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    const int64_t all = screen->weight, ones = screen->ones;
    const double share = screen->sums ? 0 : (double)ones / all;
    __m512i sum = _mm512_setzero_si512(), weight = sum;
    __m512 peak = _mm512_set1_ps(-__builtin_inff()), score;
    int64_t count = 0;
    for (int64_t i = 0; i <= last; i += 16) {
        __m512i block = _mm512_mask_loadu_epi32(SPREAD(INT32_MIN), lanes(length - i), entries + i);
        unsigned cuts = _mm512_movepi32_mask(block) & lanes(last + 1 - i);
        __m512i side = _mm512_add_epi32(step, SPREAD(i));
        if (i < first) cuts &= ~lanes(first - i);
        if (screen->sums) {
            score = _mm512_cvtepi32_ps(sum_before(look_up(screen->sums, screen->n_slots, block), &sum));
            if (screen->weights)
                side = sum_before(look_up(screen->weights, screen->n_slots, block), &weight);
        } else {
            __m512i none = _mm512_setzero_si512();
            __m512i seen = sum_before(_mm512_srli_epi32(_mm512_slli_epi32(block, 1), 31), &none);
            int64_t before = count;
            count += __builtin_popcount(_mm512_test_epi32_mask(block, SPREAD(0x40000000)));
            if (screen->xlogx) {
                score = _mm512_add_ps(
                    both_sides(screen->xlogx, ones, before, seen),
                    both_sides(screen->xlogx, all - ones, i - before, _mm512_sub_epi32(step, seen)));
                score = _mm512_sub_ps(score, both_sides(screen->xlogx, all, i, step));
                peak = _mm512_mask_max_ps(peak, cuts, peak, score);
                continue;
            }
            score = _mm512_fnmadd_ps(_mm512_cvtepi32_ps(step), _mm512_set1_ps(share),
                                     _mm512_cvtepi32_ps(seen));
            score = _mm512_add_ps(score, _mm512_set1_ps(before - i * share));
        }
        __m512 sizes = _mm512_mul_ps(_mm512_cvtepi32_ps(side),
                                     _mm512_cvtepi32_ps(_mm512_sub_epi32(SPREAD(all), side)));
        score = _mm512_mul_ps(_mm512_mul_ps(score, score), _mm512_rcp14_ps(sizes));
        peak = _mm512_mask_max_ps(peak, cuts, peak, score);
    }
    return _mm512_reduce_max_ps(peak);
}
#else
#define has_avx512() 0
#define split_list_avx512(...) ((Parted){0, 0, 0})
#define peak_gain_avx512(...) 0.0f
#endif
#endif
