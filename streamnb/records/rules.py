"""How the values at a path are read. That follows from its name, the options and the model, never from a value."""

from collections.abc import Iterable
from typing import Any

import cython
from cython.cimports.streamnb.records.fields import Fields

from streamnb.errors import BadSetting
from streamnb.limits import MAX_PATH_LENGTH
from streamnb.records.bookkeeping import bookkeeping, looks_like, naming_of
from streamnb.records.paths import folded, lineage, listing
from streamnb.records.roles import FIELDS_LEFT_OUT, FIELDS_NAMED, describe_fields, parse_fields, role_for
from streamnb.records.values import ANY, CATEGORY, kind_of

FORGET = "forget"


class Rule:
    """Values go to the field `path`, read as `role`. With no role they are left out, for `reason` if worth telling.

    With a `naming`, each value is first judged for being an id or a time. `twin` is the model's field of another
    spelling, which takes the value if this one does not join.
    """

    def __init__(self, path: str, role: Any = None, reason: str = "") -> None:
        self.path, self.role, self.reason = path, role, reason
        self.naming: Any = None
        self.twin: str | None = None
        self.is_known = self.is_alias = self.is_reserved = False


@cython.final
@cython.cclass
class Rules:
    named = cython.declare(dict, visibility="readonly")
    _fields: Fields
    _reserved: set
    _named_spellings: dict
    _declined: set
    _left_out: set

    def __init__(self, fields: Fields, label: str, id: str, names: Iterable[str]) -> None:
        self._fields, self.named = fields, parse_fields(names, fields.model.roles)
        if label in self.named or label in fields.roles:
            raise BadSetting(f"{listing([label])} cannot be both the label and a field in use: check --label")
        for path, role in self.named.items():
            if role and not self._may_read_as(fields.roles.get(path, role), role):
                raise BadSetting(
                    f"the model uses {describe_fields({path: fields.roles[path]})}, not as {role}"
                )
        self._reserved = {folded(label), folded(id)}
        self._named_spellings = {folded(path): path for path in self.named}
        self._declined = set(map(folded, fields.model.metadata.get(FIELDS_LEFT_OUT, ())))  # by earlier files
        self._left_out = set()

    def _may_read_as(self, stored: str, declared: str) -> bool:
        """Text and numbers are counted alike whether or not they are declared. Categories are not."""
        is_alike = declared != CATEGORY or self._fields.model.roles == (CATEGORY,)
        return stored == declared or (stored == ANY and is_alike)

    def leave_out(self, path: str) -> None:
        self._left_out.add(path)

    def is_wanted(self, path: str) -> bool:
        return not self.named or not self.named.keys().isdisjoint(lineage(path))

    def rule_for(self, path: str) -> Rule:
        roles = self._fields.roles
        if path in roles or path in self.named:
            return self._rule_in_use(path)
        rule: Rule = Rule(path)
        spelling = folded(path)
        if len(path) > MAX_PATH_LENGTH or spelling in self._reserved or path == FORGET:
            rule.is_reserved = True
            return rule
        twin = self._fields.spellings.get(spelling) or self._named_spellings.get(spelling)
        if twin is not None and (roles.get(twin) is not ANY or twin in self.named):
            rule = self._rule_in_use(twin)
            rule.is_alias = True
        elif path not in self._left_out and self.is_wanted(path):
            reason = "" if twin else self._objection(path, None)
            rule = Rule(path, None, reason) if reason else self._rule_in_use(path)
            rule.twin = twin
        return rule

    def _rule_in_use(self, path: str) -> Rule:
        if path in self._left_out or not self.is_wanted(path):
            return Rule(path)
        stored = self._fields.roles.get(path, ANY)
        rule: Rule = Rule(path, (self._declared(path) or ANY) if stored is ANY else stored)
        rule.is_known = path in self._fields.roles
        if rule.role is ANY and path not in self.named and not naming_of(path).says:
            rule.naming = naming_of(path)
        return rule

    def _declared(self, path: str) -> str | None:
        for name in lineage(path):
            if role := self.named.get(name):
                return role
        return None

    def _objection(self, path: str, value: Any) -> str:
        if path in self.named:
            return ""
        if kind := bookkeeping(path, value):
            return looks_like(kind)
        if folded(path) in self._declined or (
            self._fields.model.metadata.get(FIELDS_NAMED) and not self.named
        ):
            return "the model was learned without it (name it in --fields to use it)"
        return ""

    def judge_column(self, path: str, typical: Any) -> tuple[str | None, str]:
        """The role that a file's new column takes; or None, and the reason."""
        if reason := self._objection(path, typical):
            return None, reason
        model = self._fields.model
        role = self._declared(path) or role_for(typical, model.roles)
        return role, "" if role else f"the {model.algorithm} algorithm cannot use {kind_of(typical)}"
