# The caller's columns, read in place whatever their type and stride.

cimport numpy as cnp
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t

from common.base cimport intp, reserve

cdef enum:
    FLOAT64, FLOAT32, INT64, INT32, INT8, UINT8

ctypedef fused Cell:
    double
    float
    int64_t
    int32_t
    int8_t
    uint8_t

cdef struct Column:
    const char* data
    intp stride
    int type


cdef inline int cell_type(cnp.ndarray array) except -1:
    cdef int type = cnp.PyArray_TYPE(array)
    if cnp.PyArray_ISBEHAVED_RO(array):
        if type == cnp.NPY_FLOAT64:
            return FLOAT64
        if type == cnp.NPY_FLOAT32:
            return FLOAT32
        if cnp.PyArray_EquivTypenums(type, cnp.NPY_INT64):
            return INT64
        if cnp.PyArray_EquivTypenums(type, cnp.NPY_INT32):
            return INT32
        if type == cnp.NPY_INT8:
            return INT8
        if type == cnp.NPY_UINT8 or type == cnp.NPY_BOOL:
            return UINT8
    raise TypeError(f"the core cannot read cells of type {array.dtype}")


cdef inline intp count_rows(object source) except -1:
    return len(source) if cnp.PyArray_Check(source) else len(source[0])


cdef inline Column* view_columns(object source, intp n_features, list keep) except NULL:
    """Describe a matrix, or a list of one array per feature."""
    cdef Column* columns = <Column*>reserve(keep, n_features * sizeof(Column))
    cdef bint matrix = cnp.PyArray_Check(source)
    cdef intp feature, n_rows = count_rows(source)
    cdef cnp.ndarray array
    keep.append(source)
    if (source.shape[1] if matrix else len(source)) != n_features:
        raise ValueError(f"the core expected {n_features} columns")
    for feature in range(n_features):
        array = source if matrix else source[feature]
        if cnp.PyArray_NDIM(array) != 1 + matrix or cnp.PyArray_DIM(array, 0) != n_rows:
            raise ValueError("the core was given columns of unequal shape")
        columns[feature].data = cnp.PyArray_BYTES(array)
        if matrix:
            columns[feature].data += feature * cnp.PyArray_STRIDE(array, 1)
        columns[feature].stride = cnp.PyArray_STRIDE(array, 0)
        columns[feature].type = cell_type(array)
    return columns


cdef inline void copy_typed(
    const Cell* first, intp stride, const uint32_t* rows, intp count, double* out, intp step
) noexcept nogil:
    cdef intp i
    if rows == NULL and stride == sizeof(Cell) and step == 1:
        for i in range(count):
            out[i] = <double>first[i]
    elif rows == NULL:
        for i in range(count):
            out[i * step] = <double>(<const Cell*>(<const char*>first + i * stride))[0]
    else:
        for i in range(count):
            out[i * step] = <double>(<const Cell*>(<const char*>first + rows[i] * stride))[0]


cdef inline void copy_cells(
    const Column* column, intp start, const uint32_t* rows, intp count, double* out, intp step
) noexcept nogil:
    """Write `count` cells as doubles, `step` apart: those of `rows`, or those from `start` on."""
    cdef const char* first = column.data + start * column.stride
    if column.type == FLOAT64:
        copy_typed(<const double*>first, column.stride, rows, count, out, step)
    elif column.type == FLOAT32:
        copy_typed(<const float*>first, column.stride, rows, count, out, step)
    elif column.type == INT32:
        copy_typed(<const int32_t*>first, column.stride, rows, count, out, step)
    elif column.type == INT64:
        copy_typed(<const int64_t*>first, column.stride, rows, count, out, step)
    elif column.type == INT8:
        copy_typed(<const int8_t*>first, column.stride, rows, count, out, step)
    else:
        copy_typed(<const uint8_t*>first, column.stride, rows, count, out, step)


cdef inline double cell(const Column* column, intp row) noexcept nogil:
    cdef double value
    copy_cells(column, row, NULL, 1, &value, 1)
    return value


cdef inline void fill_missing(double* values, intp count, double fill) noexcept nogil:
    cdef intp i
    for i in range(count):
        values[i] = values[i] if values[i] == values[i] else fill
