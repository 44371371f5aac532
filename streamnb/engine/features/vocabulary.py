"""Features by key. Rows are numbered in order of arrival, and the tables are indexed by them."""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.hashing import EMPTY_KEY, extend_key
from cython.cimports.streamnb.engine.memory import prefetch

from streamnb.engine.arrays import Array, State, array_of, bytes_in, checked, grown, struct_type, zeroed
from streamnb.engine.features.bag import SALT
from streamnb.engine.features.names import any_starts_with, name_of

SLOT = struct_type(("key", "u8"), ("row_plus_one", "i8"))
CACHED_SLOTS = cython.declare(cython.int, 1 << 15)


class Vocabulary:
    """An open-addressed table from 64-bit key to row, at most half full, and each row's spelling in UTF-8.

    A row keeps its number for the vocabulary's life: renumbering makes a new vocabulary.
    """

    def __init__(self) -> None:
        self.salt = SALT
        self.rows = self.size = 0
        self.keys = np.zeros(16, np.uint64)
        self.flags = np.zeros(16, np.uint8)
        self.spelling_starts = np.zeros(17, np.int64)
        self.spellings = np.zeros(1024, np.uint8)
        self.pinned: Bag = None
        self.index_rows(16)

    def slot_of(self, key: cython.ulonglong) -> cython.Py_ssize_t:
        """The slot that holds the key, or the empty one where it belongs."""
        slot: cython.Py_ssize_t = (key * self.salt) >> self.shift
        while self.slots[slot].key != key and self.slots[slot].row_plus_one:
            slot = (slot + 1) & (self.slots.shape[0] - 1)
        return slot

    def find(self, key: cython.ulonglong) -> cython.int:
        return self.slots[self.slot_of(key)].row_plus_one - 1

    def look_up(self, bag: Bag) -> cython.int:
        """Sets the row of each entry."""
        self.fetch(bag, 0, bag.size)
        for index in range(bag.size):
            bag.entries[index].row = self.find(bag.entries[index].key)
        return 0

    def fetch(self, bag: Bag, first: cython.int, last: cython.int) -> cython.int:
        """Asks for these entries' slots, so that the processor waits for all its cache misses at once."""
        for index in range(first, last if self.slots.shape[0] > CACHED_SLOTS else first):
            prefetch(cython.address(self.slots[(bag.entries[index].key * self.salt) >> self.shift]))
        return 0

    def fetch_keys(
        self, keys: cython.ulonglong[::1], first: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.int:
        """As `fetch`, for the next 32 keys."""
        for index in range(first, min(first + 32, end)):
            prefetch(cython.address(self.slots[(keys[index] * self.salt) >> self.shift]))
        return 0

    def admit(self, bag: Bag) -> cython.int:
        """After `reserve_for`, gives a new row to each entry that has none, unless its value is missing."""
        for index in range(bag.size):
            if bag.size > CACHED_SLOTS and index % 64 == 0:
                self.fetch(bag, index, min(index + 64, bag.size))
            entry = cython.address(bag.entries[index])
            if entry.row < 0 and entry.value == entry.value:
                end = self.spell(bag, entry.prefix, entry.prefix_end, self.spelling_starts[self.rows])
                entry.row = self.append(entry.key, self.spell(bag, entry.start, entry.end, end))
        return 0

    def reserve(self, rows: cython.Py_ssize_t, spelling_bytes: cython.Py_ssize_t) -> cython.int:
        rows += self.rows
        if rows > self.keys.shape[0]:
            keys = grown(self.keys, rows)
            self.keys, self.flags, self.spelling_starts = (
                keys,
                grown(self.flags, len(keys)),
                grown(self.spelling_starts, len(keys) + 1),
            )
        if 2 * rows > self.slots.shape[0]:
            self.index_rows(rows)
        if self.spelling_starts[self.rows] + spelling_bytes > self.spellings.shape[0]:
            self.spellings = grown(self.spellings, self.spelling_starts[self.rows] + spelling_bytes)
        return 0

    def reserve_for(self, bag: Bag) -> cython.Py_ssize_t:
        """After `look_up`, makes room for the bag's new entries. Returns the most rows that it will then have."""
        rows: cython.Py_ssize_t = bag.size
        spelling_bytes: cython.Py_ssize_t = LONGEST_SPELLING * rows
        if (
            self.rows + rows > min(self.keys.shape[0], self.slots.shape[0] // 2)
            or self.spelling_starts[self.rows] + spelling_bytes > self.spellings.shape[0]
        ):  # only then is it worth counting
            rows, spelling_bytes = 0, LONGEST_SPELLING
            for index in range(bag.size):
                entry = cython.address(bag.entries[index])
                if entry.row < 0:
                    characters: cython.Py_ssize_t = entry.prefix_end - entry.prefix + entry.end - entry.start
                    rows += 1
                    spelling_bytes += min(4 * characters, LONGEST_SPELLING)
            self.reserve(rows, spelling_bytes)
        return self.rows + rows

    def append(self, key: cython.ulonglong, spelling_end: cython.longlong) -> cython.int:
        row = self.rows
        slot = cython.address(self.slots[self.slot_of(key)])
        slot.key, slot.row_plus_one = key, row + 1
        self.keys[row] = key
        self.flags[row] = 0
        self.spelling_starts[row + 1] = spelling_end
        self.rows = self.rows + 1
        self.size = self.size + 1
        return row

    def spell(
        self, bag: Bag, start: cython.int, end: cython.int, place: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Writes characters of the bag as the next row's spelling, cut to the longest that is kept."""
        last_place = self.spelling_starts[self.rows] + LONGEST_SPELLING - 4
        while start < end and place <= last_place:
            code = bag.characters[start]
            following: cython.int = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
            self.spellings[place] = (0xFF80 >> following) | (code >> 6 * following) if following else code
            while following:
                following -= 1
                place += 1
                self.spellings[place] = 0x80 | (code >> 6 * following) & 0x3F
            place += 1
            start += 1
        return place

    def pin(self, bag: Bag) -> cython.int:
        """After `admit`."""
        for index in range(bag.size):
            self.flags[bag.entries[index].row] = PINNED
        self.pinned = bag
        return 0

    def remove(self, row: cython.int) -> cython.int:
        """Unless it is pinned, the row is never found again. `only` frees its memory."""
        if self.flags[row]:
            return 0
        self.flags[row] = REMOVED
        self.size = self.size - 1
        # The slots that follow are placed afresh, so that no probe stops at the gap.
        slot = self.slot_of(self.keys[row])
        self.slots[slot] = Slot(0, 0)
        while True:
            slot = (slot + 1) & (self.slots.shape[0] - 1)
            moved = self.slots[slot]
            if not moved.row_plus_one:
                return 0
            self.slots[slot] = Slot(0, 0)
            self.slots[self.slot_of(moved.key)] = moved

    def index_rows(self, expected: cython.Py_ssize_t) -> cython.int:
        bits: cython.int = 4
        while cython.cast(cython.Py_ssize_t, 1) << bits < 2 * expected:
            bits += 1
        self.slots = np.zeros(cython.cast(cython.Py_ssize_t, 1) << bits, SLOT)
        self.shift = 64 - bits
        for row in range(self.rows):
            if row % 32 == 0:
                self.fetch_keys(self.keys, row, self.rows)
            if not self.flags[row] & REMOVED:
                slot = cython.address(self.slots[self.slot_of(self.keys[row])])
                slot.key, slot.row_plus_one = self.keys[row], row + 1
        return 0

    def spelling(self, row: cython.int) -> str:
        start, end = self.spelling_starts[row], self.spelling_starts[row + 1]
        return bytes(array_of(self.spellings)[start:end]).decode("utf-8", "surrogatepass")

    def names(self, rows: Any) -> list[Any]:
        return list(map(name_of, map(self.spelling, rows)))

    def live_rows(self) -> Array:
        return np.flatnonzero(array_of(self.flags)[: self.rows] != REMOVED).astype(np.intc)

    def is_mostly_removed(self) -> cython.bint:
        """Whether renumbering would now be amortised."""
        return self.rows > 2 * self.size + 1000

    def commonest_rows(self, totals: Array, limit: int) -> Array:
        """The rows to keep once there are more than `limit`: four fifths of it, so that eviction is amortised.

        The newest tenth stays whatever its totals, or new words would never have time to become common.
        """
        live = self.live_rows()
        ranks = totals[live]
        ranks[len(live) - limit // 10 :] = np.inf
        dropped = len(live) - (limit - limit // 5)
        threshold = np.partition(ranks, dropped)[dropped]
        kept = ranks >= threshold
        kept[np.flatnonzero(ranks == threshold)[: dropped - np.count_nonzero(~kept)]] = False
        return live[kept]

    def has_prefix(self, prefix: str) -> bool:
        starts = array_of(self.spelling_starts)[: self.rows + 1]
        return any_starts_with(
            array_of(self.spellings), starts, prefix, array_of(self.flags)[: self.rows] != REMOVED
        )

    def spells(self, marker: str) -> bool:
        """Whether any spelling holds it."""
        used = array_of(self.spellings)[: self.spelling_starts[self.rows]]
        return marker.encode("utf-8", "surrogatepass") in used.tobytes()

    def only(self, kept: cython.const[cython.int][::1]) -> Vocabulary:
        """A vocabulary of these live rows, which ascend, numbered from zero. If they are all, it is this one."""
        if kept.shape[0] == self.rows:
            return self
        other = Vocabulary()
        other.keys, other.flags = zeroed(self.keys), zeroed(self.flags)
        other.spellings, other.spelling_starts = zeroed(self.spellings), zeroed(self.spelling_starts)
        end: cython.longlong = 0
        for new in range(kept.shape[0]):
            old = kept[new]
            other.keys[new], other.flags[new] = self.keys[old], self.flags[old]
            for place in range(self.spelling_starts[old], self.spelling_starts[old + 1]):
                other.spellings[end] = self.spellings[place]
                end += 1
            other.spelling_starts[new + 1] = end
        other.rows = other.size = kept.shape[0]
        other.index_rows(max(self.size, 16))
        return other

    def export(self) -> State:
        """The state of a vocabulary that has no removed rows."""
        starts = array_of(self.spelling_starts)[: self.rows + 1]
        keys = array_of(self.keys)[: self.rows]
        own_key = keys != keys_of(self.spellings, starts)
        return {
            "size": self.rows,
            "flags": array_of(self.flags)[: self.rows] | own_key * np.uint8(OWN_KEY),
            "keys": keys[own_key],
            "lengths": np.diff(starts).astype(np.uint8),
            "spellings": array_of(self.spellings)[: starts[self.rows]].copy(),
        }

    def absorb(self, state: State) -> Array:
        """Adds the features of a state, and returns the row that each has here."""
        shape = (state["size"],)
        all_flags = checked(state, "flags", np.uint8, shape)
        all_starts = np.zeros(len(all_flags) + 1, np.int64)
        np.cumsum(checked(state, "lengths", np.uint8, shape), dtype=np.int64, out=all_starts[1:])
        starts: cython.const[cython.longlong][::1] = all_starts
        flags: cython.const[cython.uchar][::1] = all_flags
        spellings: cython.const[cython.uchar][::1]
        spellings = checked(state, "spellings", np.uint8, (starts[flags.shape[0]],))
        own_key = all_flags & OWN_KEY != 0
        all_keys = keys_of(spellings, starts)
        all_keys[own_key] = checked(state, "keys", np.uint64, (int(own_key.sum()),))

        keys: cython.ulonglong[::1] = all_keys
        rows: cython.int[::1] = np.empty(shape, np.intc)
        self.reserve(keys.shape[0], spellings.shape[0])
        for index in range(keys.shape[0]):
            if index % 32 == 0:
                self.fetch_keys(keys, index, keys.shape[0])
            row = self.find(keys[index])
            if row < 0:
                end = self.spelling_starts[self.rows]
                for place in range(starts[index], starts[index + 1]):
                    self.spellings[end] = spellings[place]
                    end += 1
                row = self.append(keys[index], end)
            self.flags[row] |= flags[index] & PINNED
            rows[index] = row
        return array_of(rows)

    @property
    def nbytes(self) -> int:
        return bytes_in(self.slots, self.keys, self.flags, self.spellings, self.spelling_starts)


def keys_of(spellings: cython.const[cython.uchar][::1], starts: cython.const[cython.longlong][::1]) -> Array:
    """The key of each UTF-8 spelling, so that a file need not hold it."""
    keys: cython.ulonglong[::1] = np.empty(starts.shape[0] - 1, np.uint64)
    for row in range(keys.shape[0]):
        key: cython.ulonglong = EMPTY_KEY
        place, end = starts[row], starts[row + 1]
        while place < end:
            code: cython.uint = spellings[place]
            place += 1
            if code >= 0x80:
                code &= 0x1F if code < 0xF0 else 0x07
                while place < end and spellings[place] & 0xC0 == 0x80:
                    code = code << 6 | spellings[place] & 0x3F
                    place += 1
            key = extend_key(key, code)
        keys[row] = key
    return array_of(keys)
