"""The models whose features are numbers, and which therefore take a table of numbers whole."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from streamnb.engine.batch.columns import Columns
from streamnb.engine.batch.labels import Labels
from streamnb.engine.batch.matrix import Matrix
from streamnb.engine.kernels.kernel import Kernel
from streamnb.errors import BadMessageType
from streamnb.models.base import Model
from streamnb.models.inputs import Table


class NumericModel[K: Kernel](Model[K]):
    _matrices: ClassVar[Any]
    """The engine module whose `learn_matrix` and `score_matrix` serve this model."""

    def _as_matrix(self, kernel: K, table: Table, names: Sequence[Any]) -> tuple[Matrix, Columns] | None:
        """None for a table that must be read as records."""
        if kernel.fields and any(kernel.fields.get(name) == "category" for name in names):
            return None
        values = table.values
        if values.dtype.kind not in "biuf":
            values = numbers_in(values)
            if values is None:
                return None
        if kernel.columns is None or kernel.columns.names != names:
            kernel.columns = Columns(kernel, names)
        return Matrix(values, self._matrices.NEEDS_DENSE), kernel.columns

    def _learn_table(self, kernel: K, table: Table, names: Sequence[Any], lessons: Labels) -> None:
        if (prepared := self._as_matrix(kernel, table, names)) is None:
            super()._learn_table(kernel, table, names, lessons)
        else:
            self._matrices.learn_matrix(kernel, *prepared, lessons)

    def _score_table(
        self, kernel: K, table: Table, names: Sequence[Any], results: np.ndarray, output: int
    ) -> None:
        if (prepared := self._as_matrix(kernel, table, names)) is None:
            super()._score_table(kernel, table, names, results, output)
        else:
            matrix, columns = prepared
            self._matrices.score_matrix(kernel, matrix, columns, results, output)
            if (
                matrix.size == 1
                and table.names is None
                and columns.scorer
                and matrix.source is table.values
                and isinstance(table.values, np.ndarray)
            ):
                columns.scorer.expect_rows_like(table.values, kernel.column_names)


def numbers_in(values: np.ndarray) -> np.ndarray | None:
    """An array of objects as floats, if they are all numbers or missing."""
    kinds = {type(value) for value in values.flat}
    if dict in kinds:
        raise BadMessageType("a cell of the X argument must be a string or a number, not a dict")
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType")}
    if not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds - missing):
        return None
    try:
        floats = [np.nan if type(value) in missing else float(value) for value in values.flat]
    except OverflowError, TypeError:
        return None
    return np.array(floats).reshape(values.shape)
