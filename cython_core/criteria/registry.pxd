# Every criterion, by the name that src/sapwood/tree/criteria.py gives it.

from criteria.absolute_error cimport absolute_error
from criteria.criterion cimport Criterion
from criteria.entropy cimport entropy
from criteria.gini cimport gini
from criteria.misclassification cimport misclassification
from criteria.newton cimport newton
from criteria.poisson cimport poisson
from criteria.squared_error cimport squared_error


cdef inline Criterion find_criterion(str name) except *:
    if name == "gini":
        return gini()
    if name == "entropy":
        return entropy()
    if name == "misclassification":
        return misclassification()
    if name == "squared_error":
        return squared_error()
    if name == "absolute_error":
        return absolute_error()
    if name == "poisson":
        return poisson()
    if name == "newton":
        return newton()
    raise ValueError(f"the core has no criterion {name!r}")
