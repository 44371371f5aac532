cimport cython

from streamnb.engine.batch.columns cimport Columns
from streamnb.engine.kernels.kernel cimport Kernel
from streamnb.engine.tables.classes cimport Classes


@cython.final
cdef class Labels:
    cdef Kernel kernel
    cdef int[::1] codes
    cdef const double[::1] weights
    cdef bint weighted
    cdef list declared, new_labels
    cdef dict new_codes
    cdef int known
    cdef object column_names

    cdef int code_for(self, object label) except -1
    cdef double weight(self, Py_ssize_t index) noexcept nogil
    cdef Classes classes_up_to(self, int last_code, list declared)
    cdef int begin(self, Columns columns) except -1
    cdef int teach(self, Py_ssize_t index) except -1
    cdef Classes classes_after(self, Py_ssize_t first, Py_ssize_t end)
    cdef int weigh_classes(self, Classes classes, Py_ssize_t first, Py_ssize_t end) except -1
