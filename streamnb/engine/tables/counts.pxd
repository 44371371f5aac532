cimport cython

from streamnb.engine.features.bag cimport Bag
from streamnb.engine.products cimport Products
from streamnb.engine.features.vocabulary cimport Vocabulary

cdef struct Row:
    double total
    unsigned int start  # of its cells
    int group
    unsigned short length, room
    int dense  # whether cell i belongs to class i


@cython.final
cdef class CountTable:
    cdef Row[::1] rows
    cdef int size
    cdef double[::1] counts
    cdef unsigned short[::1] owners
    cdef readonly Py_ssize_t cells
    cdef int classes
    cdef double[:, ::1] totals  # by group and class
    cdef long long[::1] group_sizes
    cdef int groups

    cdef int reserve_totals(self, int classes, int groups) except -1
    cdef int reserve_rows(self, Py_ssize_t rows) except -1
    cdef int reserve_cells(self, Py_ssize_t more) except -1
    cdef int reserve_cells_for(self, Bag bag, int owner, int classes) except -1
    cdef int widen(self, int classes, int groups) except -1 nogil
    cdef int append_row(self, int group) except -1 nogil
    cdef int admit(self, Bag bag) except -1 nogil
    cdef Py_ssize_t find_cell(self, int row, int owner) except -2 nogil
    cdef Py_ssize_t make_cell(self, int row, int owner) except -1 nogil
    cdef int move_row(self, int row, int needed) except -1 nogil
    cdef int cells_to_hold(self, int row, int more, int classes) except -1 nogil
    cdef double count_of(self, int row, int owner) except -1 nogil
    cdef int add(self, int row, int owner, double amount) except -1 nogil
    cdef int fetch(self, Bag bag) except -1
    cdef int add_bag(self, Bag bag, int owner, double amount) except -1 nogil
    cdef bint holds(self, Bag bag, int owner, double amount) except -1
    cdef int subtract(self, int row, int owner, double amount) except -1 nogil
    cdef int subtract_bag(self, Bag bag, int owner, double amount, Vocabulary vocabulary) except -1 nogil
    cdef int rescale(self, double factor) except -1 nogil
    cdef int multiply(self, int row, double power, double gain, double floor, Products products) except -1


cdef double less(double count, double amount) noexcept nogil
cdef int room_for(int cells, int classes) noexcept nogil
