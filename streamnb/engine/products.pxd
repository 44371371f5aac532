cimport cython
from libc.math cimport log

cdef struct Product:  # stands for logs + log(pending)
    double pending, logs


cdef inline Product multiplied(Product product, double factor) noexcept nogil:
    # By a positive factor of any size. It is here so that other modules' loops can inline it.
    if 1e-200 < product.pending * factor < 1e200:
        return Product(product.pending * factor, product.logs)
    return Product(factor, product.logs + log(product.pending))


@cython.final
cdef class Products:
    cdef double[::1] pending
    cdef double[::1] logs
    cdef int size
    cdef double reach

    cdef int reserve(self, int size) except -1
    cdef int reset(self, int size) except -1
    cdef int allow(self, double reach) except -1
    cdef int multiply(self, int index, double factor) except -1
    cdef int settle(self) except -1


@cython.final
cdef class RecentLogs:
    cdef double[::1] arguments
    cdef double[::1] logs

    cdef int refresh(self, double[::1] arguments, int size) except -1
