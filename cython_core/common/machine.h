/* What Cython cannot say: atomics, compiler hints, and NumPy's sort without the GIL. */
#ifndef SAPWOOD_MACHINE_H
#define SAPWOOD_MACHINE_H
#include <stdint.h>
#include <numpy/arrayobject.h>

#define atomic_get(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define atomic_set(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define atomic_add(p, v) __atomic_add_fetch(p, v, __ATOMIC_ACQ_REL)
#define atomic_swap_if(p, old, new) __sync_bool_compare_and_swap(p, old, new)

#define rarely(condition) __builtin_expect(!!(condition), 0)
#define prefetch(p) __builtin_prefetch(p)
#define keep_loops_apart() __asm__ volatile("") /* GCC would fuse them, and not vectorise */
#define bit_length(v) ((v) ? 64 - __builtin_clzll(v) : 0)
#define lowest_bit(v) __builtin_ctzll(v)

/* Add two 64-bit integers to two others in one instruction. */
typedef int64_t TwoIntegers __attribute__((vector_size(16), aligned(8)));
static inline void add_two(void *base, size_t offset, const void *from) {
    __asm__("" : "+r"(base)); /* so that a constant offset stays part of the instruction */
    *(TwoIntegers *)((char *)base + offset) += *(const TwoIntegers *)from;
}

/* Likewise two doubles. A wider sum would wait longer for the last one that was stored there. */
typedef double TwoDoubles __attribute__((vector_size(16), aligned(8)));
static inline void add_doubles(double *cells, double first, double second) {
    *(TwoDoubles *)cells += (TwoDoubles){first, second};
}

/* Four doubles, in one register or several. Every build adds them up in the same order. */
typedef double Four __attribute__((vector_size(32), aligned(8)));
#define spread_four(value) ((Four){value, value, value, value})
#define sum_of_four(four) (((four)[0] + (four)[2]) + ((four)[1] + (four)[3]))

#if defined(__x86_64__)
#define relax() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define relax() __asm__ volatile("yield")
#else
#define relax() ((void)0)
#endif

#ifdef SAPWOOD_CHECKED
#define IS_CHECKED 1
#else
#define IS_CHECKED 0
#endif

typedef int (*Sorter)(void *, npy_intp, void *);

/* The integer sorts ignore their last argument and need no interpreter state. */
static inline Sorter numpy_sorter(int type) {
    PyArray_Descr *descr = PyArray_DescrFromType(type);
    Sorter sorter = PyDataType_GetArrFuncs(descr)->sort[NPY_QUICKSORT];
    Py_DECREF(descr);
    return sorter;
}
#endif
