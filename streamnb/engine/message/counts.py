"""What the counts say about a message. Each group of features says two things about each class:

- its multinomial log likelihood, over the square root of its size, since features repeat each other;
- its strongest clue: the log odds from the one feature that most belongs to the class, which the many
  bland features of a message would otherwise drown.
"""

import cython
import numpy as np
from cython.cimports.libc.math import M_LN2, log, sqrt
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.memory import prefetch
from cython.cimports.streamnb.engine.message.blend import Blend
from cython.cimports.streamnb.engine.message.groups import CATEGORIES, GROUPS, PIECES, SHAPES, WORDS
from cython.cimports.streamnb.engine.products import RecentLogs
from cython.cimports.streamnb.engine.tables.counts import CountTable

from streamnb.engine.arrays import Array, array_of, grown
from streamnb.engine.tables.counts import ROW

# Counts imagined in no class, so that a feature seen once is not a certain clue.
CLUE_SMOOTHING = cython.declare(cython.double, 0.7)
USUAL_SIZE = cython.declare(cython.double, 20)
MANY_WORDS = cython.declare(cython.double, 40)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def plain_log(number: float) -> float:
    """The log of a normal positive number, to 1e-9. Unlike the C library's, a loop of it is vectorised."""
    bits, exponent = cython.declare(Bits), cython.declare(Bits)
    bits.number = number
    # Splits the number into a power of two, and a rest between the roots of 1/2 and of 2.
    power: cython.ulonglong = (bits.pattern + (cython.cast(cython.ulonglong, 0x95F62) << 32)) >> 52
    bits.pattern -= (power - 1023) << 52
    exponent.pattern = power | cython.cast(cython.ulonglong, 0x433) << 52  # 2 ** 52 + power
    ratio = (bits.number - 1) / (bits.number + 1)
    square = ratio * ratio
    fourth = square * square
    series = (2 + square * (2 / 3.0)) + fourth * ((0.4 + square * (2 / 7.0)) + fourth * (2 / 9.0))
    return (exponent.number - 4503599627371519.0) * M_LN2 + ratio * series


