cimport cython

from streamnb.engine.features.bag cimport Bag


@cython.final
cdef class Columns:
    cdef readonly object names
    cdef Bag bag
    cdef bint pins
    cdef long long pinned_at
    cdef public object scorer
