"""A table of category codes as a sparse matrix of ones, so that the count models' matrix paths serve it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.streamnb.engine.kernels.kernel import Kernel

from streamnb.engine.arrays import Array
from streamnb.engine.batch.columns import Columns

MOST_CODES = cython.declare(cython.int, 1 << 16)  # a larger number is an identifier, and is one category


class Ones(NamedTuple):
    """What `Matrix` reads of a CSR matrix."""

    shape: tuple[int, int]
    indptr: Array
    indices: Array
    data: Array


class OneHot:
    """With `pins`, all codes from 0 to a column's largest join the vocabulary, as in scikit-learn."""

    def __init__(self, names: Sequence[Any], pins: bool) -> None:
        self.names, self.pins = names, pins
        self.learned_sizes = np.zeros(
            len(names), np.intc
        )  # set once a batch is learned, so that its columns serve the next
        self.columns: dict[bytes, Columns] = {}

    def read(self, values: Array, least_sizes: Array | None) -> tuple[Array | None, Array]:
        """The codes, or None unless every value is a code or missing; and each column's number of codes."""
        sizes = self.learned_sizes.copy()
        if least_sizes is not None:
            np.maximum(sizes, np.minimum(least_sizes, MOST_CODES), out=sizes, casting="unsafe")
        codes = np.empty(values.shape, np.intc)
        step, all_codes = 1 + (1 << 16) // values.shape[1], True
        for first in range(0, len(values), step):
            all_codes &= read_codes(
                np.ascontiguousarray(values[first : first + step], float), codes[first:], sizes
            )
        return codes if all_codes else None, sizes

    def is_worthwhile(self, codes: Array, sizes: Array) -> bool:
        """A few large codes would make many more columns than they save work."""
        return (
            sizes.tobytes() in self.columns or sizes.sum() <= 1000 + 2 * self.learned_sizes.sum() + codes.size
        )

    def columns_for(self, kernel: Kernel, sizes: Array) -> Columns:
        if (key := sizes.tobytes()) not in self.columns:
            record = {name: list(range(size)) for name, size in zip(self.names, sizes.tolist(), strict=True)}
            learned = self.learned_sizes.tobytes()
            self.columns = {learned: self.columns[learned]} if learned in self.columns else {}
            self.columns[key] = Columns(kernel, (), record, self.pins)
        return self.columns[key]


def read_codes(
    values: cython.const[cython.double][:, ::1], codes: cython.int[:, ::1], sizes: cython.int[::1]
) -> bool:
    """Copies the codes, with -1 for any other value, and raises `sizes` to cover them."""
    all_codes: cython.bint = True
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            code: cython.int = cython.cast(cython.int, value) if 0 <= value < MOST_CODES else -1
            if code != value or code < 0:
                code, all_codes = -1, all_codes and value != value
            codes[row, column] = code
            sizes[column] = max(sizes[column], code + 1)
    return all_codes


def place_codes(codes: cython.int[:, ::1], sizes: cython.int[::1]) -> Ones:
    """Overwrites the codes with the matrix's indices."""
    indptr = np.zeros(codes.shape[0] + 1, np.intp)
    indices = np.asarray(codes).reshape(-1)
    starts: cython.Py_ssize_t[::1] = indptr
    places: cython.int[::1] = indices
    end: cython.Py_ssize_t = 0
    width: cython.int = 0
    for row in range(codes.shape[0]):
        width = 0
        for column in range(codes.shape[1]):
            code = codes[row, column]
            places[end] = width + code
            end += code >= 0
            width += sizes[column]
        starts[row + 1] = end
    return Ones((codes.shape[0], width), indptr, indices[:end], np.ones(end, np.uint8))
