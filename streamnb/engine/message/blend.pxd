cimport cython


@cython.final
cdef class Blend:
    cdef int terms, classes
    cdef double[:, ::1] evidence  # by term and class
    cdef int[::1] spoken  # the terms that have evidence about this message
    cdef int speakers
    cdef double[::1] logits
    cdef double[::1] starts, floors, weights, settled_weights
    cdef double[:, ::1] covariance
    cdef double[::1] biases, energies, settled_biases
    cdef double steps, settled_steps
    cdef int run_class
    cdef double run_surprise, repeat_surprise
    cdef double[::1] rivals, margins, gains

    cdef int reserve(self, int classes) except? -1
    cdef int restart_terms(self, int first) except? -1
    cdef int speak(self, int term) except? -1
    cdef int combine(self) except? -1
    cdef bint trusts(self, int code, double seen, double total) except? -1
    cdef double weigh_rivals(self, int code) except? -1
    cdef int learn(self, int code, double weight) except? -1
    cdef int step_weights(self, double slope, double curvature) except? -1
    cdef int settle(self, double credit) except? -1
    cdef int doubt(self, int code) except? -1
