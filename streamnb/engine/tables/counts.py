"""How often each class has had each feature."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import log
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary
from cython.cimports.streamnb.engine.memory import prefetch
from cython.cimports.streamnb.engine.products import Products

from streamnb.engine.arrays import Array, State, array_of, bytes_in, checked, grown, struct_type, zeroed

ROW = struct_type(
    ("total", "f8"), ("start", "u4"), ("group", "i4"), ("length", "u2"), ("room", "u2"), ("dense", "i4")
)
ROUNDING = cython.declare(cython.const[cython.double], 1e-9)
MOST_MULTIPLICATIONS = cython.declare(cython.const[cython.int], 16)
CACHED_ROWS = cython.declare(cython.const[cython.int], 1 << 13)


def less(count: float, amount: float) -> float:
    """Subtracts, stopping at zero. What only rounding would leave is zero too."""
    return count - amount if count - amount > ROUNDING * amount else 0.0


def room_for(cells: cython.int, classes: cython.int) -> cython.int:
    """The room that a row of this many cells is given. Room for every class makes it dense."""
    # A dense row has some to spare, so that a common word does not move again for each new class.
    return classes + classes // 8 if 3 * cells + 1 >= classes else cells


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def with_one_more(cells: cython.int) -> cython.int:
    """The cells that a full row asks for: half as many again, so that moving is amortised."""
    return cells + 1 + (cells + 1) // 2


class CountTable:
    """A row for each row of a vocabulary, each a run of (class, count) cells in one pool.

    A row holds cells only for the classes that have had it, until a quarter have; then it turns dense. A row
    that outgrows its room moves to the pool's end. Features belong to groups, which are totalled apart.

    Only the `reserve_` methods and `absorb` allocate. Whoever adds anything has reserved room for it.
    """

    def __init__(self, groups: int = 1) -> None:
        self.rows = np.zeros(16, ROW)
        self.counts = np.zeros(64)
        self.owners = np.zeros(64, np.uint16)
        self.totals = np.zeros((1, 2))
        self.group_sizes = np.zeros(1, np.int64)
        self.size = self.cells = self.classes = self.groups = 0
        self.reserve_totals(0, groups)
        self.widen(0, groups)

    def reserve_totals(self, classes: cython.int, groups: cython.int) -> cython.int:
        if groups > self.totals.shape[0] or classes > self.totals.shape[1]:
            self.totals, self.group_sizes = (
                grown(self.totals, groups, classes),
                grown(self.group_sizes, groups),
            )
        return 0

    def reserve_rows(self, rows: cython.Py_ssize_t) -> cython.int:
        if rows > self.rows.shape[0]:
            self.rows = grown(self.rows, rows)
        return 0

    def reserve_cells(self, more: cython.Py_ssize_t) -> cython.int:
        room = self.cells + more + 1
        if room > self.counts.shape[0]:
            self.counts, self.owners = grown(self.counts, room), grown(self.owners, room)
        return 0

    def reserve_cells_for(self, bag: Bag, owner: cython.int, classes: cython.int) -> cython.int:
        """Makes room for `add_bag`, by when the table will have this many classes."""
        more: cython.Py_ssize_t = room_for(classes, classes)
        if self.cells + more * bag.size < self.counts.shape[0]:
            return 0
        more = 0
        for index in range(bag.size):
            row = bag.entries[index].row
            if row < 0:
                more += room_for(with_one_more(0), classes)
            elif self.find_cell(row, owner) < 0:
                more += room_for(with_one_more(self.rows[row].length), classes)
        return self.reserve_cells(more)

    def widen(self, classes: cython.int, groups: cython.int) -> cython.int:
        self.classes, self.groups = max(classes, self.classes), max(groups, self.groups)
        return 0

    def append_row(self, group: cython.int) -> cython.int:
        self.widen(0, group + 1)
        self.rows[self.size] = Row(0.0, 0, group, 0, 0, 0)
        self.group_sizes[group] += 1
        self.size = self.size + 1
        return 0

    def admit(self, bag: Bag) -> cython.int:
        """Follows `Vocabulary.admit`."""
        for index in range(bag.size):
            if bag.entries[index].row == self.size:
                self.append_row(bag.entries[index].group)
        return 0

    def find_cell(self, row: cython.int, owner: cython.int) -> cython.Py_ssize_t:
        start: cython.Py_ssize_t = self.rows[row].start
        if self.rows[row].dense:
            return start + owner if owner < self.rows[row].length else -1
        for cell in range(start, start + self.rows[row].length):
            if self.owners[cell] == owner:
                return cell
        return -1

    def make_cell(self, row: cython.int, owner: cython.int) -> cython.Py_ssize_t:
        header = cython.address(self.rows[row])
        if header.room <= (owner if header.dense else header.length):
            used: cython.int = 0
            for cell in range(header.start, header.start + header.length):
                used += self.counts[cell] != 0
            self.move_row(row, with_one_more(used))
        if header.dense:
            header.length = max(header.length, owner + 1)
            return header.start + owner
        self.owners[header.start + header.length] = owner
        header.length += 1
        return header.start + header.length - 1

    def move_row(self, row: cython.int, needed: cython.int) -> cython.int:
        """Gives the row new room for that many cells. The pool is all zeros past its end."""
        old = self.rows[row]
        room = room_for(needed, self.classes)
        dense: cython.bint = room >= self.classes
        start = self.cells
        self.cells = self.cells + room
        length: cython.int = 0
        for cell in range(old.start, old.start + old.length):
            if self.counts[cell] != 0:
                place: cython.int = self.owners[cell] if dense else length
                self.counts[start + place], self.owners[start + place] = self.counts[cell], self.owners[cell]
                length += 1
        if dense:
            length = self.classes
            for place in range(room):
                self.owners[start + place] = place
        self.rows[row] = Row(old.total, start, old.group, length, room, dense)
        return 0

    def cells_to_hold(self, row: cython.int, more: cython.int, classes: cython.int) -> cython.int:
        """What `move_row` must be given, for the row to take this many new cells without moving again; or 0."""
        header = cython.address(self.rows[row])
        if not more or header.room >= (classes if header.dense else header.length + more):
            return 0
        return header.length + header.length // 2 + more

    def count_of(self, row: cython.int, owner: cython.int) -> float:
        cell = self.find_cell(row, owner)
        return self.counts[cell] if cell >= 0 else 0.0

    def add(self, row: cython.int, owner: cython.int, amount: float) -> cython.int:
        cell = self.find_cell(row, owner)
        if cell < 0:
            cell = self.make_cell(row, owner)
        self.counts[cell] += amount
        self.rows[row].total += amount
        self.totals[self.rows[row].group, owner] += amount
        return 0

    def fetch(self, bag: Bag) -> cython.int:
        """Brings the bag's rows into the cache, as `Vocabulary.fetch` does their slots."""
        if self.size > CACHED_ROWS:
            for index in range(bag.size):
                prefetch(cython.address(self.rows[max(bag.entries[index].row, 0)]))
            for index in range(bag.size):
                start = self.rows[max(bag.entries[index].row, 0)].start
                prefetch(cython.address(self.counts[start]))
                prefetch(cython.address(self.owners[start]))
        return 0

    def add_bag(self, bag: Bag, owner: cython.int, amount: float) -> cython.int:
        for index in range(bag.size):
            if bag.entries[index].value > 0:
                self.add(bag.entries[index].row, owner, amount * bag.entries[index].value)
        return 0

    def holds(self, bag: Bag, owner: cython.int, amount: float) -> cython.bint:
        """Whether subtracting the bag would leave no count below zero."""
        for index in range(bag.size):
            entry = bag.entries[index]
            count = self.count_of(entry.row, owner) if entry.row >= 0 else 0.0
            if count < amount * entry.value * (1 - ROUNDING):
                return False
        return True

    def subtract(self, row: cython.int, owner: cython.int, amount: float) -> cython.int:
        cell = self.find_cell(row, owner)
        if cell >= 0:
            header = cython.address(self.rows[row])
            amount = min(amount, self.counts[cell])
            self.counts[cell] = less(self.counts[cell], amount)
            self.totals[header.group, owner] = less(self.totals[header.group, owner], amount)
            header.total = 0.0
            for cell in range(header.start, header.start + header.length):
                header.total += self.counts[cell]
        return 0

    def subtract_bag(self, bag: Bag, owner: cython.int, amount: float, vocabulary: Vocabulary) -> cython.int:
        """A feature left with no count leaves the vocabulary."""
        for index in range(bag.size):
            entry = bag.entries[index]
            if entry.row >= 0 and entry.value > 0:
                self.subtract(entry.row, owner, amount * entry.value)
                if self.rows[entry.row].total == 0 and not vocabulary.flags[entry.row]:
                    vocabulary.remove(entry.row)
                    group = self.rows[entry.row].group
                    self.group_sizes[group] -= 1
                    for other in range(0 if self.group_sizes[group] else self.classes):
                        self.totals[group, other] = 0.0  # whatever rounding has left
        return 0

    def multiply(
        self, row: cython.int, power: float, gain: float, floor: float, products: Products
    ) -> cython.int:
        """Multiplies each class's product by max(1 + gain * count, floor) ** power."""
        header = self.rows[row]
        start: cython.Py_ssize_t = header.start
        times: cython.int = cython.cast(cython.int, power) if 0 < power <= MOST_MULTIPLICATIONS else 0
        if times != power:
            for cell in range(start, start + header.length):
                if self.counts[cell] != 0:
                    products.logs[self.owners[cell]] += power * log(max(1 + gain * self.counts[cell], floor))
            return 0
        reach = 1 + gain * header.total if gain > 0 else 1 / floor
        for _ in range(times):
            if products.reach * reach < 1e300:
                products.reach *= reach
            else:
                products.allow(reach)
            if header.dense:
                for owner in range(cython.cast(cython.int, header.length)):
                    products.pending[owner] *= max(1 + gain * self.counts[start + owner], floor)
            else:
                for cell in range(start, start + header.length):
                    products.pending[self.owners[cell]] *= max(1 + gain * self.counts[cell], floor)
        return 0

    def rescale(self, factor: float) -> cython.int:
        for cell in range(self.cells):
            self.counts[cell] *= factor
        for row in range(self.size):
            self.rows[row].total *= factor
        for group in range(self.groups):
            for owner in range(self.classes):
                self.totals[group, owner] *= factor
        return 0

    def row_totals(self) -> Array:
        return array_of(self.rows)["total"][: self.size]

    def row_groups(self) -> Array:
        return array_of(self.rows)["group"][: self.size]

    def group_totals(self) -> Array:
        return array_of(self.totals)[: self.groups, : self.classes]

    def column(self, owner: cython.int) -> Array:
        """One class's count in every row."""
        counts: cython.double[::1] = np.empty(self.size)
        for row in range(self.size):
            counts[row] = self.count_of(row, owner)
        return array_of(counts)

    def distinctiveness(self, owner: int, alpha: float) -> Array:
        """For each row that the class has had, the log of its smoothed share there over that in the rest."""
        counts, groups = self.column(owner), self.row_groups()
        totals, smoothing = self.group_totals(), alpha * np.maximum(self.group_sizes, 1)[groups]
        inside = (counts + alpha) / (totals[groups, owner] + smoothing)
        others = np.delete(totals, owner, axis=1).sum(axis=1)
        outside = (np.maximum(self.row_totals() - counts, 0) + alpha) / (others[groups] + smoothing)
        return np.where(counts > 0, np.log(inside / outside), np.nan)

    def only(self, kept: cython.const[cython.int][::1]) -> CountTable:
        """Follows `Vocabulary.only`. The totals lose what the dropped rows held."""
        if kept.shape[0] == self.size:
            return self
        other = CountTable()
        other.rows, other.counts, other.owners = zeroed(self.rows), zeroed(self.counts), zeroed(self.owners)
        other.totals, other.group_sizes = array_of(self.totals).copy(), zeroed(self.group_sizes)
        other.classes, other.groups = self.classes, self.groups
        for row in range(self.size):
            header = self.rows[row]
            if other.size < kept.shape[0] and kept[other.size] == row:
                for place in range(cython.cast(cython.int, header.room)):
                    other.counts[other.cells + place] = self.counts[header.start + place]
                    other.owners[other.cells + place] = self.owners[header.start + place]
                header.start = other.cells
                other.rows[other.size] = header
                other.group_sizes[header.group] += 1
                other.cells += header.room
                other.size += 1
            else:
                for cell in range(header.start, header.start + header.length):
                    total = cython.address(other.totals[header.group, self.owners[cell]])
                    total[0] = max(total[0] - self.counts[cell], 0.0)
        return other

    def regrouped(self) -> tuple[CountTable, Array]:
        """A table of the same cells, whose groups are those that have rows, in the order of their first rows;
        and the number that each of them has here."""
        groups, first_rows, places = np.unique(self.row_groups(), return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        other = CountTable()
        other.rows, other.counts, other.owners = array_of(self.rows).copy(), self.counts, self.owners
        other.size, other.cells, other.classes, other.groups = (
            self.size,
            self.cells,
            self.classes,
            len(groups),
        )
        other.row_groups()[:] = np.argsort(order)[places]
        other.totals = array_of(self.totals)[groups[order]]
        other.group_sizes = array_of(self.group_sizes)[groups[order]]
        return other, groups[order]

    def export(self) -> State:
        lengths: cython.ushort[::1] = np.zeros(self.size, np.uint16)
        counts: cython.double[::1] = np.empty(self.cells)
        owners: cython.ushort[::1] = np.empty(self.cells, np.uint16)
        end: cython.Py_ssize_t = 0
        for row in range(self.size):
            first = end
            for cell in range(self.rows[row].start, self.rows[row].start + self.rows[row].length):
                if self.counts[cell] != 0:
                    # In class order, so that a file does not depend on how its rows were laid out.
                    place = end
                    while place > first and owners[place - 1] > self.owners[cell]:
                        counts[place], owners[place] = counts[place - 1], owners[place - 1]
                        place -= 1
                    counts[place], owners[place] = self.counts[cell], self.owners[cell]
                    end += 1
            lengths[row] = end - first
        return {
            "lengths": array_of(lengths),
            "groups": self.row_groups().astype(np.uint32),
            "row_totals": self.row_totals().copy(),
            "owners": array_of(owners)[:end],
            "counts": array_of(counts)[:end],
            "totals": self.group_totals().copy(),
        }

    def absorb(
        self, state: State, into_rows: Array, into_classes: Array, factor: float, into_groups: Any = None
    ) -> None:
        """Adds a state's counts, times `factor`. Each `into_` says where the state's rows, classes or groups
        are here; a class at -1 is left out."""
        into_groups = np.arange(self.groups, dtype=np.intc) if into_groups is None else into_groups
        shape = into_rows.shape
        all_lengths = checked(state, "lengths", np.uint16, shape, high=len(into_classes))
        cells = (int(all_lengths.sum()),)
        lengths: cython.const[cython.ushort][::1] = all_lengths
        counts: cython.const[cython.double][::1] = checked(state, "counts", float, cells)
        owners: cython.const[cython.ushort][::1]
        owners = checked(state, "owners", np.uint16, cells, high=len(into_classes) - 1)
        groups: cython.int[::1] = into_groups[
            checked(state, "groups", np.intc, shape, high=len(into_groups) - 1)
        ]
        rows: cython.const[cython.int][::1] = into_rows
        classes: cython.const[cython.int][::1] = into_classes
        copying = self.size == 0 and factor == 1 and np.array_equal(into_classes, np.arange(self.classes))

        self.reserve_rows(into_rows.max(initial=0) + 1)
        widest = room_for(self.classes, self.classes)
        cell: cython.Py_ssize_t = 0
        for index in range(rows.shape[0]):
            if rows[index] == self.size:
                self.append_row(groups[index])
            if lengths[index] and not self.rows[rows[index]].room:  # so that it need not move again and again
                self.reserve_cells(widest)
                self.move_row(rows[index], lengths[index])
            for _ in range(lengths[index]):
                if classes[owners[cell]] >= 0:
                    self.reserve_cells(widest)
                    self.add(rows[index], classes[owners[cell]], factor * counts[cell])
                cell += 1
        if copying:  # running totals round otherwise than fresh sums, and a copy must go on identically
            self.row_totals()[:] = checked(state, "row_totals", float, (self.size,))
            self.group_totals()[:] = checked(state, "totals", float, (self.groups, self.classes))

    @property
    def nbytes(self) -> int:
        return bytes_in(self.rows, self.counts, self.owners, self.totals, self.group_sizes)
