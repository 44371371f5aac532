cimport cython

from streamnb.consumers.record cimport Origin


@cython.final
cdef class LessonRecords:
    cdef Origin _origin
    cdef bytearray _text
    cdef list _starts

    cpdef int add(self, object lesson) except -1
