# Either kind of Shapley values, with the working memory that it needs.

from libc.stdint cimport int8_t, int32_t
from libc.string cimport memset

from common.base cimport Four, intp, reserve
from explain.game cimport NOBODY, Credits, Game, Rows
from explain.interventional cimport Parting, Partings, add_interventional
from explain.quadrature cimport FOURS, Frame, Quadrature, Walk, add_path_dependent

cdef struct Solver:
    Walk walk
    Partings partings


cdef inline Solver new_solver(
    intp n_players, intp depth, intp size, bint interventional, list keep
) except *:
    """For games up to that `depth`, and quadratures up to that `size`."""
    cdef Solver solver
    cdef double* inverses
    cdef intp n
    memset(&solver, 0, sizeof(Solver))
    if interventional:
        inverses = <double*>reserve(keep, (depth + 2) * sizeof(double), True)
        for n in range(1, depth + 2):
            inverses[n] = 1.0 / n
        solver.partings.stack = <Parting*>reserve(keep, (depth + 1) * sizeof(Parting), True)
        solver.partings.sides = <int8_t*>reserve(keep, n_players, True)
        solver.partings.inverses = inverses
    else:
        solver.walk.frames = <Frame*>reserve(keep, (depth + 2) * sizeof(Frame), True) + 1
        (solver.walk.frames + NOBODY).shares[0] = 1
        solver.walk.fours = <Four*>reserve(keep, depth * size * FOURS * sizeof(Four))
        solver.walk.latest = <int32_t*>reserve(keep, n_players * sizeof(int32_t))
        memset(solver.walk.latest, NOBODY, n_players * sizeof(int32_t))
    return solver


cdef inline void solve(
    const Solver* solver, const Game* game, const Quadrature* rule, const Rows* background,
    Rows rows, Credits out,
) noexcept nogil:
    """The background has no rows for path-dependent values."""
    if background.count:
        add_interventional(game, &solver.partings, background, rows, out)
    else:
        add_path_dependent(game, rule, &solver.walk, rows, out)
