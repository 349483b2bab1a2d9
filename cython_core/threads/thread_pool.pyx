"""Threads that work together inside one call to the core."""

from .helpers import Helpers

from cpython.exc cimport PyErr_CheckSignals

from common.base cimport atomic_get, atomic_set, intp
from threads.task_queue cimport Board, idle, now, work_off

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define supports_avx512() (__builtin_cpu_supports("avx512dq") && \\
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    #else
    #define supports_avx512() 0
    #endif
    """
    bint supports_avx512()


def has_avx512():
    return supports_avx512()


cdef class Crew:
    """The calling thread and `threads - 1` helpers, for the length of a `with` block.

    `watch(fraction_done)` is called now and then on the calling thread, and may raise.
    """

    cdef Board board
    cdef object watch
    cdef object failure
    cdef object helpers
    cdef list held

    def __init__(self, int threads=1, watch=None):
        self.board.threads = threads
        self.board.crew = <void*>self
        self.board.total = 1
        self.board.last_report = now()
        self.watch = watch
        self.helpers = Helpers(threads - 1)
        self.held = []

    @property
    def address(self):
        return <size_t>&self.board

    @property
    def threads(self):
        return self.board.threads

    def hold(self, owner):
        """Keep `owner` alive until the helpers have gone."""
        if self.board.threads > 1:
            self.held.append(owner)

    def report(self):
        if atomic_get(&self.board.stopped):
            raise self.failure or InterruptedError("the crew was dismissed")
        PyErr_CheckSignals()
        if self.watch is not None:
            self.watch(atomic_get(&self.board.done) / <double>self.board.total)

    def _serve(self, int thread):
        cdef intp waited = 0
        try:
            with nogil:
                while not atomic_get(&self.board.stopped):
                    if work_off(&self.board, thread):
                        waited = 0
                    idle(&waited)
        except Exception as error:
            if not atomic_get(&self.board.stopped):
                self.failure = error
                atomic_set(&self.board.stopped, 1)

    def __enter__(self):
        try:
            self.helpers.start(self._serve)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        atomic_set(&self.board.stopped, 1)
        atomic_set(&self.board.unclaimed, 0)
        self.helpers.join()
        self.held.clear()
