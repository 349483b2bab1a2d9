# Memory that is handed out in order, and all taken back at once.

from common.base cimport IS_CHECKED, intp, reserve

cdef enum:
    HEADER = 64  # bytes at the start of a block

cdef struct Block:
    Block* next
    intp size

cdef struct Arena:
    Block* first
    Block* current
    intp used
    void* keep  # the Python list that owns the blocks


cdef inline Block* new_block(Arena* arena, intp size) except NULL with gil:
    cdef Block* block = <Block*>reserve(<list>arena.keep, size)
    block.next, block.size = NULL, size
    return block


cdef inline void rewind(Arena* arena) noexcept nogil:
    """Use the same blocks again."""
    arena.current, arena.used = arena.first, HEADER


cdef inline void* allocate(Arena* arena, intp size) except NULL nogil:
    cdef intp room
    size = (size + 15) & ~15
    while arena.used + size > arena.current.size:
        if arena.current.next == NULL:
            room = 0 if IS_CHECKED else min(4 * arena.current.size, 1 << 22)
            arena.current.next = new_block(arena, HEADER + max(size, room))
        arena.current, arena.used = arena.current.next, HEADER
    arena.used += size
    return <char*>arena.current + arena.used - size
