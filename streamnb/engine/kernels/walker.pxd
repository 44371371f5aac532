from streamnb.engine.features.bag cimport Bag
from streamnb.engine.features.vocabulary cimport Vocabulary


cdef class Walker:
    cdef Bag bag
    cdef readonly Vocabulary vocabulary
    cdef readonly dict fields
    cdef readonly object bare_field
    cdef object bare_text  # the field that is bare in the message being walked
    cdef bint has_categories, only_categories, learning, reusable
    cdef Py_ssize_t allowance

    cpdef int add_field(self, object path, object role) except? -1
    cdef int empty_bag(self) except? -1
    cdef int walk(self, object x, bint learning) except? -1
    cdef int walk_message(self, dict record) except? -1
    cdef int walk_record(self, dict record, str path, int depth) except? -1
    cdef int charge(self, str text) except? -1
    cdef bint is_category(self, object name) except? -1
    cdef int take(self, object name, object value, int depth) except? -1
    cdef int take_other(self, object name, object value, int depth) except? -1
    cdef int take_list(self, object name, object items, int depth) except? -1
    cdef int take_number(self, object name, double value) except? -1
    cdef int take_flag(self, object name, bint value) except? -1
    cdef int take_text(self, object name, str text) except? -1
    cdef int take_category(self, object name, object value) except? -1
    cdef int take_missing(self, object name) except? -1
    cdef int open_text_field(self, object name) except? -1
    cdef int refuse(self, object name, str problem, object kind) except? -1
