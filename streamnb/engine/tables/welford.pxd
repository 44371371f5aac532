cimport cython

from streamnb.engine.features.bag cimport Bag

cdef enum:  # what subtracting a value would be
    EXACT = 0
    NEVER_LEARNED = 1
    RUINED = 2

cdef struct Moments:
    double weight, mean, variance


@cython.final
cdef class WelfordTable:
    cdef Moments[:, ::1] cells  # by row and class
    cdef double[:, ::1] residues
    cdef int size, classes

    cdef int reserve(self, Py_ssize_t rows, int classes) except -1
    cdef int widen(self, int rows, int classes) except -1 nogil
    cdef int rescale(self, double factor) except -1 nogil
    cdef int add_bag(self, Bag bag, int owner, double amount) except -1 nogil
    cdef int add_row(
        self, const double[::1] values, Py_ssize_t start, const int[::1] rows, int owner, double amount
    ) except -1 nogil
    cdef Moments pooled(self, int row, int left_out) noexcept nogil
    cdef Moments spread(self, int row) noexcept
    cdef int subtract(self, int row, int owner, double value, double amount, bint apply) except -1 nogil
    cdef int check_subtract(self, Bag bag, int owner, double amount, bint exact) except -1


cdef bint varies(Moments moments) noexcept nogil


@cython.final
cdef class WelfordColumns:
    cdef double[::1] weights
    cdef double[:, ::1] means, variances

    cdef int add_row(self, const double[::1] values, Py_ssize_t start, int owner, double amount) except -1 nogil
