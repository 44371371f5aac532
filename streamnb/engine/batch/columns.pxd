cimport cython

from streamnb.engine.features.bag cimport Bag
from streamnb.engine.kernels.kernel cimport Kernel


@cython.final
cdef class Columns:
    cdef readonly object names
    cdef Bag bag
    cdef bint pins
    cdef public object scorer

    cdef bint is_pinned(self, Kernel kernel) noexcept
    cdef int look_up(self, Kernel kernel) except -1
    cdef int pin(self, Kernel kernel) except -1
    cdef Bag unknown_among(self, int[::1] uses)
