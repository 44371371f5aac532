"""Which message a label is about: named by `source`, named by id, or given in full."""

from typing import NamedTuple

import msgspec

from streamnb.consumers.decoding.values import Decoder
from streamnb.consumers.logic.batch import BAD_LABEL, NOT_FOUND, Refused
from streamnb.consumers.logic.window import Finder, SeenMessage
from streamnb.consumers.record import Origin, Record
from streamnb.engine.features.main_text import is_prose
from streamnb.errors import BadMessage
from streamnb.records import Selector, id_text
from streamnb.records.bookkeeping import is_named_as_note, is_named_as_remark
from streamnb.records.paths import paths_in
from streamnb.records.rules import FORGET
from streamnb.records.values import is_forget


class Prediction(msgspec.Struct):
    prediction: str | None = None
    probabilities: dict[str, float] = {}


class Subject(NamedTuple):
    """A label's message: its fields, its id, and where it was found, unless the label carried it."""

    fields: dict
    id: str | None
    found: SeenMessage | None = None


def is_output(fields: dict) -> bool:
    """Whether this is one of the stage's own output records, sent back."""
    return "labels_learned" in fields and ("prediction" in fields or "probabilities" in fields)


def says_forget(fields: dict) -> bool:
    try:
        return is_forget(fields.get(FORGET))
    except BadMessage as error:
        raise Refused(BAD_LABEL, error) from None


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

    def _id_in(self, fields: dict) -> str | None:
        """An output record calls its id `id`, whatever the messages call it."""
        own = id_text(self.selector.id_of(fields))
        return id_text(fields.get("id")) or own if source_of(fields) or is_output(fields) else own

    def id_relied_on(self, fields: dict) -> str | None:
        """A label's id, unless it has another way to its message."""
        return (
            None
            if source_of(fields) or self.selector.fields.is_whole(self._fields_of(fields))
            else self._id_in(fields)
        )

    def is_label(self, fields: dict, x: dict, origin: Origin, record: Record, finder: Finder) -> bool:
        """Whether a labelled record among the messages, not plainly whole, only names an earlier one."""
        id = id_text(self.selector.id_of(fields))
        if id is None or _prose_in(x):
            return False
        if found := finder.by_id(id, origin, record):
            return not x.keys() >= self._fields_of(self.decode(found.value)).keys()
        # With nothing but notes, not even an empty field, it is taken for a label whose id is wrong.
        known = self.selector.fields.roles
        return all(map(is_named_as_note, x)) and known.keys().isdisjoint([*x, *paths_in(fields)])

    def resolve(
        self, fields: dict, origin: Origin, record: Record, finder: Finder, is_patient: bool
    ) -> Subject | None:
        """None if it `is_patient`, and the label should wait for its message. Raises Refused if no way finds it."""
        failures = []
        source = source_of(fields) if origin.is_labels or is_output(fields) else None
        id = self._id_in(fields)
        if source:
            try:
                return self._by_source(source, id, finder)
            except BadMessage as error:
                failures.append(str(error))
        carried = fields.get("message") if source or is_output(fields) else fields
        carried = carried if isinstance(carried, dict) else {}
        x = self._fields_of(carried)
        if id is not None:
            if found := finder.by_id(id, origin, record):
                message = self.decode(found.value)
                is_another = x and self._is_another(x, self._fields_of(message))
                return Subject(carried, id) if is_another else Subject(message, id, found)
            if is_patient and not self.selector.fields.is_whole(x):
                return None
            failures.append("no message with its id is in the window of its partition")
        if x and (not failures or self.selector.fields.is_whole(x) or self._may_be_whole(x)):
            return Subject(carried, id)
        lacks = "too few of the model's fields" if x else "no field that the model uses"
        failures.append(f"it has {lacks}" + ("" if failures else ", and no id"))
        raise Refused(NOT_FOUND, "the label's message cannot be found: " + "; ".join(failures))

    def _by_source(self, source: dict, id: str | None, finder: Finder) -> Subject:
        found = finder.by_source(source, id)
        fields = self.decode(found.value)
        if id_text(self.selector.id_of(fields)) != id:
            raise BadMessage("the message at its `source` has another id")
        return Subject(fields, id, found)

    def _fields_of(self, fields: dict) -> dict:
        try:
            return self.selector.read(fields, True).x
        except BadMessage:
            return {}

    def _may_be_whole(self, x: dict) -> bool:
        """Whether x, for which no other message is found, is more than a label's notes."""
        fields = self.selector.fields
        if not fields.roles:
            return not all(map(is_named_as_note, x))
        if any(isinstance(value, str) for value in x.values()):
            return next(iter(fields.roles)) in x or bool(_prose_in(x))
        return not fields.has_main_text

    def _is_another(self, x: dict, found: dict) -> bool:
        """Whether a label carries a message of its own, whose id some other message has too."""
        fields = self.selector.fields
        for path in fields.main_in(x), *(path for path in _prose_in(x) if path in fields.roles):
            if path is not None:
                return x[path] not in found.values()
        return x.keys() >= found.keys() and any(x[path] != found[path] for path in found)


def _prose_in(x: dict) -> list[str]:
    """The fields that hold several words, other than those for a sender's remarks."""
    return [path for path, text in x.items() if is_prose(text) and not is_named_as_remark(path)]
