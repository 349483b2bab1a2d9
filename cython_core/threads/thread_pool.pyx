"""Threads that work together inside one call to the core."""

from .blocks import RELIEVE
from .worker_threads import WorkerThreads

from cpython.exc cimport PyErr_CheckSignals

from common.base cimport atomic_get, atomic_set, intp
from threads.task_queue cimport Relieve, TaskQueue, idle, now, run_unclaimed


cdef class ThreadPool:
    """The calling thread and `threads - 1` workers, for the length of a `with` block.

    `watch(fraction_done)` is called now and then on the calling thread, and may raise.
    """

    cdef TaskQueue queue
    cdef public object watch
    cdef object failure
    cdef object worker_threads
    cdef list held

    def __init__(self, int threads=1, watch=None):
        self.queue.threads = threads
        self.queue.pool = <void*>self
        self.queue.total, self.queue.relieve = 1, <Relieve><size_t>RELIEVE
        self.queue.last_report = now()
        self.watch = watch
        self.worker_threads = WorkerThreads(threads - 1)
        self.held = []

    @property
    def address(self):
        return <size_t>&self.queue

    @property
    def threads(self):
        return self.queue.threads

    def hold(self, owner):
        """Keep `owner` alive until the workers have gone."""
        if self.queue.threads > 1:
            self.held.append(owner)

    def release(self, owner):
        """Undo `hold`, for an owner whose last call has returned."""
        self.held = [one for one in self.held if one is not owner]

    def report(self):
        if atomic_get(&self.queue.stopped):
            raise self.failure or InterruptedError("the pool was shut down")
        PyErr_CheckSignals()
        if self.watch is not None:
            self.watch(atomic_get(&self.queue.done) / <double>self.queue.total)

    def _serve(self, int thread):
        cdef intp waited = 0
        try:
            with nogil:
                while not atomic_get(&self.queue.stopped):
                    if run_unclaimed(&self.queue, thread):
                        waited = 0
                    idle(&waited)
        except Exception as error:
            if not atomic_get(&self.queue.stopped):
                self.failure = error
                atomic_set(&self.queue.stopped, 1)

    def __enter__(self):
        try:
            self.worker_threads.start(self._serve)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        atomic_set(&self.queue.stopped, 1)
        atomic_set(&self.queue.unclaimed, 0)
        self.worker_threads.join()
        self.held.clear()
