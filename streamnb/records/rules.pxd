cimport cython


@cython.final
cdef class Rule:
    cdef str path, reason
    cdef object role, naming, twin
    cdef bint is_known, is_alias, is_reserved
