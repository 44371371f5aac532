# A feature's key: start from EMPTY_KEY, and extend it by each code point of its spelling.
# This function is part of the model file format.

cdef enum:
    EMPTY_KEY = 0x2545F491


cdef inline unsigned long long extend_key(unsigned long long key, unsigned long long code) noexcept nogil:
    key = (key ^ code) * 0x9E3779B97F4A7C15ULL
    return key ^ (key >> 32)
