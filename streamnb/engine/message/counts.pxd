cimport cython

from streamnb.engine.features.bag cimport Bag
from streamnb.engine.message.blend cimport Blend
from streamnb.engine.tables.counts cimport CountTable, Row
from streamnb.engine.products cimport RecentLogs

cdef union Bits:
    double number
    unsigned long long pattern


@cython.final
cdef class CountEvidence:
    cdef CountTable table
    cdef Py_ssize_t classes
    cdef Row[::1] found
    cdef int[::1] sizes, known  # by group
    cdef double[::1] values  # by group
    cdef double[:, ::1] products, logs, clues  # by group and class
    cdef double[::1] denominators
    cdef RecentLogs log_denominators
    cdef double class_boldness

    cdef int reserve(self, int classes) except? -1
    cdef int reserve_for(self, Bag bag) except? -1
    cdef int widen(self, int classes) except? -1
    cdef int set_values(self, Bag bag) except? -1
    cdef Py_ssize_t find_rows(self, Bag bag, int first, int last) except? -1
    cdef int gather(self, Bag bag, int first, int last, double gain, double scale) except? -1
    cdef int settle(self, int group) except? -1
    cdef int write(self, Blend blend, Bag bag, double gain, double scale, double lessons) except? -1
    cdef int write_clues(self, Blend blend, int group, double lessons) except? -1
    cdef double boldness(self, int group) noexcept
    cdef double likelihood(self, int group, Py_ssize_t code) noexcept
