cimport cython

from streamnb.engine.features.bag cimport Bag

cdef enum:
    PINNED = 1  # an array's column: it stays in the vocabulary with a count of zero
    REMOVED = 2
    OWN_KEY = 4  # in a state only: the key is stored, because the spelling does not give it
    LONGEST_SPELLING = 255

cdef struct Slot:
    unsigned long long key
    long long row_plus_one


@cython.final
cdef class Vocabulary:
    cdef Slot[::1] slots
    cdef int shift
    cdef unsigned long long salt
    cdef unsigned long long[::1] keys
    cdef unsigned char[::1] flags
    cdef unsigned char[::1] spellings
    cdef long long[::1] spelling_starts
    cdef readonly int rows  # removed ones included
    cdef readonly int size
    cdef Bag pinned  # the bag last pinned, whose entries therefore hold their rows

    cdef Py_ssize_t slot_of(self, unsigned long long key) except -1 nogil
    cdef int find(self, unsigned long long key) except -2 nogil
    cdef int look_up(self, Bag bag) except -1 nogil
    cdef int fetch(self, Bag bag, int first, int last) except -1 nogil
    cdef int fetch_keys(self, unsigned long long[::1] keys, Py_ssize_t first, Py_ssize_t end) except -1
    cdef int admit(self, Bag bag) except -1 nogil
    cdef int reserve(self, Py_ssize_t rows, Py_ssize_t spelling_bytes) except -1
    cdef Py_ssize_t reserve_for(self, Bag bag) except -1
    cdef int append(self, unsigned long long key, long long spelling_end) except -1 nogil
    cdef Py_ssize_t spell(self, Bag bag, int start, int end, Py_ssize_t place) except -1 nogil
    cdef int pin(self, Bag bag) except -1
    cdef int remove(self, int row) except -1 nogil
    cdef int index_rows(self, Py_ssize_t expected) except -1
    cdef bint is_mostly_removed(self) noexcept
    cpdef str spelling(self, int row)
