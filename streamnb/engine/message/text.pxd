cimport cython

from streamnb.engine.features.bag cimport Bag
from streamnb.engine.features.scanner cimport Scanner


@cython.final
cdef class TextFeatures:
    cdef Scanner scanner
    cdef bint explaining

    cdef int add(self, str text, Bag bag) except? -1
    cdef int length(self) noexcept
    cdef int add_pairs(self, Bag bag, unsigned long long seed, int first, int last) except? -1
    cdef int add_edges(self, Bag bag, unsigned long long seed) except? -1
    cdef int add_pieces(self, Bag bag, unsigned long long seed) except? -1
    cdef int add_shapes(self, Bag bag, unsigned long long seed) except? -1
