cimport cython

from streamnb.consumers.logic.ledger cimport Ledger
from streamnb.records.fields cimport Fields


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Draft:
    cdef readonly dict x
    cdef readonly object label
    cdef bytes body
    cdef long long key, timestamp, rank, origin, offset


@cython.final
cdef class Learner:
    cdef readonly object model
    cdef readonly Fields fields
    cdef public object progress
    cdef readonly Ledger ledger
    cdef readonly object exported

    cdef Py_ssize_t identify(self, Draft draft, object name) except -2
    cdef int outrank(self, Draft draft, Py_ssize_t row, long long horizon, tuple message_place) except -1
    cdef tuple learn(self, Draft draft, bint predicts)
    cdef str _reconsider(self, Py_ssize_t row, Draft draft)


cdef object name_of(str id)
