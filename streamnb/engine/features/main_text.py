"""Which of a record's texts stands for bare text, if any. The answer does not depend on the order of its keys."""

import functools
from typing import Any

import cython

from streamnb.limits import MAX_FIELDS, MAX_NESTING

# What a message's own text is called, the likeliest first. They are part of the model file format.
MAIN_NAMES = ("text", "body", "message", "content")
SHORT_MESSAGE_NAMES = ("msg", "sms", "tweet", "post")
_OTHER_NAMES = ("review", "description", "abstract", "question", "query", "utterance", "sentence", "comment")
_DOMINANCE = cython.declare(cython.Py_ssize_t, 3)


def main_text(record: dict, roles: dict) -> Any:
    """The path of its only text; or else of one that is named as a message; or else of prose that stands out.

    Where texts are of a kind, as `origin` and `destination` are, none is the main one, and each keeps its own
    words. Beside a text that has a role in `roles`, one that has none, such as an id, is not considered.
    """
    if len(record) == 1:
        for name, value in record.items():
            if type(value) is str:
                return None if roles.get(name) == "category" else name
    declared: dict = {}
    others: dict = {}
    _gather(record, None, roles, declared, others, 1)
    texts = declared or others
    if len(texts) < 2:
        return next(iter(texts), None)
    named = _best_named(texts)
    return _dominant(texts) if named is None else named


@functools.lru_cache(MAX_FIELDS)
def place_of(path: Any) -> int | None:
    """How plainly the name says that it holds the message: 0 for `text`, more for `email.body`, None for `city`."""
    name = str(path).lower()
    for place, usual in enumerate(MAIN_NAMES + SHORT_MESSAGE_NAMES + _OTHER_NAMES):
        if name.endswith(usual):
            return place if name == usual else 50 + place
    return None


def is_prose(text: Any) -> cython.bint:
    """Whether it is of three words or more, in any script."""
    return isinstance(text, str) and (text.count(" ") >= 2 or (len(text) >= 8 and not text.isascii()))


@cython.cfunc
def _gather(
    record: dict, prefix: Any, roles: dict, declared: dict, others: dict, depth: cython.int
) -> cython.int:
    for name, value in record.items():
        if type(value) is float:
            continue
        path = name if prefix is None else f"{prefix}.{name}"
        if isinstance(value, (list, tuple)):
            value = " ".join(filter(_is_text, value))
        if isinstance(value, str):
            if value and (role := roles.get(path)) != "category":
                (others if role is None else declared)[path] = value
        elif isinstance(value, dict) and depth < MAX_NESTING:
            _gather(dict(value), path, roles, declared, others, depth + 1)
    return 0


def _is_text(item: Any) -> bool:
    return isinstance(item, str)


@cython.cfunc
def _best_named(texts: dict) -> Any:
    """Prose comes first, so that `"message": "delivered"` does not displace an `sms`."""
    chosen = None
    best: cython.int = 1000
    for path, text in texts.items():
        place = place_of(path)
        if place is not None:
            rank: cython.int = place + (0 if is_prose(text) else 100)
            if rank < best or (rank == best and str(path) < str(chosen)):
                best, chosen = rank, path
    return chosen


@cython.cfunc
def _dominant(texts: dict) -> Any:
    """The only prose, or prose that is much longer than any other."""
    chosen = None
    longest: cython.Py_ssize_t = 0
    second: cython.Py_ssize_t = 0
    for path, text in texts.items():
        length: cython.Py_ssize_t = len(text) if is_prose(text) else 0
        second = max(second, min(longest, length))
        if length > longest:
            longest, chosen = length, path
    return chosen if longest >= _DOMINANCE * second else None
