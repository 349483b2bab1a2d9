/* What AVX2 and AVX-512 share. */
#include <immintrin.h>

/* Plain loads are twice as fast as the gather instruction. */
PRIMITIVE __m128i gather_4(const int32_t *table, const uint32_t *places, uint32_t mask, int shift) {
    __m128i found = _mm_cvtsi32_si128(table[(places[0] & mask) >> shift]);
    found = _mm_insert_epi32(found, table[(places[1] & mask) >> shift], 1);
    found = _mm_insert_epi32(found, table[(places[2] & mask) >> shift], 2);
    return _mm_insert_epi32(found, table[(places[3] & mask) >> shift], 3);
}

PRIMITIVE __m256i gather_8(const int32_t *table, const uint32_t *places, uint32_t mask, int shift) {
    return _mm256_set_m128i(gather_4(table, places + 4, mask, shift),
                            gather_4(table, places, mask, shift));
}
