cimport cython


@cython.final
cdef class Classes:
    cdef readonly list labels
    cdef dict codes
    cdef object array
    cdef readonly int size
    cdef int[::1] order
    cdef double[::1] weights
    cdef double[::1] log_weights
    cdef readonly double total
    cdef readonly set declared
    cdef readonly object prior
    cdef bint fit_prior, prior_is_fixed
    cdef double[::1] fixed_log_prior

    cdef int find(self, object label) except -2
    cpdef object check_new(self, object label, list others_new)
    cdef Classes extended(self, list new_labels, list declared)
    cdef int admit(self, object label) except -1
    cdef int rescale(self, double factor) except -1 nogil
    cdef int refresh(self) except -1 nogil
    cdef int set_weight(self, int code, double weight) except -1 nogil
    cdef int write_log_prior(self, double[::1] scores) except -1
