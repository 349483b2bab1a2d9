/* Vectors of LANES 32-bit numbers. Arithmetic is the compiler's own. The few primitives that it
   lacks come from one header for each instruction set; simd.pxd says what each does. */
#ifndef SAPWOOD_SIMD_H
#define SAPWOOD_SIMD_H
#include <stdint.h>

#define INLINED __attribute__((always_inline))
#define PRIMITIVE INLINED static inline

#if defined(SAPWOOD_AVX512)
#define LANES 16
#elif defined(SAPWOOD_AVX2)
#define LANES 8
#elif defined(SAPWOOD_NEON)
#define LANES 4
#else
#define LANES 1
#endif

typedef uint32_t Ints __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t SignedInts __attribute__((vector_size(4 * LANES), aligned(4)));
typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4)));

static const uint32_t COUNTING[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

PRIMITIVE Ints load(const void *from) { return *(const Ints *)from; }
PRIMITIVE Floats load_floats(const float *from) { return *(const Floats *)from; }
PRIMITIVE void store(void *to, Ints values) { *(Ints *)to = values; }
PRIMITIVE Ints lane_numbers(void) { return load(COUNTING); }
PRIMITIVE Ints spread(uint32_t value) { return value + (Ints){0}; }
PRIMITIVE Floats spread_float(float value) { return value - (Floats){0}; }
PRIMITIVE Floats to_floats(Ints v) { return __builtin_convertvector((SignedInts)v, Floats); }
PRIMITIVE Ints as_ints(Floats v) { return (Ints)v; }
PRIMITIVE Floats as_floats(Ints v) { return (Floats)v; }
PRIMITIVE Ints where_equal(Ints v, Ints one, Ints other) { return v & (Ints)(one == other); }
PRIMITIVE Ints swap_lanes(Ints v, int distance) {
#ifdef __clang__
    Ints swapped;
    for (int i = 0; i < LANES; i++) swapped[i] = v[(i ^ distance) & (LANES - 1)];
    return swapped;
#else
    return __builtin_shuffle(v, lane_numbers() ^ distance);
#endif
}
PRIMITIVE unsigned first_bits(int64_t count) { return (1u << (count < LANES ? count : LANES)) - 1; }
#define count_bits(bits) __builtin_popcount(bits)

/* Keeps arithmetic on bits out of the mask registers. */
PRIMITIVE unsigned as_integer(unsigned bits) {
    __asm__("" : "+r"(bits));
    return bits;
}

/* For tables of what `count_before` and `compress` need, a byte a lane, for each set of 8 bits. */
#define BITS_BELOW(bits, lane) __builtin_popcount((bits) & ((1 << (lane)) - 1))
#define COUNT_AT(bits, lane) ((uint64_t)BITS_BELOW(bits, lane) << 8 * (lane))
#define SOURCE_AT(bits, lane) \
    ((uint64_t)((bits) >> (lane) & 1) * (lane) << 8 * BITS_BELOW(bits, lane))
#define EACH_LANE(f, b) \
    (f(b, 0) | f(b, 1) | f(b, 2) | f(b, 3) | f(b, 4) | f(b, 5) | f(b, 6) | f(b, 7))
#define ROWS_4(f, b) EACH_LANE(f, b), EACH_LANE(f, b + 1), EACH_LANE(f, b + 2), EACH_LANE(f, b + 3)
#define ROWS_16(f, b) ROWS_4(f, b), ROWS_4(f, b + 4), ROWS_4(f, b + 8), ROWS_4(f, b + 12)
#define ROWS_64(f, b) ROWS_16(f, b), ROWS_16(f, b + 16), ROWS_16(f, b + 32), ROWS_16(f, b + 48)
#define ROWS_256(f) ROWS_64(f, 0), ROWS_64(f, 64), ROWS_64(f, 128), ROWS_64(f, 192)

#if defined(SAPWOOD_AVX512)
#include "avx512.h"
#elif defined(SAPWOOD_AVX2)
#include "avx2.h"
#elif defined(SAPWOOD_NEON)
#include "neon.h"
#else
#include "baseline.h"
#endif
#endif
