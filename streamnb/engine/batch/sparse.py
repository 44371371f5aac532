"""Checks a scipy sparse matrix. scipy lets one be malformed, and then its own loops read and write out of bounds."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.limits import INT_MAX

from streamnb.errors import BadMessage

Index = cython.fused_type(cython.int, cython.longlong)
INT = cython.declare(object, np.dtype(np.intc))


def checked_csr(matrix: Any) -> Any:
    """The two-dimensional matrix in CSR form, with every index in range."""
    layout = getattr(matrix, "format", None)
    if layout != "csr":
        check_convertible(matrix, layout)
        try:
            matrix = matrix.tocsr()
        except (ValueError, OverflowError) as error:
            raise BadMessage(f"the sparse matrix is malformed: {error}") from None
    rows, columns = matrix.shape
    check_compressed(matrix, rows, columns)
    return matrix


@cython.cfunc
def check_convertible(matrix: Any, layout: Any) -> cython.int:
    rows, columns = matrix.shape
    if layout == "csc":
        check_compressed(matrix, columns, rows)
    elif layout == "bsr":
        height, width = matrix.blocksize
        require(height and width and rows % height == columns % width == 0, "its blocks do not fit its shape")
        check_compressed(matrix, rows // height, columns // width)
    elif layout == "coo":
        for indices, limit in zip(matrix.coords, matrix.shape, strict=True):
            require(len(indices) == len(matrix.data), "it has not one value for each index")
            check_indices(indices, len(indices), limit)
    elif layout == "lil":
        lengths = list(map(len, matrix.rows))
        require(
            len(lengths) == rows and lengths == list(map(len, matrix.data)),
            "it has not one value for each index",
        )
    elif layout == "dia":
        require(len(matrix.offsets) == len(matrix.data), "it has not one offset for each diagonal")
    return 0


@cython.cfunc
def check_compressed(matrix: Any, lines: cython.Py_ssize_t, limit: cython.Py_ssize_t) -> cython.int:
    """Each of its `lines`, which are rows or columns, is a run of indices below `limit`."""
    starts: cython.const[cython.Py_ssize_t][::1] = np.ascontiguousarray(matrix.indptr, np.intp)
    require(starts.shape[0] == lines + 1 and starts[0] == 0, "its indptr does not fit its shape")
    falls: cython.int = 0
    for line in range(lines):
        falls |= starts[line] > starts[line + 1]
    require(not falls, "its indptr decreases")
    indices = matrix.indices
    require(starts[lines] <= len(indices) == len(matrix.data), "it has not one value for each index")
    return check_indices(indices, starts[lines], limit)


@cython.cfunc
def check_indices(indices: Any, count: cython.Py_ssize_t, limit: cython.Py_ssize_t) -> cython.int:
    """Wide indices are read as they are, since narrowing could wrap one into range."""
    if indices.dtype is INT:
        narrow: cython.const[cython.int][::1] = np.ascontiguousarray(indices)
        return check_range(narrow, count, min(limit, INT_MAX))
    wide: cython.const[cython.longlong][::1] = np.ascontiguousarray(indices, np.int64)
    return check_range(wide, count, limit)


@cython.cfunc
def check_range(
    indices: cython.const[Index][::1], count: cython.Py_ssize_t, limit: cython.Py_ssize_t
) -> cython.int:
    last: Index = limit - 1
    signs: Index = 0
    for place in range(count):
        signs |= indices[place] | (last - max(indices[place], 0))
    return require(signs >= 0, "its indices are out of range")


@cython.cfunc
def require(condition: cython.bint, flaw: str) -> cython.int:
    if not condition:
        raise BadMessage(f"the sparse matrix is malformed: {flaw}")
    return 0
