cimport cython

from streamnb.engine.kernels.kernel cimport Kernel
from streamnb.engine.lock cimport Lock


@cython.final
cdef class SharedKernel:
    cdef readonly Kernel kernel
    cdef Lock lock
