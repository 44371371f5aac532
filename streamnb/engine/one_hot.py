"""A table of category codes as a sparse matrix of ones, so that the count models' matrix paths serve it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cython
import numpy as np

from streamnb.engine.arrays import Array
from streamnb.engine.columns import Columns
from streamnb.engine.matrix import Matrix

MOST_CODES = cython.declare(cython.int, 1 << 16)  # a larger number is an identifier, and is one category


class Ones(NamedTuple):
    """What `Matrix` reads of a CSR matrix."""

    shape: tuple[int, int]
    indptr: Array
    indices: Array
    data: Array


class OneHot:
    def __init__(self, names: Sequence[Any]) -> None:
        self.names = names
        self.learned_sizes = np.zeros(len(names), np.intc)
        self.columns: dict[bytes, Columns] = {}

    def encode(
        self, kernel: Any, values: Array, least_sizes: Array | None, learning: bool
    ) -> tuple[Matrix, Columns] | None:
        """None unless every value is a code, or missing."""
        if values.dtype.kind not in "iuf":
            return None
        sizes = self.learned_sizes.copy()
        if least_sizes is not None:
            np.maximum(sizes, np.minimum(least_sizes, MOST_CODES), out=sizes, casting="unsafe")
        codes = np.empty(values.shape, np.intc)
        step = 1 + (1 << 16) // values.shape[1]
        for first in range(0, len(values), step):
            if not read_codes(
                np.ascontiguousarray(values[first : first + step], float), codes[first:], sizes
            ):
                return None
        if learning:
            self.learned_sizes = sizes
        if (key := sizes.tobytes()) not in self.columns:
            record = {name: list(range(size)) for name, size in zip(self.names, sizes.tolist(), strict=True)}
            learned = self.learned_sizes.tobytes()
            self.columns = {learned: self.columns[learned]} if learned in self.columns else {}
            self.columns[key] = Columns(kernel, (), record)
        return Matrix(place_codes(codes, sizes)), self.columns[key]


def read_codes(
    values: cython.const[cython.double][:, ::1], codes: cython.int[:, ::1], sizes: cython.int[::1]
) -> bool:
    """Copies the values, with -1 for a missing one, and raises `sizes` to cover them."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            code: cython.int = cython.cast(cython.int, value) if 0 <= value < MOST_CODES else -1
            if value == value and (code != value or code < 0):
                return False
            codes[row, column] = code
            sizes[column] = max(sizes[column], code + 1)
    return True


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
