"""Input that was answered before, read again for what a worker keeps only in memory."""

from collections.abc import Iterable, Iterator

from streamnb.consumers.logic.feedback import says_forget
from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.window import SeenMessage
from streamnb.consumers.record import Origin, Record
from streamnb.errors import BadMessage
from streamnb.records import id_text


def _messages(stage: Stage, records: Iterable[Record]) -> Iterator[tuple[Record, dict, dict, bool]]:
    """Each with its fields, its x, and whether it is labelled. Labels for other messages are left out."""
    for record in records:
        try:
            fields = stage.decode(record.value or b"")
            x, is_labelled = stage.selector.select(fields), stage.selector.label_of(fields) is not None
            if (x or not is_labelled) and not says_forget(fields):
                yield record, fields, x, is_labelled
        except BadMessage:
            continue  # it was a dead letter then


def recall(stage: Stage, origin: Origin, records: Iterable[Record]) -> Iterator[tuple[int, SeenMessage]]:
    """The messages for a window, each after its timestamp."""
    for record, fields, _, _ in _messages(stage, records):
        if (id := id_text(stage.selector.id_of(fields))) is not None:
            yield record.timestamp, SeenMessage(id, origin, record.offset, record.value or b"")


def observe(stage: Stage, records: Iterable[Record]) -> None:
    """Shows the model the unlabelled traffic."""
    for _, _, x, is_labelled in _messages(stage, records):
        if x and not is_labelled:
            stage.model.observe_one(x)
