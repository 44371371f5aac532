cimport cython

from streamnb.consumers.logic.batch cimport Batch
from streamnb.consumers.logic.learner cimport Learner
from streamnb.consumers.record cimport Origin, Record
from streamnb.records.selector cimport Selector


@cython.final
cdef class Teacher:
    cdef Learner _learner
    cdef Selector _selector
    cdef dict _marks, _renames
    cdef frozenset _classes
    cdef Py_ssize_t _limit, _surely_fits
    cdef bytes _body
    cdef long long key

    cdef object label_of(self, dict fields)
    cdef bint is_replayed(self, Origin origin, Record record, Batch batch) except -1
    cdef int prepare(self, Origin origin, Record record, dict x, object new, object label, object id, object found) except -1
    cdef dict teach(self, Origin origin, Record record, dict x, object new, object label, Batch batch)
    cdef object _lesson(self, Record record, object label)
