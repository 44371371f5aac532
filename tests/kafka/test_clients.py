"""What the clients promise, beyond what a proxy can show."""

import re
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import Uuid

from streamnb.consumers.clients import confluent
from streamnb.consumers.clients.checked import CheckedMember, CheckedReader
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.record import Partition, Record
from tests.stage.commands import generated

PARTITION = Partition("in", 0)


def reader_that_gives(offsets, position):
    records = [Record(b"", offset=offset) for offset in offsets]
    reader = CheckedReader(
        SimpleNamespace(seek=lambda *_: None, poll=lambda _: records, position=lambda: position)
    )
    reader.seek(PARTITION, 5)
    return lambda: reader.poll(0), reader.position


def member_that_gives(offsets, position):
    fetched = {PARTITION: [Record(b"", offset=offset) for offset in offsets]}
    calls = {"start": lambda _: None, "poll": lambda *_: fetched, "position": lambda _: position}
    member = CheckedMember(SimpleNamespace(assignment=[PARTITION], **calls))
    member.start({PARTITION: 5})
    return lambda: member.poll(10, 0)[PARTITION], lambda: member.position(PARTITION)


@pytest.mark.parametrize("that_gives", [reader_that_gives, member_that_gives])
class TestReadingFromOffsetFive:
    def test_offsets_may_have_gaps(self, that_gives):
        poll, position = that_gives([6, 8], 11)
        assert ([record.offset for record in poll()], position()) == ([6, 8], 11)

    def test_no_record_comes_twice(self, that_gives):
        poll, _ = that_gives([5, 6], 7)
        poll()
        with pytest.raises(Interrupted, match="cannot read in partition 0"):
            poll()

    @pytest.mark.parametrize("given", [None, -1001, 0, 6])
    def test_a_position_is_past_all_that_was_read(self, that_gives, given):
        poll, position = that_gives([5, 6], given)
        poll()
        with pytest.raises(Interrupted, match="cannot read in partition 0"):
            position()


@pytest.mark.filterwarnings("error")
def test_a_topic_id_is_read_as_plain_base64():
    id = Uuid(0x03EF_FF00_0000_0001, 2)
    assert {"+", "/"} <= set(str(id))
    described = SimpleNamespace(topic_id=id, partitions=[])
    assert confluent._topic(described).id == "03efff00000000010000000000000002"


@pytest.mark.broker
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("client", ["confluent", pytest.param("kafka-python", marks=pytest.mark.long)])
def test_records_that_unpack_to_gigabytes_are_answered_in_less_than_one(scene):
    scene.create("in", "out", partitions=2)
    scene.send("in", generated(100))  # so that nothing foretells what follows
    large = b'{"text": "hello", "padding": "' + b"a" * 900_000 + b'"}'
    producer = scene.new_producer({"compression.type": "zstd"})
    for number in range(2500):
        scene.put("in", large, producer, partition=number % 2)
        if number % 100 == 99:
            assert not producer.flush(120)
    worker = scene.start("--fields", "text", timeouts=())
    scene.wait_until_done()
    peak = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{worker.pid}/status").read_text())
    assert int(peak[1]) * 1024 < 10**9
    assert len(scene.outputs()) == 2600


CUT_SHORT = """
import contextlib, signal, sys
from streamnb.consumers.clients.libraries import connect
from streamnb.consumers.connection.client_settings import ClientSettings

client = connect(ClientSettings(sys.argv[1], "confluent"))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
with contextlib.closing(client), contextlib.suppress(KeyboardInterrupt):
    client.topics(["in"])
"""


def test_a_process_can_end_with_a_request_unanswered():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert subprocess.run([sys.executable, "-c", CUT_SHORT, address], timeout=30).returncode == 0
