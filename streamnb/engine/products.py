"""Sums of logarithms, taking few logarithms.

Scores multiply factors together and take one log at the end. So no logarithm is cached in a table, where
each lesson and all forgetting would leave it stale.
"""

import cython
import numpy as np
from cython.cimports.libc.math import log

from streamnb.engine.arrays import grown


class Products:
    """For each class, `logs + log(pending)`."""

    def __init__(self) -> None:
        self.pending = np.ones(2)
        self.logs = np.zeros(2)

    def reserve(self, size: cython.int) -> cython.int:
        if size > self.logs.shape[0]:
            self.pending, self.logs = grown(self.pending, size), grown(self.logs, size)
        return 0

    def reset(self, size: cython.int) -> cython.int:
        self.size = size
        self.reach = 1.0
        for index in range(size):
            self.pending[index] = 1.0
            self.logs[index] = 0.0
        return 0

    def allow(self, reach: float) -> cython.int:
        """Makes room for factors between 1 / reach and reach. One reach is at most 1e300."""
        self.reach *= reach
        if self.reach > 1e300:
            self.settle()
            self.reach = reach
        return 0

    def multiply(self, index: cython.int, factor: float) -> cython.int:
        """By a positive factor of any size, for which no room need be made."""
        product = multiplied(Product(self.pending[index], self.logs[index]), factor)
        self.pending[index], self.logs[index] = product.pending, product.logs
        return 0

    def settle(self) -> cython.int:
        """Moves all that is pending into `logs`."""
        for index in range(self.size):
            if self.pending[index] != 1.0:
                self.logs[index] += log(self.pending[index])
                self.pending[index] = 1.0
        return 0


class RecentLogs:
    """The log of one number a class, where a lesson seldom changes more than one of them."""

    def __init__(self, size: int) -> None:
        self.arguments, self.logs = np.ones(size), np.zeros(size)

    def refresh(self, arguments: cython.double[::1], size: cython.int) -> cython.int:
        for index in range(size):
            if arguments[index] != self.arguments[index]:
                self.arguments[index] = arguments[index]
                self.logs[index] = log(arguments[index])
        return 0