class CountEvidence:
    def __init__(self, table: CountTable) -> None:
        self.table = table
        self.found = np.zeros(256, ROW)
        self.sizes, self.known = np.zeros((2, GROUPS), np.intc)
        self.values = np.zeros(GROUPS)

    def reserve(self, classes: cython.int) -> cython.int:
        self.products, self.logs, self.clues = np.ones((3, GROUPS, max(classes, 2)))
        self.denominators, self.log_denominators = np.ones(GROUPS * classes), RecentLogs(GROUPS * classes)
        return 0

    def reserve_for(self, bag: Bag) -> cython.int:
        """Makes room to score the bag, which a lesson does as it writes."""
        if bag.size > self.found.shape[0]:
            self.found = grown(self.found, bag.size)
        return 0

    def widen(self, classes: cython.int) -> cython.int:
        self.classes = classes
        self.class_boldness = 1 + 0.2 * log(max(classes / 2.0, 1))
        return 0

    def set_values(self, bag: Bag) -> cython.int:
        """A feature counts once a message, and for less among many. Values are in 64ths, so sums are exact."""
        for group in range(GROUPS):
            self.sizes[group] = 0
        first: cython.int = 0
        for index in range(1, bag.size + 1):
            if index == bag.size or bag.entries[index].group != bag.entries[first].group:
                self.sizes[bag.entries[first].group] += index - first
                first = index
        for group in range(GROUPS):
            value = min(max(sqrt(USUAL_SIZE / (self.sizes[group] + 1)), 0.75), 2.0)
            self.values[group] = cython.cast(cython.int, 64 * value) / 64.0
        for index in range(bag.size):
            bag.entries[index].value = self.values[bag.entries[index].group]
        return 0

    def find_rows(self, bag: Bag, first: cython.int, last: cython.int) -> cython.Py_ssize_t:
        """Copies the known entries' rows to `found`, and counts them. Loops with no branches let the
        processor wait for all the cache misses at once."""
        table = self.table
        size: cython.Py_ssize_t = 0
        for index in range(first, last):
            self.found[size] = table.rows[max(bag.entries[index].row, 0)]
            self.found[size].group = bag.entries[index].group
            size += bag.entries[index].row >= 0
        for place in range(size):
            row = self.found[place]
            prefetch(cython.address(table.counts[row.start]))
            prefetch(cython.address(table.owners[row.start * (row.dense == 0)]))
        return size

    def gather(self, bag: Bag, first: cython.int, last: cython.int, gain: float, scale: float) -> cython.int:
        """Reads these entries' rows into `known`, and for each group that has any, `logs` and `clues`."""
        table, classes = self.table, self.classes
        for group in range(GROUPS):
            self.known[group] = 0
        size = self.find_rows(bag, first, last)
        place: cython.Py_ssize_t = 0
        while place < size:
            group, run_start = self.found[place].group, place
            if not self.known[group]:
                for code in range(classes):
                    self.logs[group, code] = 0.0
                    self.clues[group, code] = 0.0
            reach: float = 1.0  # no product is larger
            while place < size and self.found[place].group == group and reach < 1e200:
                row = self.found[place]
                reach *= 1 + gain * row.total
                share = 1 / (row.total + CLUE_SMOOTHING * scale)
                start: cython.Py_ssize_t = row.start
                # Reading a dense row's spare zeros is quicker than guessing its length wrong.
                length: cython.Py_ssize_t = min(row.room, classes) if row.dense else row.length
                if row.dense:
                    for code in range(length):
                        count = table.counts[start + code]
                        self.products[group, code] *= 1 + gain * count
                        self.clues[group, code] = max(self.clues[group, code], share * count)
                else:
                    for cell in range(start, start + length):
                        count, code = table.counts[cell], table.owners[cell]
                        self.products[group, code] *= 1 + gain * count
                        self.clues[group, code] = max(self.clues[group, code], share * count)
                place += 1
            self.known[group] += place - run_start
            self.settle(group)
        return 0

    def settle(self, group: cython.int) -> cython.int:
        for code in range(self.classes):
            self.logs[group, code] += plain_log(self.products[group, code])
            self.products[group, code] = 1.0
        return 0

    def write(self, blend: Blend, bag: Bag, gain: float, scale: float, lessons: float) -> cython.int:
        """`gain` is one over the smoothing, in stored units."""
        self.gather(bag, 0, bag.size, gain, scale)
        classes = self.classes
        for group in range(GROUPS):
            if self.known[group]:
                # A rounded vocabulary size seldom changes, and so neither do most of the logs.
                features = self.table.group_sizes[group]
                dropped: cython.int = 0
                while features >> dropped > 128:
                    dropped += 1
                rounded: float = max(features >> dropped << dropped, 1)
                for code in range(classes):
                    self.denominators[group * classes + code] = (
                        self.table.totals[group, code] * gain + rounded
                    )
        self.log_denominators.refresh(self.denominators, GROUPS * classes)
        for group in range(GROUPS):
            if self.known[group]:
                term, damping = blend.speak(2 * group), self.boldness(group) / sqrt(self.known[group] + 1)
                for code in range(classes):
                    blend.evidence[term, code] = damping * self.likelihood(group, code)
                self.write_clues(blend, group, lessons)
        return 0

    def boldness(self, group: cython.int) -> float:
        """A factor that suits one set of starting weights to all data. Evidence is worth more among many
        classes, and from categories, which repeat each other least. Pieces and shapes fade among many words."""
        if group in (PIECES, SHAPES):
            return self.class_boldness * MANY_WORDS / max(self.sizes[WORDS], MANY_WORDS)
        return self.class_boldness * (2 if group == CATEGORIES else 1)

    def likelihood(self, group: cython.int, code: cython.Py_ssize_t) -> float:
        return (
            self.logs[group, code]
            - self.known[group] * self.log_denominators.logs[group * self.classes + code]
        )

    def write_clues(self, blend: Blend, group: cython.int, lessons: float) -> cython.int:
        """The odds are those that classes of equal size would give."""
        term, boldness = blend.speak(2 * group + 1), self.boldness(group)
        total: float = 1e-200
        for code in range(self.classes):
            total += self.table.totals[group, code]
        spare, each_rival = total / (lessons + 1), 1.0 / (self.classes - 1)
        for code in range(self.classes):
            clue, own = self.clues[group, code], self.table.totals[group, code]
            odds = clue * ((total - own) * each_rival + spare) / ((abs(1 - clue) + 1e-9) * (own + spare))
            blend.evidence[term, code] = 1 + odds
        # The processor overlaps two short loops' divisions better than one long loop's.
        for code in range(self.classes):
            blend.evidence[term, code] = boldness * plain_log(blend.evidence[term, code])
        return 0

    def shares(self, blend: Blend, bag: Bag, gain: float, scale: float) -> Array:
        """After `write`, what each entry adds to the blend's logits, by entry and class."""
        shares: cython.double[:, ::1] = np.zeros((bag.size, self.classes))
        strongest: cython.double[:, ::1] = array_of(self.clues).copy()
        known: cython.int[::1] = array_of(self.known).copy()
        for index in range(bag.size):
            group = bag.entries[index].group
            self.gather(bag, index, index + 1, gain, scale)
            weight = blend.weights[2 * group] * self.boldness(group) / sqrt(known[group] + 1)
            for code in range(self.classes if self.known[group] else 0):
                shares[index, code] = weight * self.likelihood(group, code)
                if self.clues[group, code] == strongest[group, code]:
                    shares[index, code] += blend.weights[2 * group + 1] * blend.evidence[2 * group + 1, code]
                    strongest[group, code] = -1
        return array_of(shares)
