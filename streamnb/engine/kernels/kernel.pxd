from streamnb.engine.features.bag cimport Bag
from streamnb.engine.tables.classes cimport Classes
from streamnb.engine.features.last_message cimport LastMessage
from streamnb.engine.lock cimport Lock
from streamnb.engine.kernels.walker cimport Walker


cdef class Kernel(Walker):
    cdef readonly Classes classes
    cdef public Lock lock
    cdef readonly dict settings
    cdef bint configured
    cdef readonly double growth
    cdef public double scale
    cdef readonly Py_ssize_t max_features
    cdef public long long labels_learned
    cdef public bint approximate
    cdef public object column_names
    cdef public object columns, row_columns
    cdef readonly long long version, numbering
    cdef double[::1] scores
    cdef double[::1] probabilities
    cdef bint scored
    cdef LastMessage last_message

    cpdef int prepare(self) except? -1
    cpdef int changed(self) except? -1
    cdef int read(self, object x, bint learning) except? -1
    cdef int drop_message(self) except? -1
    cdef int encode(self, object x, bint learning) except? -1
    cdef int finish_encoding(self) except? -1
    cdef int take_column(self, Bag columns, int index, double value) except? -1
    cdef int admit(self, Bag bag) except? -1
    cdef int write_baseline(self) except? -1
    cdef int add_evidence(self, int first, int last) except? -1
    cdef int score(self) except? -1
    cdef int observe(self) except? -1
    cdef int count(self, int code, double amount) except? -1
    cdef int discount(self, int code, double amount, bint strict) except? -1
    cdef int learn(self, int code, double weight) except? -1
    cdef int learn_label(self, object label, double weight) except? -1
    cpdef int add_class(self, object label) except? -1
    cdef int ensure_scored(self) except? -1
    cdef int write_probabilities(self) except? -1
    cdef int likeliest(self) except? -1


cdef double checked_weight(object weight) except -1
