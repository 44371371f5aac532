"""What callers pass as X and y, turned into a list of messages or a matrix. Some errors carry the phrases that
scikit-learn's checks look for."""

import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb.engine.arrays import is_masked
from streamnb.engine.batch.sparse import checked_csr
from streamnb.errors import BadMessage, BadMessageType


class Table(NamedTuple):
    """Rows of equal width: a 2-D array, or a CSR matrix. One from a data frame has its `names` and the `frame`."""

    values: Any
    names: list[Any] | None = None
    frame: Any = None

    def dense(self) -> np.ndarray:
        return self.values if isinstance(self.values, np.ndarray) else self.values.toarray()

    def records(self, names: Sequence[Any]) -> list[dict[Any, Any]]:
        exact = self.frame is None or self.values.dtype.kind != "f"  # floats cannot hold every long integer
        rows = self.dense() if exact else cells_of(self.frame)
        return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


def as_batch(X: Any) -> list[Any] | Table:
    if type(X) is np.ndarray:
        return from_array(X)
    if hasattr(X, "tocsr"):
        return Table(checked_csr(two_dimensional(X)))
    if is_masked(X):
        return from_array(unmasked(X))
    if hasattr(X, "columns") and hasattr(X, "to_numpy"):
        return from_frame(X)
    if isinstance(X, str | bytes | dict):
        raise BadMessageType(
            "X is one message, not a batch: put it in a list, or use the methods that end in _one"
        )
    if hasattr(X, "__array__") or not isinstance(X, Iterable):
        return from_array(np.asarray(X))
    rows = list(X)
    if not rows or is_message(rows[0]) or rows[0] is None:
        return rows
    if not {list, tuple, np.ndarray}.issuperset(map(type, rows)):
        rows = [unmasked(row) if is_masked(row) else row for row in rows]
    try:
        array = np.array(rows)
    except ValueError:
        raise BadMessage("the rows of X are not all the same length") from None
    return from_array(array if array.dtype.kind in "biufc" else np.array(rows, object))


def unmasked(array: Any) -> np.ndarray:
    """A plain array, with NaN or None for each masked value."""
    values, mask = np.asarray(array), np.ma.getmaskarray(array)
    if not np.ma.is_masked(array):
        return values
    fits_a_float = values.dtype.kind in "fc" or (
        values.dtype.kind in "iu" and np.all(mask | (np.abs(values.astype(float)) < 2**53))
    )
    missing: Any = np.nan if fits_a_float else None
    return np.where(mask, missing, values)


def refuse_masked(array: Any, name: str) -> None:
    """A missing feature can be left out, but a lesson needs its label and its weight."""
    if is_masked(array) and np.ma.is_masked(array):
        row = np.argwhere(np.atleast_1d(array.mask))[0, 0]
        raise BadMessage(f"row {row}: {name} is masked. Fill it in, or leave out the rows that it masks")


def is_message(row: Any) -> bool:
    return isinstance(row, str) or hasattr(row, "items")


def is_missing(value: Any) -> bool:
    return (
        value is None
        or type(value).__name__ in ("NAType", "MaskedConstant")
        or (isinstance(value, float) and value != value)
    )


def from_frame(frame: Any) -> Table:
    names = list(frame.columns)
    if len(set(names)) < len(names):
        raise BadMessage("two columns have the same name")
    if (
        hasattr(type(frame), "sparse")
        and hasattr(frame, "sparse")
        and all(getattr(dtype, "fill_value", None) == 0 for dtype in frame.dtypes)
    ):
        return Table(checked_csr(two_dimensional(frame.sparse.to_coo())), names)
    values = frame.to_numpy()
    if values.dtype.kind not in "biuf" or has_flags_among_numbers(frame):
        values = cells_of(frame)
    return Table(two_dimensional(values), None if names == list(range(len(names))) else names, frame)


def cells_of(frame: Any) -> np.ndarray:
    """A frame's own conversion can turn a column's values into another column's type."""
    cells = np.empty(frame.shape, object)
    for index, name in enumerate(frame.columns):
        cells[:, index] = np.fromiter(frame[name].to_list(), object, len(cells))
    return cells


def has_flags_among_numbers(frame: Any) -> bool:
    return hasattr(frame, "schema") and "Boolean" in {type(dtype).__name__ for dtype in frame.dtypes}


def from_array(array: Any) -> list[Any] | Table:
    if array.ndim == 1 and array.dtype.kind in "OUT":  # a column of messages, in which a missing one is empty
        return [row if type(row) is str or not is_missing(row) else {} for row in array.tolist()]
    return Table(two_dimensional(array))


def two_dimensional(array: Any) -> Any:
    if array.dtype.kind == "c":
        raise BadMessage("Complex data not supported")
    if array.ndim != 2:
        raise BadMessage(
            f"X must have 2 dimensions, not {array.ndim}. Reshape your data with X.reshape(1, -1) if it is one "
            "row, or X.reshape(-1, 1) if it is one column"
        )
    if array.shape[1] == 0:
        raise BadMessage(f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def size_of(batch: list[Any] | Table) -> int:
    return len(batch) if isinstance(batch, list) else batch.values.shape[0]


def as_labels(y: Any, rows: int) -> list[Any] | np.ndarray:
    if y is None:
        raise BadMessage("this estimator requires y to be passed, but the target y is None")
    if type(y) is list or (
        not hasattr(y, "__array__") and isinstance(y, Iterable) and not isinstance(y, str)
    ):
        labels: Any = list(y)
        if labels and isinstance(labels[0], list | np.ndarray):
            return as_labels(np.array(labels, object), rows)
    else:
        refuse_masked(y, "y")
        labels = np.asarray(y)
        if labels.ndim == 2 and labels.shape[1] == 1:
            category = getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected.",
                category,
                skip_file_prefixes=(os.path.dirname(__file__),),
            )
            labels = labels[:, 0]
        if labels.ndim != 1:
            raise BadMessage(f"y should be a 1d array of labels, not one of shape {labels.shape}")
    if len(labels) != rows:
        raise BadMessage(f"X has {rows} rows, but y has {len(labels)} labels")
    return labels


def as_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    refuse_masked(sample_weight, "sample_weight")
    try:
        weights = np.array(sample_weight, float)
    except ValueError, TypeError:
        raise BadMessage("sample_weight must hold numbers") from None
    if weights.ndim and weights.shape != (rows,):
        raise BadMessage(f"X has {rows} rows, but sample_weight has the shape {weights.shape}")
    return weights if weights.ndim else np.full(rows, weights)
