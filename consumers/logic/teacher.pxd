cimport cython

from streamnb.consumers.logic.batch cimport Batch
from streamnb.consumers.logic.learner cimport Draft, Learner
from streamnb.consumers.record cimport Origin, Record
from streamnb.records.selector cimport Selection, Selector


@cython.final
cdef class Teacher:
    cdef Learner _learner
    cdef Selector _selector
    cdef dict _marks, _renames
    cdef frozenset _classes
    cdef Py_ssize_t _limit, _surely_fits
    cdef bint _keeps_lessons

    cdef object label_of(self, dict fields)
    cdef bint is_replayed(self, Origin origin, Record record, Batch batch) except -1
    cdef Draft prepare(self, Origin origin, Record record, Selection selection, object label, object id, object found, long long now)
    cdef int follow_own_label(self, Draft draft, dict message, long long timestamp, long long now) except -1
    cdef tuple teach(self, Origin origin, Draft draft, dict new, Batch batch)
