cimport cython

cdef struct Entry:
    unsigned long long key
    double value
    int row  # in the vocabulary; -1 if it is not there
    int group
    # Its spelling is two spans of the bag's characters: the field's prefix, then its own.
    int prefix, prefix_end, start, end

cdef struct Familiar:
    Py_ssize_t code
    unsigned long long key


@cython.final
cdef class Bag:
    cdef Entry[::1] entries
    cdef readonly int size
    cdef unsigned int[::1] characters
    cdef int written
    # What `add` gives to a new entry.
    cdef int group, prefix, prefix_end
    cdef unsigned long long prefix_key
    cdef unsigned int[::1] slots
    cdef unsigned int first_stamp
    cdef int room, shift
    cdef Familiar[::1] familiar
    cdef unsigned long long salt

    cdef int allocate(self) except -1
    cdef int clear(self) except -1
    cdef int truncate(self, int size) except -1
    cdef int reserve_characters(self, Py_ssize_t count) except -1
    cdef unsigned long long write(self, str text, unsigned long long key) except? 0
    cdef unsigned long long write_integer(self, long long number, unsigned long long key) except? 0
    cdef unsigned long long write_name(self, object name) except? 0
    cdef unsigned long long write_familiar(self, str name) except? 0
    cdef unsigned long long key_of(self, int start, int end, unsigned long long key) except? 0
    cdef int open_field(self, object name, str separator) except -1
    cdef int close_field(self) except -1
    cdef int add(self, unsigned long long key, double value, int start, int end) except -1
    cdef int add_name(self, object name, double value) except -1
    cdef int add_copy(self, Bag source, int index, double value) except -1
    cdef int reserve(self, Py_ssize_t count) except -1
    cpdef str spelling(self, int index)
    cdef str text(self, int start, int end)
