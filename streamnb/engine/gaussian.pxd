from streamnb.engine.bag cimport Bag
from streamnb.engine.kernel cimport Kernel
from streamnb.engine.welford cimport Moments, WelfordTable


cdef class GaussianKernel(Kernel):
    cdef readonly WelfordTable table
    cdef readonly double smoothing
    cdef Moments[::1] pooled

    cdef int take_number(self, object name, double value) except? -1
    cdef int admit(self, Bag bag) except? -1
    cdef int count(self, int code, double amount) except? -1
    cdef int discount(self, int code, double amount, bint strict) except? -1
    cdef int add_evidence(self, int first, int last) except? -1


cdef Moments smoothed(Moments cell, Moments pooled, double smoothing) noexcept
