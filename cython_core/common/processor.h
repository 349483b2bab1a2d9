/* Which vector builds this processor and its operating system can run. Each check covers all that
   the build's flags in setup.py allow a compiler to use, by name or by implication. */
#ifndef SAPWOOD_PROCESSOR_H
#define SAPWOOD_PROCESSOR_H

#ifdef __x86_64__
#include <cpuid.h>

/* The bits of XCR0 that say which registers the operating system saves between threads. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };

static inline int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int has_avx2_and(unsigned leaf_1_ecx, unsigned leaf_7_ebx, unsigned saved) {
    unsigned eax, ebx, ecx, edx;
    leaf_1_ecx |= bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_AVX;
    leaf_1_ecx |= bit_XSAVE | bit_OSXSAVE; /* without these, xgetbv is an illegal instruction */
    leaf_7_ebx |= bit_AVX2 | bit_BMI | bit_BMI2;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, leaf_1_ecx)) return 0;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(ebx, leaf_7_ebx)) return 0;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return has_all(eax, saved);
}

/* Zen 4, which is AMD's family 19h with AVX-512. */
static int compresses_slowly(void) {
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(0, &eax, &ebx, &ecx, &edx) || ebx != signature_AMD_ebx) return 0;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    return (eax >> 8 & 15) + (eax >> 20 & 255) == 0x19 && has_avx2_and(0, bit_AVX512F, SAVES_ZMM);
}

#define runs_avx2() has_avx2_and(0, 0, SAVES_YMM)
#define runs_avx512() has_avx2_and( \
    bit_FMA | bit_F16C, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW, SAVES_ZMM)
#else
#define compresses_slowly() 0
#define runs_avx2() 0
#define runs_avx512() 0
#endif

#ifdef __aarch64__
#define runs_neon() 1 /* every 64-bit Arm system requires it */
#else
#define runs_neon() 0
#endif
#endif
