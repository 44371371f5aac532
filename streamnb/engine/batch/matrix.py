"""A dense or CSR matrix of any dtype and layout, read as blocks of rows that fit in the cache.

A CSR matrix must have passed `sparse.checked_csr`.
"""

import os
from collections.abc import Callable
from itertools import chain
from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.exc import PyErr_CheckSignals

from streamnb.engine.features.names import quoted
from streamnb.errors import BadMessage

BLOCK_VALUES = 1 << 16
WORK_PER_THREAD = 1 << 20


class Block:
    """Rows `first` onward, as float64. Row i's values are those from `starts[i]`, or from `i * width` if dense."""

    def __init__(self, source: Any, first: cython.Py_ssize_t, last: cython.Py_ssize_t, densify: bool) -> None:
        self.first, self.size, self.width = first, last - first, source.shape[1]
        self.has_marks = False
        self.dense = densify or isinstance(source, np.ndarray)
        if self.dense:
            rows = source[first:last]
            self.set_values(
                (rows if isinstance(rows, np.ndarray) else rows.toarray()).astype(float, "C", copy=False)
            )
            return
        starts = source.indptr[first : last + 1].astype(np.intp)
        span = slice(starts[0], starts[self.size])
        self.starts = starts - span.start if first else starts
        self.indices = np.ascontiguousarray(source.indices[span], np.intc)
        self.set_values(source.data[span])

    def set_values(self, values: Any) -> None:
        self.array = np.ascontiguousarray(values, float).reshape(-1)
        self.values = self.array

    def check_values(self, low: float, high: float, names: Any) -> bool:
        """Refuses a value out of range, and returns whether none is missing."""
        if self.values.shape[0] > 4096 and low <= self.array.min() and self.array.max() <= high:
            return True
        complete = True
        for place in range(self.values.shape[0]):
            value = self.values[place]
            if value != value:
                complete = False
            elif not low <= value <= high:
                row = place // self.width if self.dense else np.searchsorted(self.starts, place, "right") - 1
                column = names[place % self.width if self.dense else self.indices[place]]
                kind = "Negative values in data" if value < low == 0 else "An infinite or too large value"
                raise BadMessage(
                    f"{kind}: row {self.first + row}, column {quoted(column)} is not from {low:g} to {high:g}"
                )
        return complete

    def read_as_counts(self, presence: cython.bint, threshold: float) -> cython.bint:
        """Sets `counts`: the values, or for `presence` 1 above the threshold and else 0 (NaN if not finite).

        Returns False if that cannot be told a value at a time.
        """
        if not presence:
            self.counts = self.values
            return True
        if not self.has_marks:
            self.marks, self.has_marks = np.empty(self.values.shape[0]), True
        for place in range(self.values.shape[0]):
            self.marks[place] = (1.0 if self.values[place] > threshold else 0.0) + 0.0 * self.values[place]
        self.counts = self.marks
        return self.dense or not self.repeats_a_column()

    def repeats_a_column(self) -> bool:
        """Whether a sparse row holds two values for one column."""
        unsorted: cython.int = 0
        for row in range(self.size):
            for place in range(self.starts[row] + 1, self.starts[row + 1]):
                unsorted |= self.indices[place] <= self.indices[place - 1]
        if not unsorted:
            return False
        last_row: cython.int[::1] = np.zeros(self.width, np.intc)
        repeats: cython.int = 0
        with cython.nogil:
            for row in range(self.size):
                for place in range(self.starts[row], self.starts[row + 1]):
                    repeats |= last_row[self.indices[place]] == row + 1
                    last_row[self.indices[place]] = row + 1
        return repeats != 0


@cython.cclass
class Matrix:
    source = cython.declare(object, visibility="readonly")
    size = cython.declare(cython.Py_ssize_t, visibility="readonly")
    width = cython.declare(cython.Py_ssize_t, visibility="readonly")
    stored = cython.declare(cython.Py_ssize_t, visibility="readonly")
    dense = cython.declare(cython.bint, visibility="readonly")
    densify: cython.bint
    spans: list
    only_block: Block | None

    def __init__(self, source: Any, densify: bool = False) -> None:
        self.source, self.densify = source, densify
        self.size, self.width = source.shape
        self.dense = densify or isinstance(source, np.ndarray)
        self.stored = self.size * self.width if self.dense else len(source.indices)
        step = max(1, BLOCK_VALUES * self.size // max(self.stored, self.size, 1))
        self.spans = []
        for first in range(0, self.size, step):
            self.spans.append((first, min(first + step, self.size)))
        self.only_block = Block(source, 0, self.size, densify) if len(self.spans) == 1 else None

    def each_block(self, job: Callable[[Block], Any], work_per_value: float = 0) -> list[Any]:
        """The job's results, in order. One that states its work is spread over threads where that pays."""
        if self.only_block is not None:
            return [job(self.only_block)]

        def run(share: slice) -> list[Any]:
            results = []
            for first, last in self.spans[share]:
                PyErr_CheckSignals()
                results.append(job(Block(self.source, first, last, self.densify)))
            return results

        return list(chain.from_iterable(in_threads(run, len(self.spans), self.stored * work_per_value)))


def in_threads(job: Callable[[slice], Any], items: int, work: float) -> list[Any]:
    """The job's result for each share of the items: one share, unless there is work enough for more cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, items, int(work) // WORK_PER_THREAD)
    if threads < 2:
        return [job(slice(0, items))]
    from concurrent.futures import ThreadPoolExecutor

    shares = []
    for thread in range(threads):
        shares.append(slice(items * thread // threads, items * (thread + 1) // threads))
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(job, shares[1:])
        return [job(shares[0]), *others]
