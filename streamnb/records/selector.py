"""From a record to what a model is given: the fields in use, flat, each spelled as its role has it.

How a record is read does not depend on which records came first. They decide only whether a new field may still
join: a labelled record brings its fields while the model has fewer than 1,000 labels, and named ones at any time.
"""

import logging
from collections.abc import Iterable
from typing import Any

import cython
from cython.cimports.streamnb.engine.features.main_text import main_text
from cython.cimports.streamnb.records.fields import Fields
from cython.cimports.streamnb.records.rules import Rule

from streamnb.errors import BadMessage
from streamnb.limits import MAX_CLASSES, MAX_FIELDS, MAX_NESTING, MAX_PATH_LENGTH
from streamnb.records.fields import MOST_NOTES
from streamnb.records.paths import folded, holds_objects, listing, members, value_at
from streamnb.records.rules import Rules
from streamnb.records.values import ANY, is_missing, label_text

FIELDS_JOIN_UNTIL = 1000
_TOO_LATE = f"it came after the first {FIELDS_JOIN_UNTIL:,} labels (name it in --fields to use it)"
_TOO_MANY = f"a model has at most {MAX_FIELDS:,} fields (choose among them with --fields)"
_PREDICTING = cython.declare(cython.int, 0)
_LEARNING = cython.declare(cython.int, 1)
_SURVEYING = cython.declare(cython.int, 2)

log = logging.getLogger("streamnb.records")


class Selection:
    """`x` is for the model. `new` holds the roles of its fields that must join first, if there are any.

    `unfit` holds an error for each value that did not fit, if any; `late` counts those whose field cannot join.
    """

    def __init__(self) -> None:
        self.x: dict = {}
        self.new: dict | None = None
        self.unfit: list | None = None
        self.late = 0


