"""NumPy's large arrays in scratch files, and keeping few of their pages in memory.

The core takes all its memory from NumPy, so with this allocator the same code works on more data
than memory holds. The state is the whole process's, as the bound on its memory is.
"""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.errno cimport errno
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy, memmove, strcpy

from common.base cimport atomic_get, atomic_set, intp
from threads.task_queue cimport lock, now, sleep_microseconds, unlock

cnp.import_array()

cdef extern from "memory/pages.h" nogil:
    void* map_memory(size_t size)
    void* map_file(int file, size_t size, bint huge)
    void* map_new_file(const char* folder, size_t size, bint huge)
    void unmap(void* start, size_t size)
    void drop_pages(void* start, size_t size)
    void read_resident(int64_t* all, int64_t* of_files)

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void* ctx, size_t size) noexcept nogil
        void* (*calloc)(void* ctx, size_t count, size_t size) noexcept nogil
        void* (*realloc)(void* ctx, void* start, size_t size) noexcept nogil
        void (*free)(void* ctx, void* start, size_t size) noexcept nogil

    ctypedef struct PyDataMem_Handler:
        char name[127]
        uint8_t version
        PyDataMemAllocator allocator

    void* PyDataMem_DefaultHandler
    object PyDataMem_SetHandler(object handler)

cdef enum:
    IN_MEMORY, SPILLED, STORED  # the last is a file that the caller wrote
    PAGE = 4096                 # or a multiple

cdef struct Block:
    void* start
    size_t size
    int kind

cdef struct State:
    int64_t latch
    Block* blocks      # from the largest down
    intp count, room
    int64_t[3] totals  # bytes of each kind
    int64_t least      # a smaller array is left to NumPy
    int64_t most       # a larger one is spilled
    int64_t allowance  # for all that are in memory
    int64_t high       # the resident bytes to stay under, or 0
    int64_t files_high  # and those of files, while nothing is spilled
    int64_t most_held
    double last_look
    bint huge          # whether spilled arrays get huge pages
    int error          # of the last file that could not be made
    char[4096] folder

cdef State state
cdef PyDataMemAllocator usual = (
    <PyDataMem_Handler*>PyCapsule_GetPointer(<object>PyDataMem_DefaultHandler, "mem_handler")
).allocator


cdef void* remember(void* start, size_t size, int kind) noexcept nogil:
    """`start`, or NULL if that is NULL or cannot be listed."""
    cdef Block* blocks = state.blocks
    cdef intp at = 0
    if start == NULL:
        return NULL
    lock(&state.latch)
    if state.count == state.room:
        blocks = <Block*>realloc(state.blocks, (2 * state.room + 64) * sizeof(Block))
        if blocks != NULL:
            state.blocks, state.room = blocks, 2 * state.room + 64
    if state.count < state.room:
        blocks = state.blocks
        while at < state.count and blocks[at].size >= size:
            at += 1
        memmove(blocks + at + 1, blocks + at, (state.count - at) * sizeof(Block))
        blocks[at], state.count = Block(start, size, kind), state.count + 1
        state.totals[kind] += size
    else:
        unmap(start, size)
        start = NULL
    unlock(&state.latch)
    return start


cdef Block find(void* start, bint forget) noexcept nogil:
    """Of size 0, if it is not one of these blocks."""
    cdef Block block = Block(start, 0, IN_MEMORY)
    cdef intp at = 0
    if <size_t>start % PAGE:
        return block
    lock(&state.latch)
    while at < state.count and state.blocks[at].start != start:
        at += 1
    if at < state.count:
        block = state.blocks[at]
        if forget:
            state.count -= 1
            memmove(state.blocks + at, state.blocks + at + 1, (state.count - at) * sizeof(Block))
            state.totals[block.kind] -= block.size
    unlock(&state.latch)
    return block


cdef void* take(void* _, size_t size) noexcept nogil:
    cdef void* start
    if size < <size_t>state.least:
        return usual.malloc(usual.ctx, size)
    relieve()
    if size <= <size_t>state.most and state.totals[IN_MEMORY] + <int64_t>size <= state.allowance:
        return remember(map_memory(size), size, IN_MEMORY)
    start = map_new_file(state.folder, size, state.huge)
    state.error = errno if start == NULL else state.error
    return remember(start, size, SPILLED)


cdef void* take_zeros(void* _, size_t count, size_t size) noexcept nogil:
    """NumPy has checked that the product does not overflow."""
    if count * size < <size_t>state.least:
        return usual.calloc(usual.ctx, count, size)
    return take(NULL, count * size)


