"""Extra threads for work that the calling thread can also finish alone."""

import _thread
from collections.abc import Callable
from contextvars import copy_context


class WorkerThreads:
    """Runs `work(1)` ... `work(count)`, on as many threads as the system will start.

    threading.Thread.start would wait for ever for a thread that runs out of memory as it begins.
    Here nothing waits for a worker that has not begun, and one that begins too late does nothing.
    Each has the caller's context, which holds NumPy's allocator.
    """

    def __init__(self, count: int) -> None:
        self._locks = [_thread.allocate_lock() for _ in range(count)]

    def start(self, work: Callable[[int], None]) -> None:
        def run(number: int, lock: _thread.LockType) -> None:
            if lock.acquire(blocking=False):
                try:
                    work(number)
                finally:
                    lock.release()

        try:
            for place in enumerate(self._locks, 1):
                _thread.start_new_thread(copy_context().run, (run, *place))
        except RuntimeError:
            pass  # no more threads are to be had

    def join(self) -> None:
        """If Ctrl-C interrupts it, a further call waits for the other workers."""
        while self._locks:
            self._locks.pop().acquire()
