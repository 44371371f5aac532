"""A model's fields. Whatever reads records or lessons for one model shares one `Fields`, and only it adds any.

A field's role is fixed by `--fields` or by a file's column. Any other field has the role ANY, and each of its
values is read by its own type, so that it does not matter which record or worker brought the field first.
"""

import bisect
import logging
from collections.abc import Iterator
from typing import Any

import cython

from streamnb.classifier import Classifier
from streamnb.engine.features.main_text import MAIN_NAMES, SHORT_MESSAGE_NAMES
from streamnb.errors import BadMessage, BadMessageType
from streamnb.limits import MAX_CLASSES
from streamnb.records.paths import folded, listing
from streamnb.records.roles import describe_fields, role_for
from streamnb.records.values import ANY, CATEGORY, NUMBER, TEXT, conform, is_missing, kind_of

# Keys of a model's metadata: how many fields it had each time that it gained some after learning; and how many
# labels it had from Python, where fields are not declared, when a stream first brought one.
FIELDS_GAINED_AT, UNDECLARED_LABELS = "fields_gained_at", "undeclared_labels"
FIELDS_OF_PARTS = "fields_of_parts"  # in a merged model's metadata: those of each part that had fewer
MOST_NOTES = 100
_MOST_EARLIER_FORMS = 4
_SAME_STRING = {role: role for role in (TEXT, NUMBER, CATEGORY, ANY)}  # roles are compared by identity
_MAIN_NAMES = cython.declare(frozenset, frozenset(MAIN_NAMES + SHORT_MESSAGE_NAMES))

log = logging.getLogger("streamnb.records")


