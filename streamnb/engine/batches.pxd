cdef enum:  # the outputs
    RAW = 0
    LOGS = 1
    SHARES = 2

cdef int finish(double[::1] scores, Py_ssize_t first, Py_ssize_t rows, Py_ssize_t classes, int output) except -1 nogil
