"""What the counts say about a message. Each group of features says two things about each class:

- its multinomial log likelihood, over the square root of its size, since features repeat each other;
- its strongest clue: the log odds from the one feature that most belongs to the class, which the many
  bland features of a message would otherwise drown.
"""

import cython
import numpy as np
from cython.cimports.libc.math import log, sqrt
from cython.cimports.streamnb.engine.bag import Bag
from cython.cimports.streamnb.engine.blend import Blend
from cython.cimports.streamnb.engine.counts import CountTable
from cython.cimports.streamnb.engine.message_groups import GROUPS
from cython.cimports.streamnb.engine.products import Products, RecentLogs

from streamnb.engine.arrays import Array

# Counts imagined in no class, so that a feature seen once is not a certain clue.
CLUE_SMOOTHING = cython.declare(cython.double, 0.7)
USUAL_SIZE = cython.declare(cython.double, 20)


class CountEvidence:
    def __init__(self, table: CountTable) -> None:
        self.table = table
        self.sizes, self.known = np.zeros((2, GROUPS), np.intc)
        self.values = np.zeros(GROUPS)
        self.products = Products()

    def widen(self, classes: cython.int) -> cython.int:
        self.classes = classes
        self.table.widen(classes, GROUPS)
        self.clues, self.denominators = np.ones((2, GROUPS * classes))
        self.log_denominators = RecentLogs()
        # With more classes the blend learns larger weights. This suits its starting ones to any number.
        self.boldness = 1 + 0.2 * log(max(classes / 2.0, 1))
        return 0

    def set_values(self, bag: Bag) -> cython.int:
        """A feature counts once a message, and for less among many. Values are in 64ths, so sums are exact."""
        for group in range(GROUPS):
            self.sizes[group] = 0
        for index in range(bag.size):
            self.sizes[bag.entries[index].group] += 1
        for group in range(GROUPS):
            value = min(max(sqrt(USUAL_SIZE / (self.sizes[group] + 1)), 0.75), 2.0)
            self.values[group] = cython.cast(cython.int, 64 * value) / 64.0
        for index in range(bag.size):
            bag.entries[index].value = self.values[bag.entries[index].group]
        return 0

    def gather(self, bag: Bag, first: cython.int, last: cython.int, gain: float, scale: float) -> cython.int:
        """Reads these entries' rows into `known`, `products` and `clues`."""
        table, products = self.table, self.products
        products.reset(GROUPS * self.classes)
        for place in range(GROUPS * self.classes):
            self.clues[place] = 0.0
        for group in range(GROUPS):
            self.known[group] = 0
        # As in `Vocabulary.look_up`, a loop with no branches meets all the cache misses at once.
        warmth = 0.0
        for index in range(first, last):
            cell = table.rows[max(bag.entries[index].row, 0)].start
            warmth += table.counts[cell]
        self.warmth = warmth
        for index in range(first, last):
            if bag.entries[index].row < 0:
                continue
            row = table.rows[bag.entries[index].row]
            group = bag.entries[index].group
            self.known[group] += 1
            products.allow(1 + gain * row.total)
            share = 1 / (row.total + CLUE_SMOOTHING * scale)
            start: cython.Py_ssize_t = row.start
            base: cython.Py_ssize_t = group * self.classes
            length: cython.Py_ssize_t = row.length
            if row.dense:
                for owner in range(length):
                    count = table.counts[start + owner]
                    products.pending[base + owner] *= 1 + gain * count
                    self.clues[base + owner] = max(self.clues[base + owner], share * count)
            else:
                for owner in range(length):
                    count, target = table.counts[start + owner], base + table.owners[start + owner]
                    products.pending[target] *= 1 + gain * count
                    self.clues[target] = max(self.clues[target], share * count)
        return products.settle()

    def write(self, blend: Blend, bag: Bag, gain: float, scale: float, lessons: float) -> cython.int:
        """`gain` is one over the smoothing, in stored units."""
        self.gather(bag, 0, bag.size, gain, scale)
        for group in range(GROUPS):
            if self.known[group]:
                # A rounded vocabulary size seldom changes, and so neither do most of the logs.
                features, step = self.table.group_sizes[group], 1
                while features >> step > 64:
                    step += 1
                features = max(features if features <= 128 else features >> step << step, 1)
                for code in range(self.classes):
                    self.denominators[group * self.classes + code] = (
                        self.table.totals[group, code] * gain + features
                    )
        self.log_denominators.refresh(self.denominators, GROUPS * self.classes)
        for group in range(GROUPS):
            if self.known[group]:
                term, damping = blend.speak(2 * group), self.boldness / sqrt(self.known[group] + 1)
                for code in range(self.classes):
                    blend.evidence[term, code] = damping * self.likelihood(group, code)
                self.write_clues(blend, group, lessons)
        return 0

    def likelihood(self, group: cython.int, code: cython.int) -> float:
        place = group * self.classes + code
        return self.products.logs[place] - self.known[group] * self.log_denominators.logs[place]

    def write_clues(self, blend: Blend, group: cython.int, lessons: float) -> cython.int:
        """The odds are those that classes of equal size would give."""
        term = blend.speak(2 * group + 1)
        total: float = 1e-200
        for code in range(self.classes):
            total += self.table.totals[group, code]
        spare = total / (lessons + 1)
        for code in range(self.classes):
            clue, own = self.clues[group * self.classes + code], self.table.totals[group, code]
            rival = (total - own) / (self.classes - 1) + spare
            blend.evidence[term, code] = 1 + clue / max(1 - clue, 1e-9) * (rival / (own + spare))
        for code in range(self.classes):
            if blend.evidence[term, code] != 1:
                blend.evidence[term, code] = self.boldness * log(blend.evidence[term, code])
            else:
                blend.evidence[term, code] = 0.0
        return 0

    def shares(self, blend: Blend, bag: Bag, gain: float, scale: float) -> Array:
        """After `write`, what each entry adds to the blend's logits, by entry and class."""
        shares: cython.double[:, ::1] = np.zeros((bag.size, self.classes))
        strongest: cython.double[::1] = self.clues.copy()
        known: cython.int[::1] = self.known.copy()
        for index in range(bag.size):
            group = bag.entries[index].group
            self.gather(bag, index, index + 1, gain, scale)
            weight = blend.weights[2 * group] * self.boldness / sqrt(known[group] + 1)
            for code in range(self.classes if self.known[group] else 0):
                shares[index, code] = weight * self.likelihood(group, code)
                place = group * self.classes + code
                if self.clues[place] == strongest[place]:
                    shares[index, code] += blend.weights[2 * group + 1] * blend.evidence[2 * group + 1, code]
                    strongest[place] = -1
        return np.asarray(shares)