cdef void give_back(void* _, void* start, size_t size) noexcept nogil:
    cdef Block block = find(start, True)
    if block.size:
        unmap(start, block.size)
    else:
        usual.free(usual.ctx, start, size)


cdef void* resize(void* _, void* start, size_t size) noexcept nogil:
    cdef Block block = find(start, False)
    if not block.size:
        return usual.realloc(usual.ctx, start, size)
    cdef void* moved = take(NULL, size)
    if moved != NULL:
        memcpy(moved, start, min(size, block.size))
        give_back(NULL, start, block.size)
    return moved


cdef PyDataMem_Handler handler
strcpy(handler.name, "sapwood_scratch")
handler.version = 1
handler.allocator = PyDataMemAllocator(NULL, take, take_zeros, resize, give_back)
ALLOCATOR = PyCapsule_New(&handler, "mem_handler", NULL)


def use(allocator):
    """Give this context's new arrays an allocator, and return the one that they had."""
    return PyDataMem_SetHandler(allocator)


def configure(bytes folder, int64_t least, int64_t most, int64_t allowance, bint huge):
    """See State."""
    strcpy(state.folder, folder[:sizeof(state.folder) - 1])
    state.least, state.most, state.allowance, state.huge = least, most, allowance, huge


def take_error():
    """The errno of the last scratch file that could not be made, or 0."""
    error, state.error = state.error, 0
    return error


def resident():
    """The bytes that the process has in memory, and those of them that are files'."""
    cdef int64_t total, of_files
    read_resident(&total, &of_files)
    return total, of_files


def totals():
    """The bytes of large arrays that are in memory, spilled, and in the caller's files."""
    return tuple(state.totals)


def after_fork():
    """A thread that held the latch does not exist in the child."""
    state.latch = state.high = 0


cdef class Mapping:
    """The bytes of an open file, as a buffer whose pages may be dropped."""

    cdef void* start
    cdef intp size

    def __init__(self, int file, intp size):
        self.start, self.size = remember(map_file(file, size, False), size, STORED), size
        if self.start == NULL:
            raise MemoryError("a scratch file could not be mapped")

    @property
    def __array_interface__(self):
        data = <size_t>self.start, False
        return {"version": 3, "typestr": "|u1", "shape": (self.size,), "data": data}

    def __dealloc__(self):
        if self.start != NULL:
            give_back(NULL, self.start, self.size)


cdef void trim(int64_t goal, bint stored_only) noexcept nogil:
    """Drop the largest files first, since the small ones are those that are read at random.

    The latch keeps a block from being freed meanwhile, and its addresses from being used again.
    """
    cdef int64_t total, of_files
    cdef intp at
    lock(&state.latch)
    for at in range(2 * state.count):
        if state.blocks[at % state.count].kind == (STORED if at < state.count else SPILLED):
            if stored_only and at >= state.count:
                break
            drop_pages(state.blocks[at % state.count].start, state.blocks[at % state.count].size)
            read_resident(&total, &of_files)
            if total <= goal:
                break
    unlock(&state.latch)


cdef int64_t relieve() noexcept nogil:
    """Drop pages if there are too many. Returns about how many more bytes may come in."""
    cdef int64_t total, of_files, room, high = state.high
    if not high:
        return 0
    read_resident(&total, &of_files)
    state.last_look = now()
    state.most_held, room = max(state.most_held, total - of_files), high - total
    if room < 0:
        trim(total - of_files + (room + of_files) // 2, False)
    elif not state.totals[SPILLED]:
        room = min(room, state.files_high - of_files)
        if room < 0:
            trim(0, True)
    return room


cdef int64_t relieve_now_and_then() noexcept nogil:
    """For threads that are reading much. Returns whether they should call it often."""
    if state.high and now() - state.last_look > 2e-4:
        relieve()
    return state.high and state.totals[SPILLED]


RELIEVE = <size_t>relieve_now_and_then


def limit(int64_t high, int64_t files_high):
    """See State."""
    state.most_held = state.most_held if state.high else 0
    state.high, state.files_high = high, files_high


def most_held():
    """The most bytes that were seen in memory under the present `limit`, apart from files'."""
    return state.most_held


cdef class Trimmer:
    """Looks at the process's memory, the more often the nearer that is to its limit."""

    cdef int64_t stopped

    def run(self, _):
        with nogil:
            while not atomic_get(&self.stopped):
                sleep_microseconds(<int>min(max(relieve() >> 17, 250), 5000))  # at 130 GB a second

    def stop(self):
        atomic_set(&self.stopped, 1)
