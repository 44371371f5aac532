from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from streamnb.consumers.record import Record
from streamnb.consumers.worker.partitioner import spread


@given(st.lists(st.none() | st.binary(max_size=40)), st.integers(1, 97))
def test_a_key_goes_where_kafka_pythons_port_of_the_java_client_puts_it(keys, count):
    partitions = [[] for _ in range(count)]
    spread([Record(b"", key) for key in keys], partitions, home=100)
    homes = [(100 if key is None else murmur2(key) & 0x7FFFFFFF) % count for key in keys]
    for number, records in enumerate(partitions):
        assert [record.key for record in records] == [
            k for k, home in zip(keys, homes, strict=True) if home == number
        ]
