# A mergeable (skew) heap. Whatever goes in it has an Item as its first member.

from common.base cimport intp

cdef struct Item:
    double priority  # the highest is on top
    intp order       # and among equals the lowest
    Item* one
    Item* other


cdef inline Item* merge(Item* one, Item* other) noexcept nogil:
    cdef Item* root = NULL
    cdef Item** place = &root
    cdef Item* top
    while one != NULL and other != NULL:
        if other.priority > one.priority or (
            other.priority == one.priority and other.order < one.order
        ):
            one, other = other, one
        top, one = one, one.other
        place[0], top.other = top, top.one
        place = &top.one
    place[0] = one if one != NULL else other
    return root


cdef inline Item* without_top(const Item* heap) noexcept nogil:
    return merge(heap.one, heap.other)
