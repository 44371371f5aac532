"""The roles that a user declares, or that a value suggests."""

from collections.abc import Iterable, Sequence
from typing import Any

from streamnb.classifier import Classifier
from streamnb.engine.features.main_text import MAIN_NAMES
from streamnb.errors import BadSetting
from streamnb.limits import MAX_FIELDS
from streamnb.records.paths import listing
from streamnb.records.values import ANY, CATEGORY, NUMBER, ROLES, TEXT, is_decimal

# Keys of a model's metadata: whether its fields were named, and the paths that a file showed to be of no use.
FIELDS_NAMED, FIELDS_LEFT_OUT = "fields_named", "fields_left_out"


def parse_fields(names: Iterable[str], usable: Sequence[str]) -> dict[str, str | None]:
    """`text`, `zip:category` to {path: its declared role or None}."""
    fields: dict[str, str | None] = {}
    for name in names:
        path, _, role = name.rpartition(":")
        if not path or role not in ROLES:
            fields[name] = None
        elif role in usable:
            fields[path] = ROLES[ROLES.index(role)]  # the very string, to compare by identity
        else:
            raise BadSetting(f"--fields {listing([name])}: this algorithm uses only {' and '.join(usable)}")
    return fields


def remember_choice(model: Classifier, were_named: bool, left_out: Iterable[str]) -> None:
    """So that a field that was kept out of a young model does not join it from a stream or a later file."""
    if were_named:
        model.metadata[FIELDS_NAMED] = True
    elif paths := {*model.metadata.get(FIELDS_LEFT_OUT, ()), *left_out}:
        model.metadata[FIELDS_LEFT_OUT] = sorted(paths)[:MAX_FIELDS]


def role_for(value: Any, usable: Sequence[str]) -> str | None:
    """The best of an algorithm's roles for a field that holds this value, or None if none fits."""
    if isinstance(value, bool):
        fitting = [CATEGORY, NUMBER]
    elif isinstance(value, int | float):
        fitting = [NUMBER, CATEGORY]
    elif isinstance(value, str):
        fitting = [TEXT, CATEGORY, NUMBER] if is_decimal(value) else [TEXT, CATEGORY]
    elif isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        fitting = [TEXT, CATEGORY] if all(isinstance(item, str | None) for item in value) else [CATEGORY]
    else:
        fitting = []
    return next((role for role in fitting if role in usable), None)


def main_text_first(roles: dict[str, str], columns: dict[str, list]) -> dict[str, str]:
    """A model's first text field is the one that bare text stands for, so it should be the main one."""
    texts = [path for path, role in roles.items() if role == TEXT]
    # By name where that tells, so that models learned apart agree, and can be merged.
    main = [path for name in MAIN_NAMES for path in texts if path.lower() == name][:1] or texts
    return {max(main, key=lambda path: len(str(columns[path]))): TEXT, **roles} if texts else roles


def describe_fields(fields: dict[str, str]) -> str:
    """Such as "'subject', 'body' as text; 'size' as number"."""
    groups = {role: [path for path in fields if fields[path] == role] for role in (*ROLES, ANY)}
    return "; ".join(
        f"{listing(paths)} as {'text, numbers or flags' if role == ANY else role}"
        for role, paths in groups.items()
        if paths
    )
