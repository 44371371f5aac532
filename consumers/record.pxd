cimport cython


@cython.final
@cython.no_gc
cdef class Record:
    cdef public bytes value, key
    cdef public list headers
    cdef public long long timestamp, offset

    cpdef Py_ssize_t size(self) except -1


@cython.final
cdef class Origin:
    cdef readonly str topic, topic_id, name
    cdef readonly object number, partition
    cdef readonly bint is_kafka, is_labels
    cdef readonly long long hash


cdef inline Record new_record(bytes value, bytes key, list headers, long long timestamp, long long offset):
    # `Record(...)` without boxing its numbers and parsing its arguments.
    cdef Record record = Record.__new__(Record)
    record.value, record.key, record.headers = value, key, headers
    record.timestamp, record.offset = timestamp, offset
    return record
