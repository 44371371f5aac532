cimport cython

from streamnb.engine.tables.classes cimport Classes


@cython.final
cdef class ClassMix:
    cdef int classes
    cdef double[::1] traffic, lessons
    cdef double observations
    cdef double[::1] shifts

    cdef int reserve(self, int classes) except? -1
    cdef double memory(self) noexcept
    cdef int note_label(self, int code, bint trusted) except? -1
    cdef int note_traffic(self, double[::1] probabilities) except? -1
    cdef int write_shifts(self, Classes classes, double scale) except? -1
