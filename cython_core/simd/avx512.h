/* The primitives in AVX-512 F, DQ, VL and BW, with BMI2. */
#include "x86.h"

#define SMALL_TABLE 128
typedef __mmask16 Mask;
#define INTS(v) ((__m512i)(v))
#define FLOATS(v) ((__m512)(v))

PRIMITIVE Ints load_first(const void *from, int64_t count, Ints rest) {
    return (Ints)_mm512_mask_loadu_epi32(INTS(rest), first_bits(count), from);
}
PRIMITIVE void store_first(void *to, int64_t count, Ints v) {
    _mm512_mask_storeu_epi32(to, first_bits(count), INTS(v));
}

PRIMITIVE unsigned top_bits(Ints v) { return _mm512_movepi32_mask(INTS(v)); }
PRIMITIVE unsigned equal_bits(Ints one, Ints other) {
    return _mm512_cmpeq_epi32_mask(INTS(one), INTS(other));
}
PRIMITIVE unsigned nonzero_bits(const uint8_t *from, int64_t count) {
    __m128i bytes = _mm_maskz_loadu_epi8(first_bits(count), from);
    return _mm_test_epi8_mask(bytes, bytes);
}

PRIMITIVE Ints with_top_bits(Ints v, unsigned bits) {
    return (Ints)_mm512_mask_or_epi32(INTS(v), bits, INTS(v), INTS(spread(1u << 31)));
}
PRIMITIVE Ints blend(unsigned bits, Ints chosen, Ints rest) {
    return (Ints)_mm512_mask_blend_epi32(bits, INTS(rest), INTS(chosen));
}
/* In registers: compressing to memory is very slow on Zen 4. */
PRIMITIVE Ints compress(Ints v, unsigned bits) {
    return (Ints)_mm512_mask_compress_epi32(INTS(v), bits, INTS(v));
}
PRIMITIVE Ints pick(Ints values, Ints places) {
    return (Ints)_mm512_permutexvar_epi32(INTS(places), INTS(values));
}

/* A product of spread-out bits holds the counts, four bits each. */
PRIMITIVE Ints count_before(unsigned bits) {
    uint64_t nibbles = _pdep_u64(bits, 0x1111111111111111) * 0x1111111111111110;
    Ints halves =
        pick((Ints)_mm512_castsi128_si512(_mm_cvtsi64_si128(nibbles)), lane_numbers() >> 3);
    return (Ints)_mm512_rorv_epi32(INTS(halves), INTS(lane_numbers() << 2)) & 15;
}
PRIMITIVE Ints count_byte_bits(Ints v) {
    const Ints ones = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    return pick(ones, v) + pick(ones, v >> 4);
}
#define MOVED_UP(v, lanes) ((Ints)_mm512_alignr_epi32(INTS(v), INTS(spread(0)), 16 - lanes))
PRIMITIVE Ints prefix_sum(Ints v) {
    v += MOVED_UP(v, 1);
    v += MOVED_UP(v, 2);
    v += MOVED_UP(v, 4);
    return v + MOVED_UP(v, 8);
}
PRIMITIVE Ints lower(Ints one, Ints other) {
    return (Ints)_mm512_min_epu32(INTS(one), INTS(other));
}
PRIMITIVE Ints higher(Ints one, Ints other) {
    return (Ints)_mm512_max_epu32(INTS(one), INTS(other));
}
PRIMITIVE Ints spread_last(Ints v) { return pick(v, spread(15)); }

PRIMITIVE Ints pick_32(const int32_t *table, Ints places) {
    return (Ints)_mm512_permutex2var_epi32(INTS(load(table)), INTS(places), INTS(load(table + 16)));
}
PRIMITIVE Ints by_bit(Ints places, uint32_t bit, Ints clear, Ints set) {
    return blend(_mm512_test_epi32_mask(INTS(places), INTS(spread(bit))), set, clear);
}
PRIMITIVE Ints pick_64(const int32_t *table, Ints places) {
    return by_bit(places, 32, pick_32(table, places), pick_32(table + 32, places));
}
PRIMITIVE Ints look_up_small(const int32_t *table, int64_t size, Ints places) {
    if (size <= 32) return pick_32(table, places);
    if (size <= 64) return pick_64(table, places);
    return by_bit(places, 64, pick_64(table, places), pick_64(table + 64, places));
}
PRIMITIVE Ints gather(const int32_t *table, const uint32_t *places, uint32_t mask, int shift) {
    __m512i low = _mm512_castsi256_si512(gather_8(table, places, mask, shift));
    return (Ints)_mm512_inserti64x4(low, gather_8(table, places + 8, mask, shift), 1);
}
PRIMITIVE Floats permute(Floats v, Ints places) {
    return (Floats)_mm512_permutexvar_ps(INTS(places), FLOATS(v));
}

PRIMITIVE Floats quotient(Floats one, Floats other) {
    return one * (Floats)_mm512_rcp14_ps(FLOATS(other));
}
PRIMITIVE Floats larger_where(Mask lanes, Floats one, Floats other) {
    return (Floats)_mm512_mask_max_ps(FLOATS(one), lanes, FLOATS(one), FLOATS(other));
}
PRIMITIVE Floats larger(Floats one, Floats other) { return larger_where(0xFFFF, one, other); }
PRIMITIVE float largest(Floats v) { return _mm512_reduce_max_ps(FLOATS(v)); }
PRIMITIVE Mask top_mask(Ints v) { return _mm512_movepi32_mask(INTS(v)); }
PRIMITIVE Mask at_most(Mask lanes, Ints v, Ints limit) {
    return _mm512_mask_cmple_epu32_mask(lanes, INTS(v), INTS(limit));
}
