cimport cython

from streamnb.consumers.record cimport Origin


@cython.final
@cython.no_gc
cdef class SeenMessage:
    cdef readonly str id
    cdef readonly Origin origin
    cdef readonly long long offset, timestamp
    cdef readonly bytes value, output

    cdef Py_ssize_t size(self) except -1


@cython.final
cdef class Window:
    cdef public Py_ssize_t capacity, max_bytes
    cdef readonly Py_ssize_t size
    cdef object _indexed, _newer
    cdef dict _by_id
    cdef Py_ssize_t _bytes

    cpdef int add(self, SeenMessage message) except -1
