"""Which partition an output goes to: for a key, the one that the Java client would choose.

Both clients are told the partition. kafka-python's own choice would cost more than the prediction does.
"""

import cython
from cython.cimports.streamnb.consumers.record import Record

_SEED = cython.declare(cython.uint, 0x9747B28C)
_MIX = cython.declare(cython.uint, 0x5BD1E995)


@cython.cfunc
def _murmur2(key: bytes) -> cython.uint:
    size: cython.Py_ssize_t = len(key)
    state: cython.uint = _SEED ^ cython.cast(cython.uint, size)
    word: cython.uint = 0
    for place in range(size):
        byte: cython.uint = key[place]
        word |= byte << 8 * (place & 3)
        if place & 3 == 3:
            word *= _MIX
            state = state * _MIX ^ (word ^ word >> 24) * _MIX
            word = 0
    if size & 3:
        state = (state ^ word) * _MIX
    state = (state ^ state >> 13) * _MIX
    return state ^ state >> 15


def restamp(records: list, now: int, before: int, after: int) -> None:
    """A timestamp that the topic would refuse, by the time it arrives, gives way to the present."""
    margin = 60_000
    earliest: cython.longlong = max(0, now - before + min(margin, before // 2))
    latest: cython.longlong = min(now + after - min(margin, after // 2), 2**63 - 1)
    record: Record
    for record in records:
        if not earliest <= record.timestamp <= latest:
            record.timestamp = 0


def spread(records: list, partitions: list, home: cython.Py_ssize_t) -> None:
    """Adds each record to its partition's list. Those with no key stay together, and so in order."""
    count: cython.Py_ssize_t = len(partitions)
    record: Record
    for record in records:
        own: list = partitions[(home if record.key is None else _murmur2(record.key) & 0x7FFFFFFF) % count]
        own.append(record)
