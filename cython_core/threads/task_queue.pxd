# How the threads of a ThreadPool share work without the GIL.
#
# Thread 0 leads: it posts a batch of tasks, takes tasks itself, and waits only for those that a
# worker has claimed. A worker that is never scheduled therefore delays nothing.

from libc.stdint cimport int64_t

from common.base cimport atomic_add, atomic_get, atomic_set, atomic_swap_if, intp, relax

cdef extern from "threads/system.h" nogil:
    double now "monotonic_seconds"()
    void yield_thread()
    void sleep_microseconds(int count)

ctypedef int (*Task)(void* argument, intp index, int thread) except -1 nogil
ctypedef int64_t (*Relieve)() noexcept nogil

cdef struct TaskQueue:
    Task task
    void* argument
    int64_t count
    int64_t unclaimed
    int64_t unfinished
    int64_t stopped     # a thread has failed, or the pool is shut down
    int64_t done        # progress: `done` parts of `total`
    int64_t total
    double last_report
    int threads
    Relieve relieve     # keeps to any bound on memory; see memory/blocks.pyx
    void* pool          # the Python object


cdef inline TaskQueue* queue_of(object pool) except NULL:
    return <TaskQueue*><size_t>pool.address


cdef inline void idle(intp* waited) noexcept nogil:
    """Spin, then yield, then sleep, as a wait grows longer."""
    waited[0] += 1
    if waited[0] < 200:
        relax()
    elif waited[0] < 5000:
        yield_thread()
    else:
        sleep_microseconds(100)


cdef inline int report(TaskQueue* queue) except -1 with gil:
    (<object>queue.pool).report()
    return 0


cdef inline int poll_interrupts(TaskQueue* queue, int thread) except -1 nogil:
    """Call this every few milliseconds: it shows progress, and raises if the work must stop."""
    if atomic_get(&queue.stopped):
        return report(queue)
    queue.relieve()
    if thread == 0 and now() - queue.last_report > 0.05:
        queue.last_report = now()
        return report(queue)
    return 0


cdef inline int run_unclaimed(TaskQueue* queue, int thread) except -1 nogil:
    """Run tasks until none is unclaimed. Returns whether there was any."""
    cdef int64_t left
    cdef bint worked = False
    while True:
        left = atomic_get(&queue.unclaimed)
        if left <= 0:
            return worked
        if atomic_swap_if(&queue.unclaimed, left, left - 1):
            queue.task(queue.argument, queue.count - left, thread)
            atomic_add(&queue.unfinished, -1)
            worked = True


cdef inline int run_tasks(TaskQueue* queue, Task task, void* argument, intp count) except -1 nogil:
    """Run task(argument, 0 ... count - 1) on the whole pool. Only thread 0 may call this.

    Workers may still be running when this raises, so what tasks use must be owned by an
    object that the pool holds (ThreadPool.hold) and not by the caller's stack.
    """
    cdef intp index, waited = 0
    if queue.threads == 1 or count == 1:
        for index in range(count):
            task(argument, index, 0)
        return 0
    queue.task, queue.argument, queue.count = task, argument, count
    atomic_set(&queue.unfinished, count)
    atomic_set(&queue.unclaimed, count)
    run_unclaimed(queue, 0)
    while atomic_get(&queue.unfinished):
        idle(&waited)
        poll_interrupts(queue, 0)
    return 0


cdef inline void lock(int64_t* latch) noexcept nogil:
    cdef intp waited = 0
    while not atomic_swap_if(latch, 0, 1):
        idle(&waited)


cdef inline void unlock(int64_t* latch) noexcept nogil:
    atomic_set(latch, 0)
