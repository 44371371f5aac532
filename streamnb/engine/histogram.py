"""How many features have each count in one class. There are far fewer distinct counts than features."""

import cython
import numpy as np
from cython.cimports.libc.math import log

from streamnb.engine.arrays import Array, grown


class Histogram:
    """Distinct counts above zero, ascending, so that a sum over them does not depend on their history."""

    def __init__(self, counts: Array) -> None:
        self.counts, self.features = np.unique(counts, return_counts=True)
        self.size = self.counts.shape[0]

    def shift(self, count: float, change: cython.int) -> cython.int:
        """Says that one more feature, or one fewer, has this count."""
        if count == 0:
            return 0
        place: cython.int = 0
        end: cython.int = self.size
        while place < end:
            middle: cython.int = (place + end) // 2
            below = self.counts[middle] < count
            place = middle + 1 if below else place
            end = end if below else middle
        if place == self.size or self.counts[place] != count:
            if self.size == self.counts.shape[0]:
                self.counts = grown(self.counts, self.size + 1)
                self.features = grown(self.features, self.size + 1)
            for later in range(self.size, place, -1):
                self.counts[later], self.features[later] = self.counts[later - 1], self.features[later - 1]
            self.counts[place], self.features[place] = count, 0
            self.size += 1
        self.features[place] += change
        if self.features[place] == 0:
            self.size -= 1
            for later in range(place, self.size):
                self.counts[later], self.features[later] = self.counts[later + 1], self.features[later + 1]
        return 0

    def log_absent(self, messages: float, alpha: float) -> float:
        """The sum, over the features, of log((messages - count + α) / (messages + α))."""
        total, product = 0.0, 1.0
        for place in range(self.size):
            share = (max(messages - self.counts[place], 0) + alpha) / (messages + alpha)
            if self.features[place] == 1 and product > 1e-150:
                product *= share
            else:
                total += self.features[place] * log(share)
        return total + log(product)
