cimport cython


@cython.final
cdef class Products:
    cdef double[::1] pending
    cdef double[::1] logs
    cdef int size
    cdef double reach

    cdef int reset(self, int size) except -1
    cdef int allow(self, double reach) except -1
    cdef int multiply(self, int index, double factor) except -1
    cdef int settle(self) except -1


@cython.final
cdef class RecentLogs:
    cdef double[::1] arguments
    cdef double[::1] logs

    cdef int refresh(self, double[::1] arguments, int size) except -1
