"""Which message a label is about: named by `source`, named by id, or given in full."""

from typing import Any, NamedTuple

import msgspec

from streamnb.consumers.batch import BAD_LABEL, NOT_FOUND, Refused
from streamnb.consumers.record import Origin, Record
from streamnb.consumers.values import Decoder
from streamnb.consumers.window import Finder, Message
from streamnb.errors import BadMessage
from streamnb.records import Selector, label_text


class Prediction(msgspec.Struct):
    prediction: str | None = None
    probabilities: dict[str, float] = {}


class Subject(NamedTuple):
    """A label's message: its fields, its id, and where it was found, unless the label carried it."""

    fields: dict
    id: str | None
    found: Message | None = None


def id_text(id: Any) -> str | None:
    """One spelling for an id, so that a label for "7" finds the message 7."""
    if type(id) is str:
        return id or None
    if type(id) is int:
        return str(id)
    return msgspec.json.encode(id, order="sorted").decode() if isinstance(id, dict | list) else label_text(id)


def is_output(fields: dict) -> bool:
    """Whether this is one of the stage's own output records, sent back."""
    return "labels_learned" in fields and ("prediction" in fields or "probabilities" in fields)


def says_forget(fields: dict) -> bool:
    forget = fields.get("forget")
    if forget is not None and not isinstance(forget, bool):
        raise Refused(BAD_LABEL, "'forget' must be true or false")
    return bool(forget)


def source_of(fields: dict) -> dict | None:
    source = fields.get("source")
    return source if isinstance(source, dict) and source.keys() >= {"topic", "partition", "offset"} else None


def prediction_made(fields: dict, found: Message | None) -> Prediction:
    """What the stage answered, as far as this worker remembers or the label tells."""
    try:
        if found and found.output:
            return msgspec.json.decode(found.output, type=Prediction)
        return msgspec.convert(fields, Prediction)
    except msgspec.ValidationError:
        return Prediction()


class Resolver:
    def __init__(self, selector: Selector, decode: Decoder) -> None:
        self.selector, self.decode = selector, decode

    def resolve(self, fields: dict, origin: Origin, record: Record, finder: Finder) -> Subject | None:
        """None if the label should wait for its message. Raises Refused if no way finds it."""
        selector, failures = self.selector, []
        source = source_of(fields) if origin.is_labels or is_output(fields) else None
        # An output record calls its id `id`, whatever the messages call it.
        id = id_text(selector.id_of(fields))
        if source or is_output(fields):
            id = id_text(fields.get("id")) or id
        if source:
            try:
                return self._by_source(source, id, finder)
            except BadMessage as error:
                failures.append(str(error))
        if id is not None:
            if found := finder.by_id(id, origin, record):
                return Subject(self.decode(found.value), id, found)
            failures.append("no message with its id is in the window of its partition")
        carried = fields.get("message") if source or is_output(fields) else fields
        x = self._carried_fields(carried) if isinstance(carried, dict) else {}
        is_whole = bool(x) and x.keys() >= selector.model.fields.keys() and bool(selector.model.fields)
        if id is not None and origin.is_labels and not is_whole and finder.may_yet_come(record):
            return None
        if x and isinstance(carried, dict):
            return Subject(carried, id)
        failures.append("it has none of the model's fields" + ("" if failures else ", and no id"))
        raise Refused(NOT_FOUND, "the label's message cannot be found: " + "; ".join(failures))

    def _by_source(self, source: dict, id: str | None, finder: Finder) -> Subject:
        found = finder.by_source(source, id)
        fields = self.decode(found.value)
        if id_text(self.selector.id_of(fields)) != id:
            raise BadMessage("the message at its `source` has another id")
        return Subject(fields, id, found)

    def _carried_fields(self, fields: dict) -> dict:
        """A label's notes, such as who gave it, must not pass for a message once the model has fields."""
        selector = self.selector
        return selector.select(fields) if selector.model.fields else selector.select_for_learning(fields)[0]
