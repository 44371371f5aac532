cimport cython


@cython.final
cdef class LastMessage:
    cdef list parts
    cdef Py_ssize_t size
    cdef bint scored

    cdef void forget(self) noexcept
    cdef int note(self, object x) except -1
    cdef bint matches(self, object x) except -1
