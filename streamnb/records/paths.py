"""Dotted paths: `user.name` is the key "user.name", or the key "name" of the object at "user"."""

import re
from collections.abc import Iterable
from typing import Any

_NOT_PART_OF_A_NAME = re.compile(r"[\s_-]+")


def value_at(record: dict, path: str) -> Any:
    """The value at a dotted path, or None."""
    value = record.get(path)
    dot = path.find(".")
    while value is None and dot >= 0:
        if isinstance(inner := record.get(path[:dot]), dict):
            value = value_at(inner, path[dot + 1 :])
        dot = path.find(".", dot + 1)
    return value


def holds_objects(value: dict | list) -> bool:
    """Such a value is never a field itself, even at a path where other records have one."""
    return isinstance(value, dict) or (bool(value) and all(isinstance(item, dict) for item in value))


def paths_in(record: dict) -> list[str]:
    """The dotted paths that a user could name."""
    return [
        path
        for key, value in record.items()
        for path in ([f"{key}.{inner}" for inner in paths_in(value)] if isinstance(value, dict) else [])
        or [key]
    ]


def members(value: Any) -> dict | None:
    """What lies one level below a value, or None where the value is itself a field.

    A list of numbers is a vector, with a field for each position. A list of objects gives, for each key,
    the list of its values other than numbers, whose position means nothing there.
    """
    if isinstance(value, dict):
        return value
    if not isinstance(value, list) or not value:
        return None
    if all(type(item) in (int, float) for item in value):
        return {str(position): item for position, item in enumerate(value)}
    if not holds_objects(value):
        return None
    gathered: dict[str, list] = {}
    for item in value:
        for key, inner in item.items():
            values = inner if isinstance(inner, list) else [inner]
            gathered.setdefault(key, []).extend(v for v in values if isinstance(v, str | dict))
    return gathered


def lineage(path: str) -> list[str]:
    """The path, then each path that contains it: a.b.c, a.b, a."""
    paths = [path]
    while "." in path:
        path = path.rpartition(".")[0]
        paths.append(path)
    return paths


def folded(path: str) -> str:
    """One spelling for `Unit Price`, `unit_price` and `unitPrice`."""
    return _NOT_PART_OF_A_NAME.sub("", path).casefold() or path


def listing(paths: Iterable[str], most: int = 20) -> str:
    """Names for a line of a log or an error: quoted, escaped, and cut short."""
    names = list(paths)
    shown = ", ".join(repr(name if len(name) <= 60 else name[:57] + "...") for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
