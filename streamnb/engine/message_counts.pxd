cimport cython

from streamnb.engine.bag cimport Bag
from streamnb.engine.blend cimport Blend
from streamnb.engine.counts cimport CountTable
from streamnb.engine.products cimport Products, RecentLogs


@cython.final
cdef class CountEvidence:
    cdef CountTable table
    cdef int classes
    cdef int[::1] sizes, known  # by group
    cdef double[::1] values  # by group
    # These are by group, then class.
    cdef Products products
    cdef double[::1] clues, denominators
    cdef RecentLogs log_denominators
    cdef double boldness, warmth

    cpdef int widen(self, int classes) except? -1
    cdef int set_values(self, Bag bag) except? -1
    cdef int gather(self, Bag bag, int first, int last, double gain, double scale) except? -1
    cdef int write(self, Blend blend, Bag bag, double gain, double scale, double lessons) except? -1
    cdef int write_clues(self, Blend blend, int group, double lessons) except? -1
    cdef double likelihood(self, int group, int code) noexcept
