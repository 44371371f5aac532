cimport cython

from streamnb.engine.features.bag cimport Bag
from streamnb.engine.features.vocabulary cimport Vocabulary

cdef enum:
    SPACE = 1
    WORD = 2
    IDEOGRAPH = 3
    SYMBOL = 4  # an emoji or a currency sign
    PUNCTUATION = 5
    MARK = 6
    INVISIBLE = 7

cdef struct Token:
    unsigned long long key  # of its own characters, with no field prefix
    int start, end  # in the bag's characters, where one space follows each token
    int kind
    int capitals


@cython.final
cdef class Scanner:
    cdef Token[::1] tokens
    cdef int size
    cdef int ngrams
    cdef bint binary, punctuation
    cdef Vocabulary stop_words

    cdef int scan(self, str text, Bag bag) except -1
    cdef int split(self, str text, Bag bag, unsigned int unprepared) except -1
    cdef int close_tokens(self, Bag bag) except -1
    cdef int drop_stop_words(self, Bag bag) except -1
    cpdef int count(self, str text, Bag bag) except -1
