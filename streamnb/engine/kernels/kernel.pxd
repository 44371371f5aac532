from streamnb.engine.features.bag cimport Bag
from streamnb.engine.tables.classes cimport Classes
from streamnb.engine.features.last_message cimport LastMessage
from streamnb.engine.kernels.walker cimport Walker


cdef class Kernel(Walker):
    cdef readonly Classes classes
    cdef readonly dict settings
    cdef bint configured, eviction_due
    cdef readonly double growth
    cdef public double scale
    cdef readonly Py_ssize_t max_features
    cdef public long long labels_learned
    cdef public bint approximate
    cdef public object column_names
    cdef public object columns
    cdef long long version
    cdef double[::1] scores
    cdef double[::1] probabilities
    cdef LastMessage last_message

    # Reading and scoring.
    cpdef int add_field(self, object path, object role) except? -1
    cpdef int take_settings(self, dict settings) except? -1
    cpdef int prepare(self) except? -1
    cdef int changed(self) except? -1
    cdef int empty_bag(self) except? -1
    cdef int read(self, object x, bint learning) except? -1
    cdef int encode(self, object x, bint learning) except? -1
    cdef int finish_encoding(self) except? -1
    cdef int take_column(self, Bag columns, int index, double value) except? -1
    cdef int write_baseline(self) except? -1
    cdef int add_evidence(self, int first, int last) except? -1
    cdef int score(self) except? -1
    cdef int ensure_scored(self) except? -1
    cdef int write_probabilities(self) except? -1
    cdef int likeliest(self) except? -1

    # Reserving, which may raise.
    cdef Classes classes_with(self, list new_labels, list declared)
    cdef int reserve_classes(self, int classes) except? -1
    cdef int reserve_rows(self, Bag bag) except? -1
    cdef int reserve_count(self, int code, int classes) except? -1
    cdef int reserve_discount(self, int code, double amount, double age, bint strict) except? -1

    # Writing, which cannot.
    cdef int take_classes(self, Classes classes) except? -1
    cdef int widen(self) except? -1
    cdef int admit(self, Bag bag) except? -1
    cdef int write_lesson(self, int code, double weight) except? -1
    cdef int count(self, int code, double amount) except? -1
    cdef int discount(self, int code, double amount, double age) except? -1
    cdef int rescale(self, double factor) except? -1

    # Whole updates.
    cdef int observe(self) except? -1
    cdef int learn(self, Classes classes, int code, double weight) except? -1
    cdef int learn_label(self, object label, double weight) except? -1
    cdef bint is_over_limit(self) except? -1
    cdef int finish_eviction(self) except? -1
    cdef int compact(self) except? -1


cdef double checked_weight(object weight) except -1
