"""Which of a record's texts stands for bare text. The answer does not depend on the order of its keys."""

from typing import Any

import cython

from streamnb.limits import MAX_NESTING

MAIN_NAMES = ("text", "body", "message", "content")
# A claim is a sum of these and the text's length, which is below them all.
_BY_NAME = cython.declare(
    dict, {name: (len(MAIN_NAMES) - place) << 41 for place, name in enumerate(MAIN_NAMES)}
)
_DECLARED = cython.declare(cython.longlong, 1 << 40)


def main_text(record: dict, roles: dict) -> Any:
    """The path of the text with one of MAIN_NAMES, or else of the longest; None if there is no text.

    One that has a role in `roles` comes before a longer one that has none, such as an id.
    """
    if len(record) == 1:
        for name, value in record.items():
            if type(value) is str and name not in roles:
                return name
            if type(value) is str:
                return None if roles[name] == "category" else name
    return _strongest(record, roles, None, 1)[1]


@cython.cfunc
def _strongest(record: dict, roles: dict, prefix: Any, depth: cython.int) -> tuple:
    best: cython.longlong = 0
    claim: cython.longlong
    chosen = None
    for name, value in record.items():
        if type(value) is float:
            continue
        path = name if prefix is None else f"{prefix}.{name}"
        if isinstance(value, dict):
            claim, path = (
                _strongest(dict(value), roles, path, depth + 1) if depth < MAX_NESTING else (0, None)
            )
        else:
            claim = _claim(path, _length(value), roles)
        if claim > best or (claim == best > 0 and str(path) < str(chosen)):
            best, chosen = claim, path
    return best, chosen


@cython.cfunc
def _claim(path: Any, length: cython.longlong, roles: dict) -> cython.longlong:
    if not length or (role := roles.get(path)) == "category":
        return 0
    by_name: cython.longlong = _BY_NAME.get(path.lower(), 0) if isinstance(path, str) else 0
    return by_name + (0 if role is None else _DECLARED) + length


@cython.cfunc
def _length(value: Any) -> cython.longlong:
    if isinstance(value, (list, tuple)):
        length: cython.longlong = 0
        for item in value:
            length += len(item) if isinstance(item, str) else 0
        return length
    return len(value) if isinstance(value, str) else 0
