"""The most recently labelled messages, and the label that stands for each.

Entries fill a ring, oldest first. An open-addressing index, at most half full, finds one by its key, which
is already a hash. Nothing here holds message text.
"""

from typing import Any

import cython
import numpy as np

CAPACITY = 1_000_000
# An entry's columns. Of a message's labels, the highest (RANK, ORIGIN, OFFSET) stands.
KEY = cython.declare(cython.Py_ssize_t, 0)
RANK = cython.declare(cython.Py_ssize_t, 1)
ORIGIN = cython.declare(cython.Py_ssize_t, 2)
OFFSET = cython.declare(cython.Py_ssize_t, 3)
LABEL = cython.declare(cython.Py_ssize_t, 4)
LEARNED_AT = cython.declare(cython.Py_ssize_t, 5)
COLUMNS = 6


class Ledger:
    """`find` gives an entry's row, or -1. A row is good until the next `add`. The label None is forgotten."""

    def __init__(self, entries: bytes = b"", labels: list | None = None, capacity: int = CAPACITY) -> None:
        self._capacity, self._size, self._oldest = capacity, 0, 0
        self._set_labels(list(labels or ()))
        rows = np.frombuffer(entries, "<i8").reshape(COLUMNS, -1).T[-capacity:]
        if len(rows) and not 0 <= rows[:, LABEL].min() <= rows[:, LABEL].max() < len(self.labels):
            raise ValueError("a ledger entry has no label")
        self._hold(rows)

    def __len__(self) -> int:
        return self._size

    def to_bytes(self) -> bytes:
        """Column by column, which compresses well, and oldest first."""
        columns = np.asarray(self._entries)[: self._size].T
        return np.roll(columns, -self._oldest, axis=1).astype("<i8", copy=False).tobytes()

    def find(self, key: cython.longlong) -> cython.Py_ssize_t:
        return self._index[self._slot_of(key)]

    def label(self, row: cython.Py_ssize_t) -> str | None:
        return self.labels[self._entries[row, LABEL]]

    def learned_at(self, row: cython.Py_ssize_t) -> int:
        return self._entries[row, LEARNED_AT]

    def rank(self, row: cython.Py_ssize_t) -> tuple:
        return self._entries[row, RANK], self._entries[row, ORIGIN], self._entries[row, OFFSET]

    def set_rank(
        self,
        row: cython.Py_ssize_t,
        rank: cython.longlong,
        origin: cython.longlong,
        offset: cython.longlong,
    ) -> cython.int:
        self._entries[row, RANK], self._entries[row, ORIGIN] = rank, origin
        self._entries[row, OFFSET] = offset
        return 0

    def set_label(self, row: cython.Py_ssize_t, label: object, learned_at: cython.longlong) -> cython.int:
        number = self._numbers.get(label)
        if number is None:
            number = self._numbers[label] = len(self.labels)
            self.labels.append(label)
        self._entries[row, LABEL], self._entries[row, LEARNED_AT] = number, learned_at
        return 0

    def add(
        self,
        key: cython.longlong,
        rank: cython.longlong,
        origin: cython.longlong,
        offset: cython.longlong,
        label: object,
        learned_at: cython.longlong,
    ) -> cython.int:
        """Enters a key that `find` did not find, in place of the oldest if the ledger is full."""
        row: cython.Py_ssize_t = self._size
        if self._size == self._capacity:
            row, self._oldest = self._oldest, (self._oldest + 1) % self._capacity
            self._vacate(self._slot_of(self._entries[row, KEY]))
        else:
            if self._size == self._entries.shape[0]:
                self._hold(np.asarray(self._entries))
            self._size += 1
        self._entries[row, KEY] = key
        self._index[self._slot_of(key)] = row
        self.set_rank(row, rank, origin, offset)
        return self.set_label(row, label, learned_at)

    def absorb(self, other: Ledger, clock: int) -> int:
        """Enters another's messages, as if learned after `clock` lessons. Returns how many were here already."""
        shared: cython.Py_ssize_t = 0
        for place in range(other._size):
            row = (other._oldest + place) % other._size
            if self.find(other._entries[row, KEY]) >= 0:
                shared += 1
            else:
                rank, origin, offset = other.rank(row)
                self.add(
                    other._entries[row, KEY],
                    rank,
                    origin,
                    offset,
                    other.label(row),
                    clock + other.learned_at(row),
                )
        return shared

    def rename(self, renames: dict) -> None:
        self._set_labels([renames.get(label, label) for label in self.labels])

    def _set_labels(self, labels: list) -> None:
        self.labels, self._numbers = labels, {label: number for number, label in enumerate(labels)}

    def _hold(self, rows: np.ndarray) -> None:
        """Takes rows, oldest first, with room for as many again."""
        room = min(self._capacity, max(256, 2 * len(rows)))
        entries = np.zeros((room, COLUMNS), np.int64)
        entries[: len(rows)] = rows
        self._entries, self._size, self._oldest = entries, len(rows), 0
        self._index: Any = np.full(1 << (2 * room).bit_length(), -1, np.intc)
        row: cython.Py_ssize_t
        for row in range(self._size):
            self._index[self._slot_of(self._entries[row, KEY])] = row

    def _slot_of(self, key: cython.longlong) -> cython.Py_ssize_t:
        """The slot that holds a key, or else the empty one where it would go."""
        mask: cython.Py_ssize_t = self._index.shape[0] - 1
        slot: cython.Py_ssize_t = key & mask
        while self._index[slot] >= 0 and self._entries[self._index[slot], KEY] != key:
            slot = (slot + 1) & mask
        return slot

    def _vacate(self, gap: cython.Py_ssize_t) -> cython.int:
        """Empties a slot, moving back each later entry that the gap would hide."""
        mask: cython.Py_ssize_t = self._index.shape[0] - 1
        slot: cython.Py_ssize_t = (gap + 1) & mask
        while self._index[slot] >= 0:
            home: cython.Py_ssize_t = self._entries[self._index[slot], KEY] & mask
            if (slot - home) & mask >= (slot - gap) & mask:
                self._index[gap], gap = self._index[slot], slot
            slot = (slot + 1) & mask
        self._index[gap] = -1
        return 0
