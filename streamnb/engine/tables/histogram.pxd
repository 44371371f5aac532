cimport cython


@cython.final
cdef class Histogram:
    cdef double[::1] counts
    cdef long long[::1] features
    cdef int size

    cdef int take(self, double[::1] counts, long long[::1] features) except -1
    cdef int reserve(self, Py_ssize_t more) except -1
    cdef int shift(self, double count, int change) except -1 nogil
    cdef double log_absent(self, double messages, double alpha) except? 1
