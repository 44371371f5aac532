cimport cython

from streamnb.engine.kernels.kernel cimport Kernel


@cython.final
cdef class Labels:
    cdef Kernel kernel
    cdef int[::1] codes
    cdef const double[::1] weights
    cdef bint weighted
    cdef list declared, new_labels
    cdef dict new_codes
    cdef int known

    cdef int code_for(self, object label) except -1
    cdef double weight(self, Py_ssize_t index) noexcept nogil
    cdef int teach(self, Py_ssize_t index) except -1
    cpdef int add_classes(self, int count) except -1
