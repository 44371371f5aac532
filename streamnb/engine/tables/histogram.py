"""How many features have each count in one class. There are far fewer distinct counts than features."""

import cython
import numpy as np
from cython.cimports.libc.math import log

from streamnb.engine.arrays import Array, grown


class Histogram:
    """Distinct counts above zero, ascending, so that a sum over them does not depend on their history."""

    def take(self, counts: cython.double[::1], features: cython.longlong[::1]) -> cython.int:
        """Takes over a class's sorted counts, and as many zeros."""
        self.counts, self.features, self.size = counts, features, 0
        for place in range(counts.shape[0]):
            self.size += place == 0 or counts[place] != counts[self.size - 1]
            counts[self.size - 1] = counts[place]
            features[self.size - 1] += 1
        return 0

    def reserve(self, more: cython.Py_ssize_t) -> cython.int:
        room = self.size + more
        if room > self.counts.shape[0]:
            self.counts, self.features = grown(self.counts, room), grown(self.features, room)
        return 0

    def shift(self, count: float, change: cython.int) -> cython.int:
        """Says that one more feature, or one fewer, has this count."""
        if count == 0:
            return 0
        place: cython.int = 0
        end: cython.int = self.size
        while place < end:
            middle: cython.int = (place + end) // 2
            below: cython.bint = self.counts[middle] < count
            place = middle + 1 if below else place
            end = end if below else middle
        if place == self.size or self.counts[place] != count:
            for later in range(self.size, place, -1):
                self.counts[later], self.features[later] = self.counts[later - 1], self.features[later - 1]
            self.counts[place], self.features[place] = count, 0
            self.size = self.size + 1
        self.features[place] += change
        if self.features[place] == 0:
            self.size = self.size - 1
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


def histograms_of(counts: Array, owners: Array, classes: int) -> list[Histogram]:
    """One for each class, from the cells of a count table. They share two arrays until they outgrow them."""
    grouped = counts[np.argsort(owners, kind="stable")]
    all_counts: cython.double[::1] = grouped
    features: cython.longlong[::1] = np.zeros(len(grouped), np.int64)
    histograms = []
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    for end in np.cumsum(np.bincount(owners, minlength=classes)).tolist():
        grouped[start:end].sort()
        histogram = Histogram()
        histogram.take(all_counts[start:end], features[start:end])
        histograms.append(histogram)
        start = end
    return histograms
