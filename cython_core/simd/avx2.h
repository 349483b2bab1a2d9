/* The primitives in AVX2. It has no compress, and pdep is slow before Zen 3, so tables serve. */
#include "x86.h"

#define SMALL_TABLE 16
typedef Ints Mask; /* in each lane's top bit */
#define INTS(v) ((__m256i)(v))
#define FLOATS(v) ((__m256)(v))

static const uint64_t COUNTS[256] = {ROWS_256(COUNT_AT)}, SOURCES[256] = {ROWS_256(SOURCE_AT)};
static const int32_t ONES_THEN_ZEROS[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

PRIMITIVE Ints widen(const void *bytes) {
    return (Ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes));
}
PRIMITIVE Mask first_mask(int64_t count) {
    return load(ONES_THEN_ZEROS + 8 - (count < 8 ? count : 8));
}
PRIMITIVE Mask mask_of(unsigned bits) { return spread(bits) << (31 - lane_numbers()); }
PRIMITIVE Ints by_mask(Mask lanes, Ints chosen, Ints rest) {
    return (Ints)_mm256_blendv_ps(FLOATS(rest), FLOATS(chosen), FLOATS(lanes));
}
PRIMITIVE Ints pick(Ints values, Ints places) {
    return (Ints)_mm256_permutevar8x32_epi32(INTS(values), INTS(places));
}

PRIMITIVE Ints load_first(const void *from, int64_t count, Ints rest) {
    return (Ints)_mm256_maskload_epi32(from, INTS(first_mask(count))) | (rest & ~first_mask(count));
}
PRIMITIVE void store_first(void *to, int64_t count, Ints v) {
    _mm256_maskstore_epi32(to, INTS(first_mask(count)), INTS(v));
}

PRIMITIVE unsigned top_bits(Ints v) { return _mm256_movemask_ps(FLOATS(v)); }
PRIMITIVE unsigned equal_bits(Ints one, Ints other) { return top_bits((Ints)(one == other)); }
PRIMITIVE unsigned nonzero_bits(const uint8_t *from, int64_t count) {
    return top_bits(-widen(from)) & first_bits(count);
}

PRIMITIVE Ints with_top_bits(Ints v, unsigned bits) { return v | (mask_of(bits) & 1u << 31); }
PRIMITIVE Ints blend(unsigned bits, Ints chosen, Ints rest) {
    return by_mask(mask_of(bits), chosen, rest);
}
PRIMITIVE Ints compress(Ints v, unsigned bits) { return pick(v, widen(SOURCES + bits)); }
PRIMITIVE Ints count_before(unsigned bits) { return widen(COUNTS + bits); }
PRIMITIVE Ints count_byte_bits(Ints v) {
    const Ints ones = {0x02010100, 0x03020201, 0x03020201, 0x04030302,
                       0x02010100, 0x03020201, 0x03020201, 0x04030302};
    return (Ints)_mm256_shuffle_epi8(INTS(ones), INTS(v & 15)) +
           (Ints)_mm256_shuffle_epi8(INTS(ones), INTS(v >> 4));
}
PRIMITIVE Ints prefix_sum(Ints v) {
    v += (Ints)_mm256_slli_si256(INTS(v), 4);
    v += (Ints)_mm256_slli_si256(INTS(v), 8);
    __m256i lasts = _mm256_shuffle_epi32(INTS(v), 0xFF);
    return v + (Ints)_mm256_permute2x128_si256(lasts, lasts, 0x08);
}
PRIMITIVE Ints lower(Ints one, Ints other) {
    return (Ints)_mm256_min_epu32(INTS(one), INTS(other));
}
PRIMITIVE Ints higher(Ints one, Ints other) {
    return (Ints)_mm256_max_epu32(INTS(one), INTS(other));
}
PRIMITIVE Ints spread_last(Ints v) { return pick(v, spread(7)); }

PRIMITIVE Ints look_up_small(const int32_t *table, int64_t size, Ints places) {
    Ints low = pick(load(table), places);
    return size <= 8 ? low : by_mask(places << 28, pick(load(table + 8), places), low);
}
PRIMITIVE Ints gather(const int32_t *table, const uint32_t *places, uint32_t mask, int shift) {
    return (Ints)gather_8(table, places, mask, shift);
}
PRIMITIVE Floats permute(Floats v, Ints places) {
    return (Floats)_mm256_permutevar8x32_ps(FLOATS(v), INTS(places));
}

PRIMITIVE Floats quotient(Floats one, Floats other) { return one / other; }
PRIMITIVE Floats larger(Floats one, Floats other) {
    return (Floats)_mm256_max_ps(FLOATS(one), FLOATS(other));
}
PRIMITIVE float largest(Floats v) {
    __m128 half =
        _mm_max_ps(_mm256_castps256_ps128(FLOATS(v)), _mm256_extractf128_ps(FLOATS(v), 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}
PRIMITIVE Mask top_mask(Ints v) { return v; }
PRIMITIVE Mask at_most(Mask lanes, Ints v, Ints limit) { return lanes & (Ints)(v <= limit); }
PRIMITIVE Floats larger_where(Mask lanes, Floats one, Floats other) {
    return larger(one, (Floats)by_mask(lanes, (Ints)other, (Ints)spread_float(-__builtin_inff())));
}
