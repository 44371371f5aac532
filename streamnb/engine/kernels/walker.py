"""Walks a message, flattening it, and hands each value to the `take_` method for its type."""

import functools
import numbers
from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.main_text import main_text
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary

from streamnb.engine.arrays import is_masked
from streamnb.engine.features.names import CATEGORY_OF_FIELD, MAIN_TEXT, WORD_OF_FIELD, quoted
from streamnb.errors import BadMessage, BadMessageType
from streamnb.limits import MAX_MESSAGE_BYTES, MAX_NESTING, MAX_NUMBER

MESSAGE_BYTES = cython.declare(cython.Py_ssize_t, MAX_MESSAGE_BYTES)
TOO_LARGE = (
    f"a message is over {MAX_MESSAGE_BYTES >> 20} MiB: it is probably a whole file, or has an attachment"
)


@functools.lru_cache(1024)
def spell_number(value: Any) -> str:
    return repr(int(value) if value == int(value) else value) if abs(value) <= MAX_NUMBER else ""


class Walker:
    """Walking fills the bag and changes nothing else, so a message can be refused at any point."""

    def __init__(self) -> None:
        self.bag = Bag()
        self.vocabulary = Vocabulary()
        self.fields: dict[str, str] = {}
        self.bare_field: str | None = None  # its words are counted as a bare text's are
        self.has_categories = self.only_categories = False

    def add_field(self, path: Any, role: Any) -> cython.int:
        is_bare: cython.bint = (
            role == "text"
            and self.bare_field is None
            and "text" not in self.fields.values()
            and not self.vocabulary.has_prefix(path + WORD_OF_FIELD)
        )
        self.fields[path] = role  # the last step that can fail
        if is_bare:
            self.bare_field = path
        self.has_categories |= role == "category"
        return 0

    def use_main_texts(self) -> None:
        """Words that were counted under a field must be found there again, so such a model is left as it is."""
        if (
            self.bare_field is None
            and "text" not in self.fields.values()
            and not self.vocabulary.spells(WORD_OF_FIELD)
        ):
            self.bare_field = MAIN_TEXT

    def copy_fields(self, fields: dict[str, str], bare_field: str | None) -> None:
        self.bare_field = MAIN_TEXT if bare_field == MAIN_TEXT else self.bare_field or bare_field
        self.fields.update(
            {path: role for path, role in fields.items() if role != "any" or path not in self.fields}
        )
        self.has_categories = "category" in self.fields.values()

    def empty_bag(self) -> cython.int:
        return self.bag.clear()

    def walk(self, x: Any, learning: cython.bint) -> cython.int:
        self.empty_bag()
        self.learning = learning
        self.reusable = not learning  # whether learning this message would fill the bag just so
        self.allowance = MESSAGE_BYTES
        if type(x) is dict:
            return self.walk_message(x)
        if isinstance(x, str):
            text = x if type(x) is str else str.__str__(x)
            self.charge(text)
            return self.take_text(None, text)
        if hasattr(x, "items"):
            return self.walk_message(dict(x.items()))
        raise BadMessageType(f"a message must be a dict or a text, not {type(x).__name__}")

    def walk_message(self, record: dict[Any, Any]) -> cython.int:
        self.bare_text = main_text(record, self.fields) if self.bare_field == MAIN_TEXT else self.bare_field
        return self.walk_record(record, None, 1)

    def walk_record(self, record: dict[Any, Any], path: str | None, depth: cython.int) -> cython.int:
        for name, value in record.items():
            if path is not None:
                name = f"{path}.{name}"
            if type(name) is str:
                self.charge(name)
            self.take(name, value, depth)
        return 0

    def charge(self, text: str) -> cython.int:
        """Counts the text toward the message's size. Only a long one is worth encoding to count its bytes."""
        size = len(text)
        if 1 << 16 < size <= self.allowance and not text.isascii():
            size = len(text.encode("utf-8", "surrogatepass"))
        self.allowance -= size
        if self.allowance < 0:
            raise BadMessage(TOO_LARGE)
        return 0

    def is_category(self, name: Any) -> cython.bint:
        return self.only_categories or (self.has_categories and self.fields.get(name) == "category")

    def take(self, name: Any, value: Any, depth: cython.int) -> cython.int:
        if type(value) is float or type(value) is int:
            try:
                number: float = value
            except OverflowError:
                number = float("inf")
            if number != number:
                return self.take_missing(name)
            return (
                self.take_category(name, value) if self.is_category(name) else self.take_number(name, number)
            )
        if type(value) is str:
            self.charge(value)
            return self.take_category(name, value) if self.is_category(name) else self.take_text(name, value)
        if value is None:
            return self.take_missing(name)
        if value is True or value is False:
            return self.take_category(name, value) if self.is_category(name) else self.take_flag(name, value)
        return self.take_other(name, value, depth)

    def take_other(self, name: Any, value: Any, depth: cython.int) -> cython.int:
        self.reusable &= isinstance(value, np.number)  # anything else might be changed in place
        if isinstance(value, dict | list | tuple):
            if depth >= MAX_NESTING:
                raise BadMessage(f"a message is nested more than {MAX_NESTING} deep")
            if isinstance(value, dict):
                return self.walk_record(value if type(value) is dict else dict(value), str(name), depth + 1)
            self.allowance -= len(value)
            self.charge("")
            return self.take_list(name, value, depth + 1)
        if isinstance(value, str):
            return self.take(name, str.__str__(value), depth)
        if isinstance(value, np.bool_):
            return self.take(name, bool(value), depth)
        if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
            return self.take(name, int(value), depth)
        if isinstance(value, numbers.Number) and not isinstance(
            value, complex | np.complexfloating | np.timedelta64
        ):
            return self.take(name, cython.cast(cython.double, float(value)), depth)  # type: ignore[arg-type]
        if isinstance(value, np.ndarray):
            return self.take(name, value.tolist(), depth)  # a masked value becomes None
        if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values, without importing it
            return self.take_missing(name)
        problem = f"is a {type(value).__name__}: leave it out, or turn it into a number or a string"
        return self.refuse(name, problem, BadMessageType)

    def take_list(self, name: Any, items: Any, depth: cython.int) -> cython.int:
        for item in items:
            if item is None or (type(item) is not str and is_masked(item) and item.tolist() is None):
                continue
            if not isinstance(item, str) and not self.is_category(name):
                return self.refuse(name, "is a list, and only texts and categories may be", BadMessageType)
            self.take(name, item, depth)
        return 0

    def take_number(self, name: Any, value: float) -> cython.int:
        raise NotImplementedError

    def take_flag(self, name: Any, value: cython.bint) -> cython.int:
        return self.take_number(name, value)

    def take_text(self, name: Any, text: str) -> cython.int:
        """`name` is None for a message that is a bare text."""
        if name is None:
            raise BadMessageType("this model takes a dict of features, not a text")
        return self.refuse(name, "is a string, where this model takes a number", BadMessageType)

    def take_category(self, name: Any, value: Any) -> cython.int:
        """Adds the feature `name=value`, once, and returns its index. 3, 3.0 and "3" are one category."""
        self.bag.open_field(name, CATEGORY_OF_FIELD)
        start = self.bag.written
        if type(value) is str:
            key = self.bag.write(value, self.bag.prefix_key)
        elif value is True or value is False:
            key = self.bag.write("true" if value else "false", self.bag.prefix_key)
        else:
            number: float = value if type(value) is float or abs(value) < 1 << 30 else 0.5
            if 0 <= number < 1 << 30 and number == cython.cast(cython.int, number):
                key = self.bag.write_integer(cython.cast(cython.int, number), self.bag.prefix_key)
            elif spelling := spell_number(value):
                key = self.bag.write(spelling, self.bag.prefix_key)
            else:
                raise BadMessage(f"the feature {quoted(name)} is infinite or too large to be a category")
        index = self.bag.add(key, 1.0, start, self.bag.written)
        self.bag.entries[index].value = 1.0
        self.bag.close_field()
        return index

    def take_missing(self, name: Any) -> cython.int:
        return 0

    def open_text_field(self, name: Any) -> cython.int:
        if name is not None and name != self.bare_text:
            self.bag.open_field(name, WORD_OF_FIELD)
        return 0

    def refuse(self, name: Any, problem: str, kind: Any) -> cython.int:
        """Raises, except in predicting from a feature never learned, which is ignored whatever it holds."""
        if self.learning or name in self.fields or self.vocabulary.find(self.bag.write_name(name)) >= 0:
            raise kind(f"the feature {quoted(name)} {problem}")
        self.reusable = False
        return 0