class Selector:
    """`names` are those of --fields, such as `user.name` or `zip:category`."""

    def __init__(
        self,
        fields: Fields,
        label: str = "label",
        id: str = "id",
        names: Iterable[str] | None = None,
        join_until: float | None = None,
    ) -> None:
        """Without `join_until` it reads a stream. A reader of files gives one, and fixes each column's role."""
        self.fields, self.model, self.label, self.id = fields, fields.model, label, id
        self.rules = Rules(fields, label, id, names or ())
        self._knows_undeclared = fields.undeclared_labels > 0
        self._knows_any_text = join_until is None and self.model.use_main_texts()
        self._join_until = fields.undeclared_labels + FIELDS_JOIN_UNTIL if join_until is None else join_until
        self._rules: dict[str, Rule] = {}
        self._fields_when_ruled = 0
        self._meanings: dict[str, str] = {}
        self._labels: dict[str, str] = {}  # known to need no respelling
        self._told: set[tuple[str, str]] = set()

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
        return self.read(record, False).x

    def read(self, record: dict, learning: cython.bint) -> Selection:
        """The model is unchanged. A record is refused if a value does not fit, and nothing else is left."""
        selection = self._read(record, _LEARNING if learning else _PREDICTING)
        if selection.unfit is not None and not selection.x:
            raise selection.unfit[0]
        if selection.new is not None and (main := main_text(selection.x, selection.new)) in selection.new:
            selection.new = {main: selection.new[main]} | selection.new
        return selection

    def new_values(self, record: dict) -> dict:
        """The values, as they came, of the fields that the model lacks."""
        return self._read(record, _SURVEYING).x

    def field_for_text(self) -> str:
        """Where a message that is only a text goes: the model's first text field, or else one that joins now."""
        path = self.fields.fixed_text or next(iter(self.rules.named), "text")
        self.fields.join({path: self.rules.named.get(path) or ANY})
        return path

    def omitted_fields(self) -> list[str]:
        """The model's fields that `names` leaves out."""
        return [path for path in self.fields.roles if not self.rules.is_wanted(path)]

    def leave_out(self, path: str, reason: str) -> None:
        """Passes over a file's column from now on, and tells the reason if there is one."""
        self.rules.leave_out(path)
        self._rules.clear()
        self._tell(path, reason, logging.INFO)

    def _read(self, record: dict, purpose: cython.int) -> Selection:
        if self._fields_when_ruled != len(self.fields.roles) or len(self._rules) > 2 * MAX_FIELDS:
            self._rules.clear()
            self._fields_when_ruled = len(self.fields.roles)
        selection = Selection()
        self._gather(record, "", selection, purpose, 1)
        return selection

    def _get(self, record: dict, path: str) -> object:
        value = record.get(path)
        if value is not None or path in record:
            return value
        if "." in path:
            return value_at(record, path)
        for key in record:
            if key not in self.fields.roles and self._meaning(key) == path:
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

    def _rule(self, path: str) -> Rule:
        rule = self._rules.get(path)
        if rule is None:
            rule = self.rules.rule_for(path)
            if len(path) <= MAX_PATH_LENGTH:
                self._rules[path] = rule
        return rule

    def _gather(
        self, record: dict, prefix: str, selection: Selection, purpose: cython.int, depth: cython.int
    ) -> cython.int:
        for key, value in record.items():
            path: str = f"{prefix}{key}" if prefix else key
            rule = self._rule(path)
            if value is None or rule.is_reserved:
                continue
            if isinstance(value, (dict, list)) and (inner := _members(rule, value)) is not None:
                if depth >= MAX_NESTING:
                    raise BadMessage(f"the record is nested more than {MAX_NESTING} deep")
                self._gather(inner, f"{path}.", selection, purpose, depth + 1)
            elif purpose == _SURVEYING:
                if not (rule.is_known or rule.twin or is_missing(value)) and (rule.role or rule.reason):
                    selection.x[rule.path] = value
            elif rule.role is None:
                self._tell(path, rule.reason, logging.INFO)
            elif (value := self._value(rule, value, selection)) is None:
                continue
            elif rule.is_alias and rule.path in selection.x:  # the exact spelling counts
                pass
            elif rule.is_known:
                selection.x[rule.path] = value
            else:
                self._take_unknown(rule, value, selection, purpose)
        return 0

    def _value(self, rule: Rule, value: Any, selection: Selection) -> Any:
        """None for one that is missing, only identifies or dates the message, or does not fit."""
        if rule.naming is not None:
            if reason := rule.naming.objection(value):
                self._tell(rule.path, reason, logging.INFO)
                return None
            if type(value) is int and rule.naming.is_text:  # a subject that happens to be 404
                value = str(value)
        try:
            return self.fields.fit(rule.path, rule.role, value)
        except BadMessage as error:
            if rule.role is ANY:
                self._tell(
                    rule.path,
                    f"the {self.model.algorithm} algorithm cannot use some of its values",
                    logging.INFO,
                )
            else:
                selection.unfit = [*(selection.unfit or ()), error]
            return None

    def _take_unknown(self, rule: Rule, value: Any, selection: Selection, purpose: cython.int) -> cython.int:
        is_full = len(self.fields.roles) + len(selection.new or ()) >= MAX_FIELDS
        may_join = not is_full and (self.rules.named or self.model.labels_learned < self._join_until)
        if may_join and purpose == _LEARNING:
            selection.new = selection.new or {}
            selection.x[rule.path], selection.new[rule.path] = value, rule.role
        elif rule.twin is not None:
            selection.x.setdefault(rule.twin, value)
        elif not may_join:
            selection.late += 1
            self._tell(rule.path, _TOO_MANY if is_full else _TOO_LATE, logging.WARNING)
        elif self._knows_undeclared or (self._knows_any_text and isinstance(value, (str, list))):
            selection.x[rule.path] = value
        return 0

    def _tell(self, path: str, reason: str, level: cython.int) -> cython.int:
        if reason and len(self._told) < MOST_NOTES and (path, reason) not in self._told:
            self._told.add((path, reason))
            log.log(level, "Leaving out %s: %s.", listing([path]), reason)
        return 0


@cython.cfunc
def _members(rule: Rule, value: Any) -> Any:
    """A list of numbers is a vector, except in a field whose role says what it holds."""
    is_fixed = rule.role is not None and rule.role is not ANY and (rule.is_known or rule.role == "category")
    return None if is_fixed and not holds_objects(value) else members(value)
