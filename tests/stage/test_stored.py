"""What has been stored must open in every later release. Never change these bytes."""

import base64
import shutil
import zlib
from pathlib import Path

import msgspec
import pytest

from streamnb import MultinomialNB, load
from streamnb.consumers.clients.client import Offset
from streamnb.consumers.logic import stored
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.stored import BadState, Epoch, Journal, Lessons, Manifest, Positions, unpack
from streamnb.consumers.writer import Writer
from tests.stage.commands import counts, offline
from tests.stage.rig import NOW, Rig

LESSONS = (
    b'{"type":"lessons","topic":"in","topic_id":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","partition":0,"last":2,'
    b'"fields":{"text":"text"},"lessons":[[1,1,"spam",6936810994863447129,{"text":"win cash"}],[2,2,"ham",'
    b'5685716922227161441,{"text":"hi mum"}]],"version":1}'
)
EPOCH = b'{"type":"epoch","number":2,"seed":17,"settings":{"algorithm":"multinomial"},"version":1}'
MANIFEST = (
    b'{"type":"manifest","is_seed":false,"epoch":2,"lessons_topic_id":"ab","position":90,"lesson_bytes":7000,'
    b'"newest":5,"taken_at":6,"outranks_before":18,"chunks":[18,20],"size":600000,"sha256":"cd","version":1}'
)
SNAPSHOT = base64.b64decode(
    "eAGFlD1vE0EQhn02dPkBgBCKTkI0UYijFChKQYEoaaAAGesyvhv7Fu/HaXcvjjGRTEUBBaJNg5I4CVKQaKGhAURNEUCiSkNDR0XH"
    "rPcuiTCBLTyad56dj91bP9qy/Qx3jYTMpMruZlp1NBrzxOulOxKgu+bh1xD+sy7P1V5YlbE4YokZ7miUINAMR5ipOK2MDGJinr7i"
    "VEFJE5Xk891MGWaZkpU9H4tafYumsi2xh8ZWRzFXcbe6s4LaEBVsc0w6qN8t3zn/bf/L8Noy/Pqwce/19xtBxa9qYQ8+375ef7Me"
    "lPbPeIFVSr205f6XvlDEoYXcPNsyGYjNFMRIqAT5+xo1pxGEbLmNp2s+3SBcAZ6jCRenByHwjtLMpoK8UOTcMqkEAx7OTIcGLbmd"
    "EsxSIKg+O0ehttIxRsC9ZnWOTmQ2yjRTmrBCijkYcyjKnHPiUuDtiLM2EldIAlajNoLN6XaPVKu6KNl9dAkduEabBVpIwLpWBs73"
    "o5PXCN30rm86gLBJNkEqrzFxQeebGLir6UfwGyOOoOWYmScEMvqmVpkA68A2cOMGixXPhTzWWJshT/y5WFy1hIZj6xpqUcloDBzK"
    "pK6oGFo5tdOfNTQRhRYcDFpD3yVqNEJ/Vj1kndQaN8eDvE6mMd+k5hvHM7Q50K0cEQsTRBcpKwFL+RWXYm4C4Cg7Nv13EpMh5+MP"
    "4KhUvegmVrm0ZvbENEW8o1We/aVKEdaqR6/M0jFPTlMgqifpVZ0Y9tSJ4Ynk9ZlpmqC5FoyfUu1UtdZjMgaTpkzkIqDlHom37jcI"
    "qtVbN5emru6nvWzxQnwwvzk8+2P945lLb6fufjr3+OfFjeaevznfyvDwX+A3o0eIdw=="
)
TAUGHT = [{"id": "m1", "text": "win cash", "label": "spam"}, {"text": "hi mum", "label": "ham"}]
LESSONS_2 = (
    b'{"type":"lessons","topic":"in","topic_id":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","partition":0,"last":2,'
    b'"fields":{"text":"any"},"lessons":[[1,1,"spam",6936810994863447129,{"text":"win cash"},0],[2,2,"ham",'
    b'5685716922227161441,{"text":"hi mum"},0]],"version":2}'
)
LIFTED_2 = b'[[3,1,"ham",6936810994863447129,{"text":"win cash"},4]]'
POSITIONS_2 = b'{"type":"positions","topic":"in","topic_id":"ab","offsets":{"0":7,"3":9},"version":2}'
JOURNAL_2 = b'{"type":"journal","token":"cd","version":2}'


