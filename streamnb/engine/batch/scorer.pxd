from streamnb.engine.batch.columns cimport Columns
from streamnb.engine.kernels.kernel cimport Kernel
from streamnb.engine.batch.matrix cimport Block


cdef class Scorer:
    cdef double[::1] baseline
    cdef long long whole_at
    cdef Block row
    cdef object row_values, row_results, row_names
    cdef double[::1] row_scores

    cdef int tabulate(self, Kernel kernel, Columns columns) except? -1
    cdef int refresh(self, Kernel kernel, Columns columns) except? -1
    cdef int write_baseline(self, Kernel kernel) except? -1
    cdef bint write_scores(self, Kernel kernel, Block block, double[::1] scores) except? -1
