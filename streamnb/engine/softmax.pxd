cdef enum:  # the outputs
    RAW = 0
    LOGS = 1
    SHARES = 2

cdef int normalise(double[::1] scores, Py_ssize_t start, Py_ssize_t size) except -1
cdef int finish(double[::1] scores, Py_ssize_t first, Py_ssize_t rows, Py_ssize_t classes, int output) except -1
cdef int subtract_best(double[::1] scores, Py_ssize_t start, Py_ssize_t size) except -1 nogil
cdef int divide_by_sum(double[::1] shares, Py_ssize_t start, Py_ssize_t size) except -1 nogil
