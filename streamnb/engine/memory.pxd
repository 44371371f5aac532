cdef extern from *:
    # Asks for a cache line, and does not wait for it.
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil
