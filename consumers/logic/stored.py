"""What the stage stores. Later releases must read all of it, so each record has a version."""

import zlib
from typing import Any

import msgspec

from streamnb.errors import StreamNBError

VERSION = 2
MAX_RECORD_BYTES = 512_000


class BadState(StreamNBError):
    """Stored state is damaged, is missing, or is from a newer release."""


class Stored(msgspec.Struct, kw_only=True, tag_field="type"):
    version: int = VERSION


class Lesson(msgspec.Struct, array_like=True, gc=False):
    """A labelled message, at the offset and timestamp of the record that carried the label.

    The label None takes a lesson back. `key` is the message's name in the ledger, or 0 if it has none. Among
    that message's labels, it ranks as if stamped `lift` milliseconds later.
    """

    offset: int
    timestamp: int
    label: str | None
    key: int
    x: Any
    lift: int = 0


class Lessons(Stored, tag="lessons"):
    """Lessons from one partition, in order; `last` is the last one's offset. `fields` gives their roles."""

    topic: str
    topic_id: str
    partition: int
    last: int
    fields: dict[str, str]
    lessons: msgspec.Raw  # a list of Lesson, left undecoded by the worker that wrote it


class Positions(Stored, tag="positions"):
    """The offsets that a transaction committed for a topic, by partition. A broker lets its own copy expire."""

    topic: str
    topic_id: str
    offsets: dict[int, int]


class Journal(Stored, tag="journal"):
    """A journal's first line. The rest are Lessons for the model file whose progress has this token."""

    token: str


class Epoch(Stored, tag="epoch"):
    """Starts the group from the snapshot whose manifest is at `seed`. The earliest of each number counts."""

    number: int
    seed: int
    settings: dict[str, Any]


class Manifest(Stored, tag="manifest"):
    """Written after the chunks of a snapshot, whose offsets it lists.

    A seed counts only once an epoch names it. Any other snapshot outranks all whose manifests lie before
    `outranks_before`. `newest` is the latest timestamp of a lesson in it.
    """

    is_seed: bool
    epoch: int
    lessons_topic_id: str
    position: int
    lesson_bytes: int
    newest: int
    taken_at: int
    outranks_before: int
    chunks: list[int]
    size: int
    sha256: str

    @property
    def rank(self) -> tuple[int, int]:
        return self.epoch, self.position


class Progress(Stored, tag="progress"):
    """What a model has been taught.

    `marks` holds, for each `topic id/partition`, the next offset not yet learned, and `read` the next not
    yet processed. `position` is the next
    offset of the lessons topic to apply, and `lesson_bytes` the size of all before it. `clock` counts
    lessons, so that one's age is known when it is taken back.
    """

    marks: dict[str, int] = {}
    read: dict[str, int] = {}
    topic_ids: dict[str, str] = {}
    recreated: list[str] = []  # the topics that have had more than one id
    renames: dict[str, str] = {}
    epoch: int = 0
    seeds: list[int] = []  # the offset of each epoch's seed
    lessons_topic_id: str = ""
    position: int = 0
    lesson_bytes: int = 0
    newest: int = 0
    clock: int = 0
    journal: str = ""  # in a model file, the token of its journal

    def is_recreated(self, topic: str, topic_id: str) -> bool:
        return topic in self.recreated or self.topic_ids.get(topic, topic_id) != topic_id

    def note_topic(self, topic: str, topic_id: str) -> None:
        if topic not in self.recreated and self.is_recreated(topic, topic_id):
            self.recreated.append(topic)
        self.topic_ids[topic] = topic_id

    def note_positions(self, positions: Positions) -> None:
        self.note_topic(positions.topic, positions.topic_id)
        self.read |= {
            f"{positions.topic_id}/{number}": offset for number, offset in positions.offsets.items()
        }

    def for_new_group(self, topic_ids: dict[str, str]) -> Progress:
        """The marks are kept, so that a model from another group does not learn the same input again."""
        return Progress(
            marks=self.marks, topic_ids=topic_ids, renames=self.renames, epoch=1, clock=self.clock
        )


class Snapshot(Stored, tag="snapshot"):
    """In a model file's metadata, `model` is empty, and the last two tell what is renamed afterwards."""

    progress: Progress
    ledger: bytes
    ledger_labels: list[str | None]
    model: bytes = b""
    class_counts: dict[str, float] = {}
    labels_learned: int = 0


class _Versioned(msgspec.Struct):
    version: int


def read(data: bytes | None, kind: Any, what: str, codec: Any = msgspec.json) -> Any:
    """Decodes a stored record of a kind, or of a union of kinds. `what` names it in an error."""
    try:
        version = codec.decode(data or b"", type=_Versioned).version
        if version > VERSION:
            raise BadState(f"{what} has format {version}, and this release reads up to {VERSION}: upgrade")
        return codec.decode(data, type=kind)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        raise BadState(f"{what} is damaged, or was not written by streamnb") from None


def pack(snapshot: Snapshot) -> bytes:
    snapshot.progress.version = VERSION  # it may have been read from an older one
    return zlib.compress(msgspec.msgpack.encode(snapshot), 1)


def unpack(data: bytes, what: str) -> Snapshot:
    try:
        return read(zlib.decompress(data), Snapshot, what, msgspec.msgpack)
    except zlib.error:
        raise BadState(f"{what} is damaged") from None
