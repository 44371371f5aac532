"""Scoring a matrix from a table that is made for its columns, and kept until the kernel changes."""

from functools import partial
from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.batch.columns import Columns
from cython.cimports.streamnb.engine.batch.matrix import Block
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.kernels.shared import SharedKernel
from cython.cimports.streamnb.engine.softmax import finish

from streamnb.engine.arrays import Array
from streamnb.engine.batch.batches import score_block

NDARRAY = cython.declare(object, np.ndarray)


class Scorer:
    """Its classes are in sorted order. What its quick arithmetic cannot do, the kernel does row by row."""

    def __init__(self, width: int, classes: int) -> None:
        self.baseline = np.empty(classes)
        self.whole_at = -1  # the kernel's version when every column was tabulated
        self.row = None

    def tabulate(self, kernel: Kernel, columns: Columns) -> cython.int:
        raise NotImplementedError

    def write_scores(self, kernel: Kernel, block: Block, scores: cython.double[::1]) -> cython.bint:
        """Returns False where a value is missing or far out."""
        raise NotImplementedError

    def prepare(self, kernel: Kernel, matrix: Any, columns: Columns) -> None:
        self.refresh(kernel, columns)

    def write_baseline(self, kernel: Kernel) -> cython.int:
        kernel.empty_bag()
        kernel.write_baseline()
        for rank in range(kernel.classes.size):
            self.baseline[rank] = kernel.scores[kernel.classes.order[rank]]
        return 0

    def refresh(self, kernel: Kernel, columns: Columns) -> cython.int:
        if self.whole_at != kernel.version:
            self.write_baseline(kernel)
            self.tabulate(kernel, columns)
            self.whole_at = kernel.version
        return 0

    def score(self, kernel: Kernel, scores: cython.double[::1], output: cython.int, block: Block) -> Any:
        """Returns the block if it could not be scored."""
        if not self.write_scores(kernel, block, scores):
            return block
        finish(scores, block.first, block.size, self.baseline.shape[0], output)
        return None

    def expect_rows_like(self, row: Array, column_names: Any) -> None:
        """Such a row stands for this scorer's columns for as long as the kernel has these `column_names`."""
        values, results = np.empty(row.shape), np.empty((1, self.baseline.shape[0]))
        self.row, self.row_scores = Block(values, 0, 1, False), results[0]
        self.row_values, self.row_results, self.row_names = values, results, column_names


def score_matrix(
    kernel: Kernel, matrix: Any, columns: Columns, results: Array, output: int, scorer_class: Any
) -> None:
    scorer: Scorer = columns.scorer
    if scorer is None or scorer.baseline.shape[0] != kernel.classes.size:
        scorer = columns.scorer = scorer_class(matrix.width, kernel.classes.size)
    scorer.prepare(kernel, matrix, columns)
    for block in matrix.each_block(
        partial(scorer.score, kernel, results, output), 1 + kernel.classes.size / 2
    ):
        if block is not None:
            score_block(kernel, columns, results, output, block)


def score_row(shared: SharedKernel, X: Any, output: cython.int) -> Any:
    """For one more bare row like the last: its results, from buffers that are ready. Otherwise None.

    Checking and wrapping a new array would take many times as long as scoring it.
    """
    brief = shared.lock.acquire()
    try:
        kernel = shared.kernel
        if type(X) is not NDARRAY or not isinstance(kernel.columns, Columns):
            return None
        columns: Columns = kernel.columns
        scorer: Scorer = columns.scorer
        if scorer is None or scorer.row is None or scorer.row_names is not kernel.column_names:
            return None
        classes = scorer.baseline.shape[0]
        if classes != kernel.classes.size or kernel.classes.total == 0:
            return None
        if X.shape != scorer.row_values.shape or X.dtype.kind not in "biuf":
            return None
        kernel.prepare()
        scorer.row_values[...] = X
        scorer.refresh(kernel, columns)
        if not scorer.write_scores(kernel, scorer.row, scorer.row_scores):
            return None
        finish(scorer.row_scores, 0, 1, classes, output)
        return scorer.row_results.copy()
    finally:
        shared.lock.release(brief)
