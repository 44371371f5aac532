cimport cython

from streamnb.engine.bag cimport Bag


@cython.final
cdef class Columns:
    cdef readonly object names
    cdef Bag bag
    cdef long long pinned_at
    cdef public object tabulated
    cdef public long long tabulated_at


cdef int finish(double[::1] scores, Py_ssize_t first, Py_ssize_t rows, Py_ssize_t classes, int output) except -1 nogil
