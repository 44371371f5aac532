"""One message's distinct features. A kernel refills the same bag for each message, and allocates nothing."""

import os
from itertools import repeat
from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.unicode import PyUnicode_FromKindAndData
from cython.cimports.streamnb.engine.features.hashing import EMPTY_KEY, extend_key

from streamnb.engine.arrays import grown, struct_type
from streamnb.engine.features import names

ENTRY = struct_type(
    ("key", "u8"),
    ("value", "f8"),
    *zip(("row", "group", "prefix", "prefix_end", "start", "end"), repeat("i4")),
)
# Slots are placed by a secret multiplier, so that no text can be written to crowd them.
SALT = int.from_bytes(os.urandom(8)) | 1
FIRST_ROOM_BITS = cython.declare(cython.const[cython.int], 9)
SLOTS_PER_ENTRY = cython.declare(cython.const[cython.int], 8)
MOST_KEPT = cython.declare(cython.int, 1 << 20)


class Bag:
    """Entries in order of first appearance, and the characters that spell them.

    A slot holds `first_stamp` plus an entry's index. Raising `first_stamp` empties every slot at once.
    """

    def __init__(self) -> None:
        self.salt = SALT
        self.familiar = np.full(256, -1, [("code", np.intp), ("key", np.uint64)])
        self.allocate()
        self.clear()

    def allocate(self) -> cython.int:
        self.entries, self.slots, self.characters = (
            np.zeros(1 << FIRST_ROOM_BITS, ENTRY),
            np.zeros(SLOTS_PER_ENTRY << FIRST_ROOM_BITS, np.uint32),
            np.zeros(1024, np.uint32),
        )
        self.first_stamp, self.size = 1, 0
        return 0

    def clear(self) -> cython.int:
        if max(self.characters.shape[0], self.entries.shape[0]) > MOST_KEPT or self.first_stamp >> 31:
            self.allocate()
        self.first_stamp += self.size
        self.size = self.written = self.group = 0
        self.room = 1 << FIRST_ROOM_BITS
        self.shift = 64 - FIRST_ROOM_BITS - 3
        return self.close_field()

    def truncate(self, size: cython.int) -> cython.int:
        """Keeps the first entries. The bag must be cleared before anything more is added."""
        self.first_stamp += self.size - size
        self.size = size
        return 0

    def reserve_characters(self, count: cython.Py_ssize_t) -> cython.int:
        if self.written + count > self.characters.shape[0]:
            self.characters = grown(self.characters, self.written + count)
        return 0

    def write(self, text: str, key: cython.ulonglong) -> cython.ulonglong:
        """Appends the text to the characters, and returns `key` extended by it."""
        self.reserve_characters(len(text))
        end = self.written
        character: cython.Py_UCS4
        for character in text:
            self.characters[end] = ord(character)
            key = extend_key(key, ord(character))
            end += 1
        self.written = end
        return key

    def write_integer(self, number: cython.longlong, key: cython.ulonglong) -> cython.ulonglong:
        """As `write(str(number), key)`, for a number that is not negative."""
        self.reserve_characters(20)
        start = self.written
        rest = number
        self.written += 1
        while rest := rest // 10:
            self.written += 1
        for place in range(self.written - 1, start - 1, -1):
            self.characters[place] = ord("0") + number % 10
            number //= 10
        return self.key_of(start, self.written, key)

    def write_name(self, name: Any) -> cython.ulonglong:
        if type(name) is str:
            return self.write_familiar(name)
        if type(name) is int and 0 <= name < 1 << 30:
            return self.write_integer(name, self.write(names.NOT_A_STRING, EMPTY_KEY))
        return self.write(names.spelling_of(name), EMPTY_KEY)

    def write_familiar(self, name: str) -> cython.ulonglong:
        """As `write`. A stream repeats its names, and a dict has already hashed them, so their keys are kept."""
        code: cython.Py_hash_t = hash(name) + len(name)
        known = cython.address(self.familiar[code & 255])
        if known.code != code:
            known.code, known.key = code, self.write(name, EMPTY_KEY)
            return known.key
        self.reserve_characters(len(name))
        end: cython.Py_ssize_t = self.written
        character: cython.Py_UCS4
        for character in name:
            self.characters[end] = ord(character)
            end += 1
        self.written = end
        return known.key

    def key_of(self, start: cython.int, end: cython.int, key: cython.ulonglong) -> cython.ulonglong:
        for place in range(start, end):
            key = extend_key(key, self.characters[place])
        return key

    def open_field(self, name: Any, separator: str) -> cython.int:
        """Until the field is closed, new entries are spelled with its name first. Keys extend `prefix_key`."""
        self.prefix = self.written
        self.prefix_key = self.write(separator, self.write_name(name))
        self.prefix_end = self.written
        return 0

    def close_field(self) -> cython.int:
        self.prefix = self.prefix_end = 0
        self.prefix_key = EMPTY_KEY
        return 0

    def add(self, key: cython.ulonglong, value: float, start: cython.int, end: cython.int) -> cython.int:
        """Adds `value` to the entry with this key, making it if need be, and returns its index."""
        if self.size == self.room:
            self.reserve(3 * self.size)
        # Whether a word is new is unpredictable, so nothing branches on it: a new entry is always drafted.
        size: cython.uint = self.size
        self.entries[size] = Entry(key, 0.0, -1, self.group, self.prefix, self.prefix_end, start, end)
        slot: cython.Py_ssize_t = (key * self.salt) >> self.shift
        index: cython.uint = min(self.slots[slot] - self.first_stamp, size)
        while self.entries[index].key != key:
            slot = (slot + 1) & (SLOTS_PER_ENTRY * self.room - 1)
            index = min(self.slots[slot] - self.first_stamp, size)
        self.slots[slot] = self.first_stamp + index
        self.entries[index].value += value
        self.size = size + (index == size)
        return index

    def add_name(self, name: Any, value: float) -> cython.int:
        start = self.written
        key = self.write_name(name)
        return self.add(key, value, start, self.written)

    def list_names(self, distinct: Any) -> None:
        """Fills a new bag that will not be added to, and so needs no slots."""
        self.entries = np.empty(len(distinct) + 1, ENTRY)
        self.reserve_characters(8 * len(distinct))
        for name in distinct:
            start = self.written
            self.entries[self.size] = Entry(self.write_name(name), 1.0, -1, 0, 0, 0, start, 0)
            self.entries[self.size].end = self.written
            self.size += 1

    def add_copy(self, source: Bag, index: cython.int, value: float) -> cython.int:
        entry = cython.address(source.entries[index])
        self.reserve_characters(entry.prefix_end - entry.prefix + entry.end - entry.start)
        start = end = self.written
        for place in range(entry.prefix, entry.prefix_end):
            self.characters[end] = source.characters[place]
            end += 1
        for place in range(entry.start, entry.end):
            self.characters[end] = source.characters[place]
            end += 1
        self.written = end
        self.group = entry.group
        return self.add(entry.key, value, start, end)

    def reserve(self, count: cython.Py_ssize_t) -> cython.int:
        """Makes room for this many more entries. If that fails, the bag must be cleared."""
        if self.size + count <= self.room:
            return 0
        while self.size + count > self.room:
            self.room *= 2
            self.shift -= 1
        if self.room > self.entries.shape[0]:
            entries = grown(self.entries, self.room)
            self.entries, self.slots = entries, np.zeros(SLOTS_PER_ENTRY * len(entries), np.uint32)
        self.first_stamp += self.size
        for index in range(self.size):
            slot: cython.Py_ssize_t = (self.entries[index].key * self.salt) >> self.shift
            while self.slots[slot] >= self.first_stamp:
                slot = (slot + 1) & (SLOTS_PER_ENTRY * self.room - 1)
            self.slots[slot] = self.first_stamp + index
        return 0

    def spelling(self, index: cython.int) -> str:
        entry = self.entries[index]
        own = self.text(entry.start, entry.end)
        return self.text(entry.prefix, entry.prefix_end) + own if entry.prefix_end else own

    def text(self, start: cython.int, end: cython.int) -> str:
        if start == end:
            return ""
        return PyUnicode_FromKindAndData(4, cython.address(self.characters[start]), end - start)
