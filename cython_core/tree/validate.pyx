"""Check every index in a tree from a file, before unchecked loops follow it."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from common.base cimport intp
from tree.nodes cimport (
    FEATURE, MISSING_LEFT, OBLIQUE, REVERSED, SUBSET, Node, Oblique, Term, Tree, payload_of,
    terms_of, view_tree,
)

cnp.import_array()


cdef class Checker:
    cdef Tree tree
    cdef const int32_t[::1] n_levels
    cdef intp levels_length, terms_length

    cdef bint subset_is_sound(self, intp start, intp feature) noexcept:
        cdef const int32_t* levels = self.tree.levels + start
        cdef intp j, before = -1
        if start >= self.levels_length or not 0 < levels[0] < self.levels_length - start:
            return False
        for j in range(1, levels[0] + 1):
            if not before < levels[j] >> 1 < self.n_levels[feature]:
                return False
            before = levels[j] >> 1
        return True

    cdef bint terms_are_sound(self, intp start) noexcept:
        cdef const Oblique* oblique = <const Oblique*>(self.tree.terms + start)
        cdef double room = (self.terms_length - start) * <double>sizeof(double) - sizeof(Oblique)
        cdef intp j
        if room < 0 or not 1 <= oblique.count <= room / sizeof(Term):
            return False
        for j in range(<intp>oblique.count):
            if not 0 <= terms_of(oblique)[j].feature < self.n_levels.shape[0]:
                return False
        return True

    cdef bint rule_is_sound(self, const Node* rule, int flags) noexcept:
        cdef intp feature = rule.code & FEATURE
        if feature >= self.n_levels.shape[0] or rule.code & ~(FEATURE | SUBSET | flags):
            return False
        if rule.code & SUBSET:
            return not rule.code & OBLIQUE and self.subset_is_sound(payload_of(rule), feature)
        if rule.code & OBLIQUE:
            return self.terms_are_sound(payload_of(rule))
        return rule.threshold == rule.threshold and not self.n_levels[feature]

    cdef bint nodes_are_sound(self, intp leaves) except -1:
        """From the last node back, each split's `skip` must be the size of its left subtree."""
        cdef int64_t[::1] size = np.empty(self.tree.n_nodes, np.int64)
        cdef const Node* node
        cdef intp at, right
        for at in range(self.tree.n_nodes - 1, -1, -1):
            node = &self.tree.nodes[at]
            right = at + 1 + <intp>node.skip
            if node.skip == -1:
                size[at], leaves = 1, leaves - 1
                if node.code or node.threshold == node.threshold or payload_of(node) != leaves:
                    return False
            elif node.skip < 1 or right >= self.tree.n_nodes or size[at + 1] != node.skip:
                return False
            elif not self.rule_is_sound(node, MISSING_LEFT | OBLIQUE):
                return False
            else:
                size[at] = 1 + size[at + 1] + size[right]
        return size[0] == self.tree.n_nodes and leaves == 0

    cdef bint surrogates_are_sound(self, intp count) noexcept:
        cdef const int32_t* start = self.tree.surrogate_start
        cdef intp at
        if start == NULL:
            return count == 0
        for at in range(self.tree.n_nodes):
            if start[at] > start[at + 1]:
                return False
        for at in range(count):
            if not self.rule_is_sound(&self.tree.surrogates[at].rule, REVERSED):
                return False
        return start[0] == 0 and start[self.tree.n_nodes] == count


def is_sound(model, n_levels):
    """Whether the nodes form one tree in preorder, with every rule inside its table."""
    cdef Checker checker = Checker()
    checker.tree, checker.n_levels = view_tree(model), n_levels
    checker.levels_length, checker.terms_length = len(model.levels), len(model.terms)
    return checker.nodes_are_sound(len(model.leaf_rows)) and checker.surrogates_are_sound(
        len(model.surrogates)
    )
