cimport cython

from streamnb.engine.features.bag cimport Bag
from streamnb.engine.message.blend cimport Blend
from streamnb.engine.products cimport Products
from streamnb.engine.features.vocabulary cimport Vocabulary
from streamnb.engine.tables.welford cimport WelfordTable


@cython.final
cdef class Memory:
    cdef readonly WelfordTable table
    cdef double[::1] class_weights
    cdef readonly double growth, scale

    cdef int reserve(self, Py_ssize_t rows, int classes) except? -1
    cdef int count(self, Bag bag, int code, double weight) except? -1
    cdef int gather(self, Bag bag, int first, int last, Products products) except? -1


@cython.final
cdef class NumberEvidence:
    cdef Bag bag
    cdef Vocabulary vocabulary
    cdef list memories
    cdef Products products
    cdef int classes
    cdef Py_ssize_t limit

    cdef int reserve(self, Py_ssize_t rows, int classes) except? -1
    cdef int widen(self, int classes) except? -1
    cdef int discount(self, int code, double weight, double age) except? -1
    cdef int count(self, int code, double weight) except? -1
    cdef bint evict(self) except? -1
    cdef bint remember(self, list growths) except? -1
    cdef int write(self, Blend blend) except? -1


cdef int band_of(double value) noexcept
