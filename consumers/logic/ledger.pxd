cimport cython


@cython.final
cdef class Ledger:
    cdef readonly list labels
    cdef dict _numbers
    cdef long long[:, ::1] _entries
    cdef int[::1] _index
    cdef Py_ssize_t _capacity, _size, _oldest

    cpdef Py_ssize_t find(self, long long key) except -2
    cpdef int set_rank(self, Py_ssize_t row, long long rank, long long origin, long long offset) except -1
    cpdef int set_label(self, Py_ssize_t row, object label, long long learned_at) except -1
    cpdef int add(self, long long key, long long rank, long long origin, long long offset, object label, long long learned_at) except -1
    cdef Py_ssize_t _slot_of(self, long long key) except -1
    cdef int _vacate(self, Py_ssize_t gap) except -1