def test_lessons_are_written_as_in_format_2():
    rig = Rig()
    rig.feed(TAUGHT)
    assert [record.value for record in rig.lessons] == [LESSONS_2]
    rig = Rig()
    rig.feed(TAUGHT, timestamp=5)
    rig.feed([TAUGHT[0] | {"label": "ham"}], timestamp=1)
    assert LIFTED_2 in rig.lessons[-1].value


@pytest.mark.parametrize(("lessons", "role"), [(LESSONS, "text"), (LESSONS_2, "any")], ids=["1", "2"])
def test_lessons_of_each_format_are_read(lessons, role):
    learner = Learner(MultinomialNB())
    learner.replay(stored.read(lessons, Lessons | Epoch, "it"))
    assert counts(learner.model) == counts(offline(TAUGHT))
    assert learner.model.fields == {"text": role}


@pytest.mark.parametrize(
    ("data", "kind"), [(EPOCH, Epoch), (MANIFEST, Manifest), (POSITIONS_2, Positions), (JOURNAL_2, Journal)]
)
def test_the_other_records_are_read_whole(data, kind):
    assert msgspec.json.encode(stored.read(data, kind, "it")) == data


def test_a_snapshot_of_format_1_keeps_its_marks_and_its_ledger():
    rig = Rig(learner=Learner.from_snapshot(unpack(SNAPSHOT, "it")))
    rig.feed([*TAUGHT, TAUGHT[0] | {"label": "ham"}])
    assert rig.batch.outcomes == ["replayed", "replayed", "corrected"]
    assert counts(rig.model) == counts(offline([record | {"label": "ham"} for record in TAUGHT]))


@pytest.mark.parametrize(("metadata", "lead"), [("ab" * 16, 0), ("ab" * 16 + "+500", 500)])
def test_committed_offsets_are_as_in_format_1(metadata, lead):
    offset = Offset(7, "ab" * 16, lead)
    assert offset.metadata == metadata
    assert Offset.read(7, metadata) == Offset.read(7, metadata + "\0") == offset
    assert Offset.read(7, None) == Offset.read(7, "reset by hand") == Offset(7, "")


@pytest.mark.parametrize(("version", "role"), [(1, "text"), (2, "any")])
def test_a_model_file_that_a_stream_left_keeps_its_fields_and_its_ledger(version, role, tmp_path):
    """Each was given TAUGHT. The second was then killed, with its last label in the journal."""
    shutil.copytree(Path(__file__).with_name(f"format_{version}"), tmp_path, dirs_exist_ok=True)
    with Writer(path := tmp_path / "m.snb") as writer:
        rig = Rig(learner=writer.resume(lambda: load(path)))
    assert rig.model.fields == {"text": role}
    rig.feed([TAUGHT[0] | {"label": "ham"}], timestamp=NOW)
    assert counts(rig.model) == counts(offline([record | {"label": "ham"} for record in TAUGHT]))


def test_a_newer_format_is_refused_and_told_from_damage():
    with pytest.raises(BadState, match="offset 3 has format 3, and this release reads up to 2"):
        stored.read(b'{"type": "something new", "version": 3}', Lessons | Epoch, "offset 3")
    with pytest.raises(BadState, match="has format 3"):
        unpack(zlib.compress(msgspec.msgpack.encode({"version": 3})), "it")
    for damaged in None, b"\xff", LESSONS[:-9], MANIFEST:
        with pytest.raises(BadState, match="is damaged"):
            stored.read(damaged, Lessons | Epoch, "it")
    with pytest.raises(BadState, match="is damaged"):
        unpack(SNAPSHOT[:-9], "it")
