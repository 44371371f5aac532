cimport cython

from streamnb.records.fields cimport Fields
from streamnb.records.rules cimport Rule


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Selection:
    cdef readonly dict x, new
    cdef readonly list unfit
    cdef readonly Py_ssize_t late


@cython.final
cdef class Selector:
    cdef readonly object model, rules
    cdef readonly Fields fields
    cdef readonly str label, id
    cdef double _join_until
    cdef bint _knows_undeclared, _knows_any_text
    cdef Py_ssize_t _fields_when_ruled
    cdef dict _rules, _meanings, _labels
    cdef set _told

    cpdef object label_of(self, dict record)
    cpdef object id_of(self, dict record)
    cpdef dict select(self, dict record)
    cpdef Selection read(self, dict record, bint learning)
    cdef Selection _read(self, dict record, int purpose)
    cdef object _get(self, dict record, str path)
    cdef str _meaning(self, str key)
    cdef Rule _rule(self, str path)
    cdef int _gather(self, dict record, str prefix, Selection selection, int purpose, int depth) except -1
    cdef object _value(self, Rule rule, object value, Selection selection)
    cdef int _take_unknown(self, Rule rule, object value, Selection selection, int purpose) except -1
    cdef int _tell(self, str path, str reason, int level) except -1
