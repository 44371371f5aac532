"""From a record to what a model is given: the fields in use, flat, each spelled as its role has it.

The model's fields only grow, and only through `join`. A field joins when a labelled record brings it, while
the model has fewer than 1,000 labels, or at any time if it is named.
"""

import logging
from collections.abc import Iterable
from typing import Any

import cython

from streamnb.classifier import Classifier
from streamnb.errors import BadMessage, BadSetting
from streamnb.limits import MAX_CLASSES, MAX_FIELDS, MAX_NESTING, MAX_NUMBER, MAX_PATH_LENGTH
from streamnb.records.paths import folded, holds_objects, lineage, listing, members, value_at
from streamnb.records.roles import (
    FIELDS_LEFT_OUT,
    FIELDS_NAMED,
    bookkeeping,
    describe_fields,
    first_impression,
    looks_like,
    main_text_first,
    parse_fields,
    role_for,
)
from streamnb.records.values import CATEGORY, NUMBER, ROLES, TEXT, conform, is_missing, kind_of, label_text

FIELDS_JOIN_UNTIL = 1000
_MOST_NOTES = 100

log = logging.getLogger("streamnb.records")


class Selector:
    """Selects for one model object. `fields` holds names such as `user.name` or `zip:category`.

    `late_fields` counts the values that were passed over because their field came too late to join.
    """

    def __init__(
        self,
        model: Classifier,
        label: str = "label",
        id: str = "id",
        fields: Iterable[str] | None = None,
        reserved: Iterable[str] = (),
        join_until: float = FIELDS_JOIN_UNTIL,
    ) -> None:
        self.model, self.label, self.id, self._join_until = model, label, id, join_until
        self.named = parse_fields(fields or (), model.roles)
        self._reserved = ({id, *reserved} - {*self.named, *model.fields}) | {label}
        self.late_fields, self._largest = 0, MAX_NUMBER
        if label in self.named or label in model.fields:
            raise BadSetting(f"{listing([label])} cannot be both the label and a field in use: check --label")
        for path, role in self.named.items():
            if role and model.fields.get(path, role) != role:
                raise BadSetting(f"the model uses {listing([path])} as {model.fields[path]}, not as {role}")
        self._fields: dict[str, str] = {}  # the model's
        self._roles: dict[str, str] = {}  # those of them that are used
        self._spellings: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._meanings: dict[str, str] = {}
        self._left_out: set[str] = set()
        self._late: set[str] = set()
        self._declined = set(map(folded, model.metadata.get(FIELDS_LEFT_OUT, ())))  # by earlier files
        # Labels, and categories, that are known to need no respelling.
        self._labels: dict[str, str] = {}
        self._categories: set[str] = set()
        self._take_in(model.fields)

    def label_of(self, record: dict) -> Any:
        """The label's text, or None."""
        value = self._get(record, self.label)
        if type(value) is not str:
            return None if value is None else label_text(value)
        label = self._labels.get(value)
        if label is None:
            label = label_text(value)
            if label == value and len(self._labels) < MAX_CLASSES:
                self._labels[value] = label
        return label

    def id_of(self, record: dict) -> Any:
        """The id as the record has it, or None."""
        return self._get(record, self.id)

    def select(self, record: dict) -> dict:
        """The fields in use; {} if the record has none of them."""
        x: dict = {}
        unknown = self._gather(record, "", x, None, 1)
        if unknown:
            if self._roles or not self.model.labels_learned:
                self._consider(unknown, x, False)
            else:  # a model from Python names no fields, so the first record does
                self.join(self._consider(unknown, x, True))
        return x

    def select_for_learning(self, record: dict) -> tuple[dict, dict[str, str] | None]:
        """The fields in use, and the roles of those that are new, if any. `join` them just before learning.

        The model is unchanged. A record with new fields that the model would refuse is refused here.
        """
        x: dict = {}
        unknown = self._gather(record, "", x, None, 1)
        new = self._consider(unknown, x, True) if unknown else None
        if not new:
            return x, None
        self._rehearse(x, new)
        return x, new

    def new_fields(self, record: dict) -> dict:
        """The values of the fields that might join, by path."""
        unknown = self._gather(record, "", {}, None, 1) or {}
        return {path: value for path, value in unknown.items() if folded(path) not in self._spellings}

    def join(self, roles: dict[str, str]) -> None:
        """Adds fields to the model."""
        new = {path: role for path, role in roles.items() if path not in self._fields}
        for path, role in new.items():
            self.model.add_field(path, role)
        self._take_in(new)
        if new and len(self._roles) - len(new) < _MOST_NOTES:
            log.info("Using %s.", describe_fields(new))

    def adopt(self, x: dict, roles: dict[str, str]) -> dict:
        """Fits an x that was selected for another model, whose fields are `roles`, to this one.

        Its fields join, however late. Where the two models disagree on a role, a value that does not fit
        this model's is dropped.
        """
        fields, usable = self._fields, self.model.roles
        for path in x:
            if fields.get(path, "") != roles.get(path):
                break
        else:
            return x
        order = [path for path in {**roles, **x} if path in x and path not in fields]
        new = {p: roles[p] if roles.get(p) in usable else role_for(x[p], usable) for p in order}
        if new:
            self.join({path: role for path, role in new.items() if role})
        fitted = {}
        for path in x:
            try:
                if path in fields:
                    fitted[path] = conform(path, fields[path], x[path])
            except BadMessage:
                continue
        return fitted

    def omitted_fields(self) -> list[str]:
        """The model's fields that `fields` leaves out."""
        return [path for path in self._fields if path not in self._roles]

    def leave_out(self, path: str, reason: str) -> None:
        """Passes over a field from now on, and tells the reason if there is one."""
        if len(self._left_out) < MAX_FIELDS and path not in self._left_out:
            self._left_out.add(path)
            if reason and len(self._left_out) < _MOST_NOTES:
                log.info("Leaving out %s: %s.", listing([path]), reason)

    def judge(self, path: str, value: Any) -> tuple[str | None, str]:
        """The role that a new field with this value takes; or None, and any reason worth telling."""
        if self.named and not self._is_named(path):
            return None, ""
        if path not in self.named:
            if self._meaning(path) in (self.label, self.id):
                return None, ""
            if kind := bookkeeping(path, value):
                return None, looks_like(kind)
            if folded(path) in self._declined or (self.model.metadata.get(FIELDS_NAMED) and not self.named):
                return None, "the model was learned without it (name it in --fields to use it)"
        declared = next((self.named[name] for name in lineage(path) if self.named.get(name)), None)
        role = declared or role_for(value, self.model.roles)
        return role, "" if role else f"the {self.model.algorithm} algorithm cannot use {kind_of(value)}"

    def _is_named(self, path: str) -> bool:
        return any(name in self.named for name in lineage(path))

    def _take_in(self, fields: dict[str, str]) -> None:
        self._fields.update(fields)
        for path, role in fields.items():
            if not self.named or self._is_named(path):
                self._roles[path] = ROLES[ROLES.index(role)]  # the very string, to compare by identity
                self._spellings[folded(path)] = path

    def _get(self, record: dict, path: str) -> object:
        value = record.get(path)
        if value is not None or path in record:
            return value
        if "." in path:
            return value_at(record, path)
        for key in record:
            if key not in self._roles and self._meaning(key) == path:
                return record[key]
        return None

    def _meaning(self, key: str) -> str:
        """The name of the label or the id if the key is a spelling of it, or else the key."""
        meaning = self._meanings.get(key)
        if meaning is None:
            meaning = {folded(self.id): self.id, folded(self.label): self.label}.get(folded(key), key)
            if len(self._meanings) < MAX_FIELDS and len(key) <= MAX_PATH_LENGTH:
                self._meanings[key] = meaning
        return meaning

    def _gather(self, record: dict, prefix: str, x: dict, unknown: Any, depth: cython.int) -> Any:
        """Puts known fields in x. Returns `unknown`, a dict or None, with the others added."""
        for key, value in record.items():
            path = f"{prefix}{key}" if prefix else key
            role = self._roles.get(path)
            if role is None and self._aliases and (alias := self._aliases.get(path)) and alias not in record:
                path, role = alias, self._roles[alias]
            if role is None or (isinstance(value, (dict, list)) and holds_objects(value)):
                if value is None or path in self._reserved or len(path) > MAX_PATH_LENGTH:
                    continue
                if isinstance(value, (dict, list)) and (inner := self._members(path, value)) is not None:
                    if depth >= MAX_NESTING:
                        raise BadMessage(f"the record is nested more than {MAX_NESTING} deep")
                    unknown = self._gather(inner, f"{path}.", x, unknown, depth + 1)
                elif path in self._late:
                    self.late_fields += 1
                elif path not in self._left_out and not is_missing(value):
                    unknown = unknown or {}
                    unknown[path] = value
            elif self._is_conformed(role, value):
                x[path] = value
            elif role is NUMBER and type(value) is int and value.bit_length() < 64:
                x[path] = float(value)
            elif (value := conform(path, role, value)) is not None:
                x[path] = value
                if (
                    role is CATEGORY
                    and type(value) is str
                    and len(value) < 100
                    and len(self._categories) < MAX_CLASSES
                ):
                    self._categories.add(value)
        return unknown

    def _is_conformed(self, role: object, value: Any) -> cython.bint:
        if role is TEXT:
            return type(value) is str and len(value) > 0 and not value.isspace()
        if role is NUMBER and type(value) is float:
            number: cython.double = value
            return -self._largest <= number <= self._largest
        if role is CATEGORY:
            return type(value) is bool or (type(value) is str and value in self._categories)
        return False

    def _members(self, path: str, value: Any) -> dict | None:
        is_list_of_categories = isinstance(value, list) and self.named.get(path) == CATEGORY
        return None if is_list_of_categories else members(value)

    def _consider(self, unknown: dict, x: dict, learning: bool) -> dict[str, str]:
        """Judges each unknown field. When learning, adds to x those that may join, and returns them."""
        new = {}
        is_open = bool(self.named) or not self._roles or self.model.labels_learned < self._join_until
        for path, value in unknown.items():
            known = self._spellings.get(folded(path))
            if known is not None and known not in x:
                if (value := conform(known, self._roles[known], value)) is not None:
                    x[known] = value
                if "." not in known and len(self._aliases) < MAX_FIELDS:
                    self._aliases[path] = known
                continue
            role, reason = self.judge(path, first_impression(path, value))
            if role is None:
                self.leave_out(path, reason)
            elif not is_open:
                self._note_late(path)
            elif learning and (value := conform(path, role, value)) is not None:
                x[path], new[path] = value, role
        if len(self._roles) + len(new) > MAX_FIELDS:
            raise BadMessage(f"the record would give the model more than {MAX_FIELDS:,} fields")
        return main_text_first(new, x)

    def _note_late(self, path: str) -> None:
        self.late_fields += 1
        if len(self._late) < MAX_FIELDS:
            self._late.add(path)
        if len(self._late) < _MOST_NOTES:
            log.warning(
                "Leaving out %s: it came after the first %s labels (name it in --fields to use it).",
                listing([path]),
                f"{FIELDS_JOIN_UNTIL:,}",
            )

    def _rehearse(self, x: dict, new: dict[str, str]) -> None:
        """A field cannot be taken back, so an empty model tries the message first."""
        understudy = type(self.model)(**self.model.get_params())
        for path in x:
            understudy.add_field(path, new.get(path) or self._roles[path])
        understudy.learn_one(x, "label")
