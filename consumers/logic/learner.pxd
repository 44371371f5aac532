cimport cython

from streamnb.consumers.logic.ledger cimport Ledger


@cython.final
cdef class Learner:
    cdef readonly object model
    cdef public object progress
    cdef readonly Ledger ledger
    cdef readonly str outcome
    cdef object _selector

    cdef dict learn(self, dict x, object label, long long key, long long timestamp, long long origin, long long offset)
