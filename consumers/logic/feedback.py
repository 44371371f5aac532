"""Which message a label is about: named by `source`, named by id, or given in full."""

from typing import Any, NamedTuple

import msgspec

from streamnb.consumers.decoding.values import Decoder
from streamnb.consumers.logic.batch import BAD_LABEL, NOT_FOUND, Refused
from streamnb.consumers.logic.window import Finder, SeenMessage
from streamnb.consumers.record import Origin, Record
from streamnb.errors import BadMessage
from streamnb.records import Selector, label_text


class Prediction(msgspec.Struct):
    prediction: str | None = None
    probabilities: dict[str, float] = {}


class Subject(NamedTuple):
    """A label's message: its fields, its id, and where it was found, unless the label carried it."""

    fields: dict
    id: str | None
    found: SeenMessage | None = None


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


def prediction_made(fields: dict, found: SeenMessage | None) -> Prediction:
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
        self.main_field: str | None = None  # the model's first text field, once it has one

    def is_label(self, fields: dict, x: dict, origin: Origin, record: Record, finder: Finder) -> bool:
        """Whether a labelled record among the messages only names an earlier one, perhaps with some notes."""
        known, id = self.selector.model.fields, id_text(self.selector.id_of(fields))
        if self._is_substantial(x, known) or id is None:
            return False
        if found := finder.by_id(id, origin, record):
            return not x.keys() >= self._fields_of(self.decode(found.value)).keys()
        # With none of the model's fields, not even empty, it is taken for a label whose id is wrong.
        if any(path in x or path.partition(".")[0] in fields for path in known):
            return False
        return bool(known or not x)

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
        carried = fields.get("message") if source or is_output(fields) else fields
        carried, known = carried if isinstance(carried, dict) else {}, selector.model.fields
        # A label's notes, such as who gave it, must not pass for a message once the model has fields.
        x = selector.select(carried) if known else self._fields_of(carried)
        is_substantial = self._is_substantial(x, known)
        if id is not None:
            if found := finder.by_id(id, origin, record):
                message = self.decode(found.value)
                is_another = x and self._is_another(x, self._fields_of(message))
                return Subject(carried, id) if is_another else Subject(message, id, found)
            if origin.is_labels and not is_substantial and finder.may_yet_come(record):
                return None
            failures.append("no message with its id is in the window of its partition")
        if is_substantial or (x and self.main_field is None):
            return Subject(carried, id)
        lacks = repr(self.main_field) if x else "field that the model uses"
        failures.append(f"it has no {lacks}" + ("" if failures else ", and no id"))
        raise Refused(NOT_FOUND, "the label's message cannot be found: " + "; ".join(failures))

    def _by_source(self, source: dict, id: str | None, finder: Finder) -> Subject:
        found = finder.by_source(source, id)
        fields = self.decode(found.value)
        if id_text(self.selector.id_of(fields)) != id:
            raise BadMessage("the message at its `source` has another id")
        return Subject(fields, id, found)

    def _fields_of(self, fields: dict) -> dict:
        return self.selector.select_for_learning(fields)[0]

    def _is_substantial(self, x: dict, known: dict[str, str]) -> bool:
        """Whether x is surely a message: it has the main text, or else most of the model's fields."""
        if self.main_field is None and "text" in known.values():
            self.main_field = next(path for path, role in known.items() if role == "text")
        return self.main_field in x or 2 * len(x.keys() & known.keys()) > len(known)

    def _is_another(self, x: dict, found: dict) -> bool:
        """Whether a label carries a message of its own, whose id some other message has too."""
        if self.main_field in x:
            return x[self.main_field] != found.get(self.main_field)
        return x.keys() >= found.keys() and any(x[path] != found[path] for path in found)
