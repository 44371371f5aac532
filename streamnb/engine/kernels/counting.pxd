from streamnb.engine.features.bag cimport Bag
from streamnb.engine.tables.counts cimport CountTable
from streamnb.engine.kernels.kernel cimport Kernel
from streamnb.engine.products cimport Products
from streamnb.engine.features.scanner cimport Scanner


cdef class CountKernel(Kernel):
    cdef readonly CountTable table
    cdef Scanner scanner
    cdef Products products
    cdef readonly double alpha
    cdef bint marks_presence  # whether a value counts as 1 if it is above `threshold`, and else as 0
    cdef double threshold

    cdef int track(self, int code, int sign) except? -1
    cdef int drop_summaries(self) except? -1
    cdef int weigh(self, int row) except? -1

    cdef int take_number(self, object name, double value) except? -1
    cdef int take_flag(self, object name, bint value) except? -1
    cdef int take_text(self, object name, str text) except? -1
    cdef int take_column(self, Bag columns, int index, double value) except? -1
    cdef int admit(self, Bag bag) except? -1
    cdef int count(self, int code, double amount) except? -1
    cdef int reserve_count(self, int code, int classes) except? -1
    cdef int reserve_classes(self, int classes) except? -1
    cdef int widen(self) except? -1
    cdef int reserve_rows(self, Bag bag) except? -1
    cdef int reserve_discount(self, int code, double amount, double age, bint strict) except? -1
    cdef int discount(self, int code, double amount, double age) except? -1
    cdef int rescale(self, double factor) except? -1
    cdef int finish_encoding(self) except? -1
