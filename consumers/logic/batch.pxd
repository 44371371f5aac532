cimport cython

from streamnb.consumers.record cimport Origin, Record


@cython.final
cdef class Batch:
    cdef readonly dict outputs, lessons
    cdef readonly list dead_letters, unforgotten, unfit, predictions, abstentions, labels, outcomes
    cdef public Py_ssize_t records, tombstones, late_fields
    cdef readonly Py_ssize_t scored, right
    cdef readonly double loss

    cdef int add_output(self, Origin origin, Record output) except -1
    cdef int add_lesson(self, Origin origin, object lesson) except -1
    cdef int score(self, object label, object prediction, dict probabilities) except -1
