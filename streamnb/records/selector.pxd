cimport cython


@cython.final
cdef class Selector:
    cdef readonly object model
    cdef readonly str label, id
    cdef readonly Py_ssize_t late_fields
    cdef readonly dict named
    cdef double _join_until, _largest
    cdef dict _fields, _roles, _spellings, _aliases, _meanings, _labels
    cdef set _reserved, _left_out, _late, _declined, _categories

    cpdef object label_of(self, dict record)
    cpdef object id_of(self, dict record)
    cpdef dict select(self, dict record)
    cpdef tuple select_for_learning(self, dict record)
    cdef object _get(self, dict record, str path)
    cdef str _meaning(self, str key)
    cdef object _gather(self, dict record, str prefix, dict x, object unknown, int depth)
    cdef bint _is_conformed(self, object role, object value) except -1
