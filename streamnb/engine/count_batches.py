"""Matrices for the count models. Counts add up and scores are linear, so a large matrix is one product."""

from functools import partial
from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.batches import Columns, finish
from cython.cimports.streamnb.engine.counting import CountKernel
from cython.cimports.streamnb.engine.lessons import Lessons
from cython.cimports.streamnb.engine.matrix import Block

from streamnb.engine.arrays import Array
from streamnb.engine.batches import begin_matrix, can_learn_at_once, learn_block, score_block

NEEDS_DENSE = False
LARGEST_TABLE = 1 << 25  # columns times classes; past it, only the sparse rows of the count table are used


def learn_matrix(kernel: CountKernel, matrix: Any, columns: Columns, lessons: Lessons) -> None:
    complete = begin_matrix(kernel, matrix, columns, lessons)
    cells = matrix.width * (lessons.known + len(lessons.new_labels))
    worthwhile = cells <= min(LARGEST_TABLE, 16 * matrix.stored) and matrix.size > 1
    if not (
        complete
        and worthwhile
        and can_learn_at_once(kernel, columns)
        and add_at_once(kernel, matrix, columns, lessons)
    ):
        matrix.each_block(partial(learn_block, kernel, columns, lessons))


def add_at_once(kernel: CountKernel, matrix: Any, columns: Columns, lessons: Lessons) -> bool:
    classes: cython.Py_ssize_t = lessons.known + len(lessons.new_labels)
    sums: cython.double[:, ::1] = np.zeros((classes, matrix.width))
    if not all(matrix.each_block(partial(sum_block, kernel, lessons, sums))):
        return False
    lessons.weigh_classes()
    for column in range(sums.shape[1]):
        row = columns.bag.entries[column].row
        holders: cython.int = 0
        for code in range(classes):
            holders += sums[code, column] != 0
        kernel.table.expect(row, holders)
        for code in range(classes if holders else 0):
            if sums[code, column] != 0:
                kernel.table.add(row, code, sums[code, column] * kernel.scale)
    kernel.drop_summaries()
    return True


def sum_block(kernel: CountKernel, lessons: Lessons, sums: cython.double[:, ::1], block: Block) -> bool:
    counts: cython.const[cython.double][::1] = kernel.counts_in(block)
    if counts is None:
        return False
    with cython.nogil:
        for row in range(block.size):
            code, weight = lessons.codes[block.first + row], lessons.weight(block.first + row)
            if block.dense:
                for column in range(block.width):
                    sums[code, column] += weight * counts[row * block.width + column]
            else:
                for place in range(block.starts[row], block.starts[row + 1]):
                    sums[code, block.indices[place]] += weight * counts[place]
    return True


@cython.final
@cython.cclass
class WeightTable:
    """Each column's weight for each class, asked of the kernel when first needed and kept until it changes."""

    weights: cython.double[:, ::1]
    baseline: cython.double[::1]
    versions: cython.longlong[::1]  # of the kernel, for each column
    whole_at: cython.longlong

    def __init__(self, width: int, classes: int) -> None:
        self.weights = np.empty((width, classes))
        self.baseline = np.empty(classes)
        self.versions = np.zeros(width, np.int64)
        self.whole_at = -1

    @cython.cfunc
    @cython.exceptval(-1)
    def fill(self, kernel: CountKernel, columns: Columns, column: cython.Py_ssize_t) -> cython.int:
        entry = columns.bag.entries[column]
        row = entry.row if columns.pinned_at == kernel.numbering else kernel.vocabulary.find(entry.key)
        if row >= 0:
            kernel.weigh(row)
        for rank in range(kernel.classes.size):
            self.weights[column, rank] = kernel.scores[kernel.classes.order[rank]] if row >= 0 else 0.0
        self.versions[column] = kernel.version
        return 0

    def fill_for_block(self, kernel: CountKernel, columns: Columns, block: Block) -> None:
        for place in range(block.indices.shape[0]):
            if self.versions[block.indices[place]] != kernel.version:
                self.fill(kernel, columns, block.indices[place])

    def refresh(self, kernel: CountKernel, matrix: Any, columns: Columns) -> None:
        kernel.scored = False
        kernel.write_baseline()
        for rank in range(kernel.classes.size):
            self.baseline[rank] = kernel.scores[kernel.classes.order[rank]]
        if self.whole_at == kernel.version:
            return
        if not matrix.dense and matrix.stored < 4 * matrix.width:
            matrix.each_block(partial(self.fill_for_block, kernel, columns))
            return
        for column in range(self.versions.shape[0]):
            if self.versions[column] != kernel.version:
                self.fill(kernel, columns, column)
        self.whole_at = kernel.version

    def score(
        self, kernel: CountKernel, columns: Columns, results: Array, output: cython.int, block: Block
    ) -> Any:
        """Returns the block if it must be scored a row at a time."""
        low, high = kernel.value_range(False)
        array = kernel.counts_in(block) if block.check_values(low, high, columns.names) else None
        if array is None:
            return block
        counts: cython.const[cython.double][::1] = array
        scores: cython.double[::1] = results
        classes = self.baseline.shape[0]
        if block.dense:
            rows = results[block.first * classes : (block.first + block.size) * classes]
            np.matmul(array.reshape(block.size, -1), self.weights, out=rows.reshape(-1, classes))
        with cython.nogil:
            for row in range(block.size):
                start = (block.first + row) * classes
                for rank in range(classes):
                    scores[start + rank] = self.baseline[rank] + (
                        scores[start + rank] if block.dense else 0.0
                    )
                if not block.dense:
                    self.add_row(block, counts, row, scores, start)
            finish(scores, block.first, block.size, classes, output)
        return None

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def add_row(
        self,
        block: Block,
        counts: cython.const[cython.double][::1],
        row: cython.Py_ssize_t,
        scores: cython.double[::1],
        start: cython.Py_ssize_t,
    ) -> cython.int:
        first, last = block.starts[row], block.starts[row + 1]
        classes = self.baseline.shape[0]
        a: float
        b: float
        c: float
        d: float
        # Four classes a pass, so that the sums stay in registers.
        for rank in range(0, classes - 3, 4):
            a, b, c, d = 0.0, 0.0, 0.0, 0.0
            for place in range(first, last):
                count, column = counts[place], block.indices[place]
                a += count * self.weights[column, rank]
                b += count * self.weights[column, rank + 1]
                c += count * self.weights[column, rank + 2]
                d += count * self.weights[column, rank + 3]
            scores[start + rank] += a
            scores[start + rank + 1] += b
            scores[start + rank + 2] += c
            scores[start + rank + 3] += d
        for rank in range(classes - classes % 4, classes):
            a = 0.0
            for place in range(first, last):
                a += counts[place] * self.weights[block.indices[place], rank]
            scores[start + rank] += a
        return 0


def score_matrix(kernel: CountKernel, matrix: Any, columns: Columns, results: Array, output: int) -> None:
    def row_by_row(block: Block) -> None:
        low, high = kernel.value_range(False)
        block.check_values(low, high, columns.names)
        score_block(kernel, columns, results, output, block)

    classes = kernel.classes.size
    if matrix.width * classes > LARGEST_TABLE:
        matrix.each_block(row_by_row)
        return
    table: WeightTable = columns.tabulated
    if table is None or table.baseline.shape[0] != classes:
        table = columns.tabulated = WeightTable(matrix.width, classes)
    table.refresh(kernel, matrix, columns)
    for block in matrix.each_block(partial(table.score, kernel, columns, results, output), 2 + classes / 2):
        if block is not None:
            row_by_row(block)
