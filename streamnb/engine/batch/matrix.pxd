cimport cython


@cython.final
cdef class Block:
    cdef readonly object array
    cdef const double[::1] values
    cdef const int[::1] indices
    cdef const Py_ssize_t[::1] starts
    cdef readonly Py_ssize_t first, size, width
    cdef readonly bint dense
    cdef const double[::1] counts
    cdef double[::1] marks
    cdef bint has_marks

    cdef bint read_as_counts(self, bint presence, double threshold) except -1
