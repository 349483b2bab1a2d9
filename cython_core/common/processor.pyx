"""What the processor can do."""

cdef extern from "common/processor.h":
    bint runs_neon()
    bint runs_avx2()
    bint runs_avx512()
    bint compresses_slowly()


def vector_builds():
    """For each vector build, from the narrowest to the widest, whether it can run here."""
    return {"neon": runs_neon(), "avx2": runs_avx2(), "avx512": runs_avx512()}


def has_slow_compress():
    """Whether AVX-512's compress to memory, on which NumPy's quicksort rests, is very slow here."""
    return compresses_slowly()
