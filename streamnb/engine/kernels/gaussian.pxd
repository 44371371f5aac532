from streamnb.engine.features.bag cimport Bag
from streamnb.engine.kernels.kernel cimport Kernel
from streamnb.engine.tables.welford cimport Moments, WelfordTable


cdef class GaussianKernel(Kernel):
    cdef readonly WelfordTable table
    cdef readonly double smoothing
    cdef Moments[::1] pooled

    cdef int take_number(self, object name, double value) except? -1
    cdef int admit(self, Bag bag) except? -1
    cdef int count(self, int code, double amount) except? -1
    cdef int reserve_classes(self, int classes) except? -1
    cdef int widen(self) except? -1
    cdef int reserve_rows(self, Bag bag) except? -1
    cdef int reserve_discount(self, int code, double amount, double age, bint strict) except? -1
    cdef int discount(self, int code, double amount, double age) except? -1
    cdef int rescale(self, double factor) except? -1
    cdef int add_evidence(self, int first, int last) except? -1


cdef inline Moments smoothed(Moments cell, Moments pooled, double smoothing) noexcept:
    # A class that never had the feature takes the pooled moments. The floor follows the feature's own scale.
    if not cell.weight > 0:
        cell = pooled
    cell.variance += smoothing * pooled.variance
    return cell
