cimport cython


@cython.final
cdef class Lock:
    cdef object queue
    cdef int queued
    cdef unsigned long brief_holder

    cdef bint acquire(self) except -1
    cdef int join_queue(self) except -1
    cdef int release(self, bint brief) except -1