class Fields:
    def __init__(self, model: Classifier) -> None:
        self.model, self._usable = model, model.roles
        self._takes_text, self._takes_numbers = TEXT in model.roles, NUMBER in model.roles
        self._takes_categories = CATEGORY in model.roles
        self._least, self._largest = model.number_range
        self.roles: dict[str, str] = {}
        self.spellings: dict[str, str] = {}
        self.generations: dict[str, int] = {}  # of those that joined after the model had begun to learn
        self.fixed_text: str | None = None
        self.has_main_text = False
        self._categories: set[str] = set()  # known to need no respelling
        self._parts = [set(paths) for paths in model.metadata.get(FIELDS_OF_PARTS, ())]
        self._take_in(model.fields)

    @property
    def undeclared_labels(self) -> int:
        """How many of its labels may have had fields that it does not list."""
        return self.model.metadata.get(UNDECLARED_LABELS, 0) if self.roles else self.model.labels_learned

    def join(self, roles: dict[str, str]) -> None:
        new = {path: role for path, role in roles.items() if path not in self.roles}
        if new and self.roles and self.model.labels_learned:
            self.model.metadata.setdefault(FIELDS_GAINED_AT, []).append(len(self.roles))
        elif ANY in new.values() and self.model.labels_learned:
            self.model.metadata[UNDECLARED_LABELS] = self.model.labels_learned
        if new and len(self.roles) < MOST_NOTES:
            log.info("Using %s.", describe_fields(new))
        for path, role in new.items():
            self.model.add_field(path, role)
        self._take_in(new)

    def _take_in(self, roles: dict[str, str]) -> None:
        gained_at = self.model.metadata.get(FIELDS_GAINED_AT, ())
        for path, role in roles.items():
            if generation := bisect.bisect(gained_at, len(self.roles)):
                self.generations[path] = generation
            self.roles[path] = _SAME_STRING[role]
            self.spellings[folded(path)] = min(path, self.spellings.get(folded(path), path))
            if role == TEXT and self.fixed_text is None:
                self.fixed_text = path
            self.has_main_text |= self._takes_text and (role == TEXT or path.lower() in _MAIN_NAMES)

    def fit(self, path: str, role: Any, value: Any) -> Any:
        """The value as the model takes it in a field of that role; None if missing. Raises if it does not fit."""
        if type(value) is str:
            if role is TEXT or (role is ANY and self._takes_text):
                return None if not value or value.isspace() else value
            if (role is CATEGORY or role is ANY) and value in self._categories:
                return value
        elif type(value) is bool:
            if role is CATEGORY or (role is ANY and self._takes_categories):
                return value
        elif (role is NUMBER or (role is ANY and self._takes_numbers)) and (
            type(value) is float or (type(value) is int and value.bit_length() < 64)
        ):
            number: cython.double = value
            if self._least <= number <= self._largest:
                return number
        return self._fit_slowly(path, role, value)

    def _fit_slowly(self, path: str, role: Any, value: Any) -> Any:
        if is_missing(value):
            return None
        if role is ANY and (role := role_for(value, self._usable)) is None:
            raise BadMessageType(
                f"field {listing([path])} holds {kind_of(value)} that the algorithm cannot use"
            )
        value = conform(path, role, value)
        if type(value) is float and not self._least <= value <= self._largest:
            span = f"{self._least:g} to {self._largest:g}"
            raise BadMessage(f"field {listing([path])} holds a number that is not from {span}")
        if (
            role is CATEGORY
            and type(value) is str
            and len(value) < 100
            and len(self._categories) < MAX_CLASSES
        ):
            self._categories.add(value)
        return value

    def adopt(self, x: dict, roles: dict) -> dict:
        """Fits a stored lesson's x, whose writer had `roles`, to this model. Its fields join, however late."""
        for path in x:
            if path not in self.roles:
                self._join_from(x, roles)
                break
        fitted = {}
        for path, value in x.items():
            try:
                if (role := self.roles.get(path)) and (value := self.fit(path, role, value)) is not None:
                    fitted[path] = value
            except BadMessage:  # it was written for the model of an earlier epoch
                continue
        return fitted

    def _join_from(self, x: dict, roles: dict) -> None:
        new = {}
        for path in roles | x:
            if path in x and path not in self.roles and role_for(x[path], self._usable):
                new[path] = roles[path] if roles.get(path) in self._usable else ANY
        self.join(new)

    def main_in(self, x: dict) -> Any:
        """The path of a text in x that only a message would have, and no label's note; else None."""
        if self.fixed_text in x:
            return self.fixed_text
        for path, value in x.items():
            if isinstance(value, (str, list)) and (path in _MAIN_NAMES or path.lower() in _MAIN_NAMES):
                return path
        return None

    def is_whole(self, x: dict) -> cython.bint:
        """Whether x is surely a message: it has a main text, or else most of the model's fields."""
        if self.main_in(x) is not None:
            return True
        known: cython.Py_ssize_t = 0
        for path in x:
            known += path in self.roles
        return 2 * known > len(self.roles)

    def has_earlier_forms(self, x: dict) -> cython.bint:
        for path in x if len(x) > 1 else ():
            if self._parts or path in self.generations or path not in self.roles:
                return True
        return False

    def earlier_forms(self, x: dict) -> Iterator[dict]:
        """What the same record gave before the latest of these fields had joined, then before the one before."""
        generations = {
            path: self.generations.get(path, 0 if path in self.roles else len(self.roles)) for path in x
        }
        for latest in sorted(set(generations.values()), reverse=True)[1 : 1 + _MOST_EARLIER_FORMS]:
            yield {path: value for path, value in x.items() if generations[path] <= latest}
        for paths in self._parts:
            if not paths >= x.keys():
                yield {path: value for path, value in x.items() if path in paths}

    def earlier_sets(self) -> list[list[str]]:
        """Its fields now, and as they lately were: all that its ledger's keys may have been made from."""
        paths, gained_at = list(self.roles), self.model.metadata.get(FIELDS_GAINED_AT, [])
        return [
            paths,
            *(paths[:size] for size in gained_at[::-1][:_MOST_EARLIER_FORMS]),
            *map(sorted, self._parts),
        ]


def remember_parts(model: Classifier, sets: list[list[str]]) -> None:
    """So that a merged model still knows the messages that a part learned with fewer fields."""
    if fewer := sorted({tuple(sorted(paths)) for paths in sets if 0 < len(paths) < len(model.fields)}):
        model.metadata[FIELDS_OF_PARTS] = fewer
