cimport cython


@cython.final
cdef class Fields:
    cdef readonly object model
    cdef readonly dict roles, spellings, generations
    cdef readonly object fixed_text
    cdef readonly bint has_main_text
    cdef tuple _usable
    cdef bint _takes_text, _takes_numbers, _takes_categories
    cdef double _least, _largest
    cdef set _categories
    cdef list _parts

    cpdef object fit(self, str path, object role, object value)
    cpdef dict adopt(self, dict x, dict roles)
    cdef bint has_earlier_forms(self, dict x) except -1
    cpdef object main_in(self, dict x)
    cpdef bint is_whole(self, dict x) except -1
