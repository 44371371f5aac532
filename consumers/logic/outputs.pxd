cimport cython

from streamnb.records.selector cimport Selector


@cython.final
cdef class Answerer:
    cdef Selector selector
    cdef object model
    cdef double min_confidence
    cdef tuple keep
    cdef Py_ssize_t explain

    cpdef object answer(self, dict fields, dict x, object source)
    cdef object compose(self, dict fields, dict probabilities, object labels_learned, object source)
