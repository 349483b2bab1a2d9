# How the threads of a Crew share work without the GIL.
#
# Thread 0 leads: it posts a batch of tasks, takes tasks itself, and waits only for those that a
# helper has claimed. A helper that is never scheduled therefore delays nothing.

from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, nanosleep, timespec

from common.base cimport atomic_add, atomic_get, atomic_set, atomic_swap_if, intp, relax

cdef extern from "<sched.h>" nogil:
    int sched_yield()

ctypedef int (*Task)(void* context, intp index, int thread) except -1 nogil

cdef struct Board:
    Task task
    void* context
    int64_t count
    int64_t unclaimed
    int64_t unfinished
    int64_t stopped     # a thread has failed, or the crew is dismissed
    int64_t done        # progress: `done` parts of `total`
    int64_t total
    double last_report
    int threads
    void* crew          # the Python object


cdef inline Board* board_of(object crew) except NULL:
    return <Board*><size_t>crew.address


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef inline void idle(intp* waited) noexcept nogil:
    """Spin, then yield, then sleep, as a wait grows longer."""
    cdef timespec nap = timespec(0, 100000)
    waited[0] += 1
    if waited[0] < 200:
        relax()
    elif waited[0] < 5000:
        sched_yield()
    else:
        nanosleep(&nap, NULL)


cdef inline int report(Board* board) except -1 with gil:
    (<object>board.crew).report()
    return 0


cdef inline int check_in(Board* board, int thread) except -1 nogil:
    """Call this every few milliseconds: it shows progress, and raises if the work must stop."""
    if atomic_get(&board.stopped):
        return report(board)
    if thread == 0 and now() - board.last_report > 0.05:
        board.last_report = now()
        return report(board)
    return 0


cdef inline int work_off(Board* board, int thread) except -1 nogil:
    """Run tasks until none is unclaimed. Returns whether there was any."""
    cdef int64_t left
    cdef bint worked = False
    while True:
        left = atomic_get(&board.unclaimed)
        if left <= 0:
            return worked
        if atomic_swap_if(&board.unclaimed, left, left - 1):
            board.task(board.context, board.count - left, thread)
            atomic_add(&board.unfinished, -1)
            worked = True


cdef inline int run_tasks(Board* board, Task task, void* context, intp count) except -1 nogil:
    """Run task(context, 0 ... count - 1) on the whole crew. Only thread 0 may call this.

    Helpers may still be running when this raises, so what tasks use must be owned by an
    object that the crew holds (Crew.hold) and not by the caller's stack.
    """
    cdef intp index, waited = 0
    if board.threads == 1 or count == 1:
        for index in range(count):
            task(context, index, 0)
        return 0
    board.task, board.context, board.count = task, context, count
    atomic_set(&board.unfinished, count)
    atomic_set(&board.unclaimed, count)
    work_off(board, 0)
    while atomic_get(&board.unfinished):
        idle(&waited)
        check_in(board, 0)
    return 0


cdef inline void lock(int64_t* latch) noexcept nogil:
    cdef intp waited = 0
    while not atomic_swap_if(latch, 0, 1):
        idle(&waited)


cdef inline void unlock(int64_t* latch) noexcept nogil:
    atomic_set(latch, 0)
