"""Matrices for the Gaussian model. Every row has the same features, so they are looked up once."""

from functools import partial
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import M_PI, log
from cython.cimports.streamnb.engine.batch.columns import Columns
from cython.cimports.streamnb.engine.batch.labels import Labels
from cython.cimports.streamnb.engine.batch.matrix import Block
from cython.cimports.streamnb.engine.batch.scorer import Scorer
from cython.cimports.streamnb.engine.kernels.gaussian import GaussianKernel, smoothed
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.products import Products
from cython.cimports.streamnb.engine.tables.welford import Moments, WelfordColumns

from streamnb.engine.arrays import Array
from streamnb.engine.batch import scorer
from streamnb.engine.batch.batches import begin_matrix, learn_rows
from streamnb.engine.batch.matrix import in_threads
from streamnb.engine.tables.welford import MOMENTS

NEEDS_DENSE = True  # a zero is a measurement like any other


def learn_matrix(kernel: GaussianKernel, matrix: Any, columns: Columns, lessons: Labels) -> None:
    if not columns.allow_learning_at_once(kernel):
        learn_rows(kernel, matrix, columns, lessons)
    elif (moments := learned_aside(kernel, matrix, columns, lessons)) is not None:
        lessons.begin(columns)
        take_moments(kernel, columns.rows(kernel), lessons, moments)
    else:
        begin_matrix(kernel, matrix, columns, lessons)
        matrix.each_block(partial(add_block, kernel, columns.rows(kernel), lessons))


def take_moments(
    kernel: GaussianKernel, rows: cython.const[cython.int][::1], lessons: Labels, moments: Moments[:, ::1]
) -> None:
    """Learns all the lessons in one update, given the moments that they leave in these rows."""
    count = lessons.codes.shape[0]
    lessons.weigh_classes(lessons.classes_after(0, count), 0, count)
    for column in range(moments.shape[0]):
        for code in range(moments.shape[1]):
            kernel.table.cells[rows[column], code] = moments[column, code]


def add_block(
    kernel: GaussianKernel, rows: cython.const[cython.int][::1], lessons: Labels, block: Block
) -> None:
    end = block.first + block.size
    lessons.weigh_classes(lessons.classes_after(block.first, end), block.first, end)
    with cython.nogil:
        for row in range(block.size):
            if weight := lessons.weight(block.first + row):
                code = lessons.codes[block.first + row]
                kernel.table.add_row(block.values, row * block.width, rows, code, weight * kernel.scale)


def learned_aside(kernel: GaussianKernel, matrix: Any, columns: Columns, lessons: Labels) -> Any:
    """The columns' moments after a large matrix, in one pass: a missing or huge value shows in the result.

    None in that case, for a small matrix, or where earlier missing values have left the columns' weights unequal.
    """
    classes = lessons.known + len(lessons.new_labels)
    if (
        matrix.size < 32 * classes
        or matrix.stored < 20_000
        or (lessons.weighted and np.min(lessons.weights) < 1e-9)
    ):
        return None
    rows = columns.rows(kernel)
    before = np.zeros((matrix.width, classes), MOMENTS)
    before[rows >= 0, : lessons.known] = kernel.table.moments()[rows[rows >= 0]]
    if np.any(before["weight"] != before["weight"][0]):
        return None

    def learn_columns(share: slice) -> Array:
        copy = WelfordColumns(before[share])
        matrix.each_block(partial(add_block_aside, copy, share.start, lessons, kernel.scale))
        return copy.moments()

    # Threads share out the columns, as the rows must be learned in order. Narrow rows are not worth splitting.
    after = np.concatenate(in_threads(learn_columns, matrix.width, matrix.stored * (matrix.width >= 64)))
    return after if np.all(np.abs(after["mean"]) < 1e100) and np.all(after["variance"] < 1e200) else None


def add_block_aside(
    copy: WelfordColumns, first_column: cython.Py_ssize_t, lessons: Labels, scale: float, block: Block
) -> None:
    with cython.nogil:
        for row in range(block.size):
            code, weight = lessons.codes[block.first + row], lessons.weight(block.first + row)
            copy.add_row(block.values, row * block.width + first_column, code, weight * scale)


@cython.final
@cython.cclass
class Densities(Scorer):
    """Each class's log density over the columns, as baseline - sum of precision * (value - mean) ** 2."""

    means: cython.double[:, ::1]
    precisions: cython.double[:, ::1]
    variances: Products

    def __init__(self, width: int, classes: int) -> None:
        Scorer.__init__(self, width, classes)
        self.means, self.precisions = np.empty((2, classes, width))
        self.variances = Products()
        self.variances.reserve(classes)

    @cython.cfunc
    @cython.exceptval(-1)
    def tabulate(self, kernel: Kernel, columns: Columns) -> cython.int:
        gaussian: GaussianKernel = kernel
        columns.look_up(kernel)
        variances = self.variances
        variances.reset(kernel.classes.size)
        used: cython.int = 0
        for column in range(columns.bag.size):
            row = columns.bag.entries[column].row
            pooled: Moments = gaussian.table.spread(row) if row >= 0 else Moments(0, 0, 0)
            used += pooled.weight != 0
            for rank in range(kernel.classes.size):
                self.means[rank, column], self.precisions[rank, column] = 0.0, 0.0
                if pooled.weight:
                    cell = gaussian.table.cells[row, kernel.classes.order[rank]]
                    moments = smoothed(cell, pooled, gaussian.smoothing)
                    self.means[rank, column] = moments.mean
                    self.precisions[rank, column] = 0.5 / moments.variance
                    variances.multiply(rank, moments.variance)
        variances.settle()
        for rank in range(kernel.classes.size):
            self.baseline[rank] -= (used * log(2 * M_PI) + variances.logs[rank]) / 2
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def write_scores(self, kernel: Kernel, block: Block, scores: cython.double[::1]) -> cython.bint:
        if block.size == 1:
            return self.write_densities(block, scores)
        with cython.nogil:
            return self.write_densities(block, scores)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write_densities(self, block: Block, scores: cython.double[::1]) -> cython.bint:
        classes, width = self.means.shape[0], self.means.shape[1]
        finite: cython.bint = True
        for row in range(block.size):
            start = row * width
            for rank in range(classes):
                # Four sums, which the compiler packs into vectors.
                a, b, c, d = 0.0, 0.0, 0.0, 0.0
                for column in range(0, width - 3, 4):
                    a += self.penalty(rank, column, block.values[start + column])
                    b += self.penalty(rank, column + 1, block.values[start + column + 1])
                    c += self.penalty(rank, column + 2, block.values[start + column + 2])
                    d += self.penalty(rank, column + 3, block.values[start + column + 3])
                for column in range(width - width % 4, width):
                    a += self.penalty(rank, column, block.values[start + column])
                total = (a + c) + (b + d)
                finite &= total < 1e200
                scores[(block.first + row) * classes + rank] = self.baseline[rank] - total
        return finite

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def penalty(self, rank: cython.Py_ssize_t, column: cython.Py_ssize_t, value: float) -> float:
        distance = value - self.means[rank, column]
        return distance * distance * self.precisions[rank, column]


def score_matrix(kernel: GaussianKernel, matrix: Any, columns: Columns, results: Array, output: int) -> None:
    scorer.score_matrix(kernel, matrix, columns, results, output, Densities)
