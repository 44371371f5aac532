"""What callers pass as X and y, turned into a list of messages or a matrix. Some errors carry the phrases that
scikit-learn's checks look for."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb.errors import BadMessage, BadMessageType


class Table(NamedTuple):
    """Rows of equal width: a 2-D array, or a CSR matrix. `names` is None unless it came from a data frame."""

    values: Any
    names: list[Any] | None

    def records(self, names: Sequence[Any]) -> list[dict[Any, Any]]:
        rows = self.values if isinstance(self.values, np.ndarray) else self.values.toarray()
        return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


def as_batch(X: Any) -> list[Any] | Table:
    if type(X) is np.ndarray:
        return from_array(X, None)
    if hasattr(X, "tocsr"):
        return from_array(X.tocsr(), None)
    if hasattr(X, "columns") and hasattr(X, "to_numpy"):
        return from_frame(X)
    if isinstance(X, str | bytes | dict):
        raise BadMessageType(
            "X is one message, not a batch: put it in a list, or use the methods that end in _one"
        )
    if isinstance(X, list | tuple | Iterator):
        rows = list(X)
        if not rows or isinstance(rows[0], str) or hasattr(rows[0], "items") or rows[0] is None:
            return rows
        try:
            array = np.array(rows)
        except ValueError:
            raise BadMessage("the rows of X are not all the same length") from None
        return from_array(array if array.dtype.kind in "biufc" else np.array(rows, object), None)
    if hasattr(X, "to_list"):  # a pandas or polars series
        return as_batch(X.to_list())
    return from_array(np.asarray(X), None)


def from_frame(frame: Any) -> list[Any] | Table:
    names = list(frame.columns)
    if len(set(names)) < len(names):
        raise BadMessage("two columns have the same name")
    if (
        hasattr(type(frame), "sparse")
        and hasattr(frame, "sparse")
        and all(t.fill_value == 0 for t in frame.dtypes)
    ):
        return from_array(frame.sparse.to_coo().tocsr(), names)
    values = frame.to_numpy()
    if values.dtype.kind not in "biuf" or has_flags_among_numbers(frame):
        # A frame's own conversion can turn a column's values into another column's type.
        values = np.empty(frame.shape, object)
        for index, name in enumerate(names):
            values[:, index] = np.fromiter(frame[name].to_list(), object, len(values))
    return from_array(values, None if names == list(range(len(names))) else names)


def has_flags_among_numbers(frame: Any) -> bool:
    return hasattr(frame, "schema") and "Boolean" in {type(dtype).__name__ for dtype in frame.dtypes}


def from_array(array: Any, names: list[Any] | None) -> list[Any] | Table:
    if array.dtype.kind == "c":
        raise BadMessage("Complex data not supported")
    if array.ndim == 1 and array.dtype.kind in "OUT":
        return as_batch(array.tolist())
    if array.ndim != 2:
        raise BadMessage(
            f"X must have 2 dimensions, not {array.ndim}. Reshape your data with X.reshape(1, -1) if it is one "
            "row, or X.reshape(-1, 1) if it is one column"
        )
    if array.shape[1] == 0:
        raise BadMessage(f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return Table(array, names)


def size_of(batch: list[Any] | Table) -> int:
    return len(batch) if isinstance(batch, list) else batch.values.shape[0]


def as_labels(y: Any, rows: int) -> list[Any] | np.ndarray:
    if y is None:
        raise BadMessage("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, list | tuple | Iterator):
        labels: Any = list(y)
        if labels and isinstance(labels[0], list | np.ndarray):
            return as_labels(np.array(labels, object), rows)
    else:
        labels = np.asarray(y)
        if labels.ndim == 2 and labels.shape[1] == 1:
            category = getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected.", category, stacklevel=4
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
    try:
        weights = np.array(sample_weight, float)
    except (ValueError, TypeError):
        raise BadMessage("sample_weight must hold numbers") from None
    if weights.ndim and weights.shape != (rows,):
        raise BadMessage(f"X has {rows} rows, but sample_weight has the shape {weights.shape}")
    return weights if weights.ndim else np.full(rows, weights)
