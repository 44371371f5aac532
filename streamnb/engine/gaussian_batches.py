"""Matrices for the Gaussian model. Every row has the same features, so they are looked up once."""

from functools import partial
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import M_PI, log
from cython.cimports.streamnb.engine.batches import Columns, finish
from cython.cimports.streamnb.engine.gaussian import GaussianKernel
from cython.cimports.streamnb.engine.lessons import Lessons
from cython.cimports.streamnb.engine.matrix import Block
from cython.cimports.streamnb.engine.welford import Moments

from streamnb.engine.arrays import Array
from streamnb.engine.batches import begin_matrix, can_learn_at_once, learn_block, score_block

NEEDS_DENSE = True  # a zero is a measurement like any other


def learn_matrix(kernel: GaussianKernel, matrix: Any, columns: Columns, lessons: Lessons) -> None:
    begin_matrix(kernel, matrix, columns, lessons)
    if can_learn_at_once(kernel, columns):
        lessons.weigh_classes()
        matrix.each_block(partial(add_block, kernel, columns.rows(kernel), lessons))
    else:
        matrix.each_block(partial(learn_block, kernel, columns, lessons))


def add_block(
    kernel: GaussianKernel, rows: cython.const[cython.int][::1], lessons: Lessons, block: Block
) -> None:
    with cython.nogil:
        for row in range(block.size):
            if weight := lessons.weight(block.first + row):
                code = lessons.codes[block.first + row]
                kernel.table.add_row(block.values, row * block.width, rows, code, weight * kernel.scale)


@cython.final
@cython.cclass
class Densities:
    """Each class's log density over the columns, as baseline - sum of precision * (value - mean) ** 2."""

    means: cython.double[:, ::1]
    precisions: cython.double[:, ::1]
    baseline: cython.double[::1]

    def __init__(self, kernel: GaussianKernel, columns: Columns) -> None:
        moments: Moments[:, ::1] = kernel.distributions(columns.rows(kernel))
        self.means = np.zeros((moments.shape[1], moments.shape[0]))
        self.precisions = np.zeros((moments.shape[1], moments.shape[0]))
        self.baseline = np.empty(moments.shape[1])
        kernel.scored = False
        kernel.write_baseline()
        for rank in range(moments.shape[1]):
            code = kernel.classes.order[rank]
            self.baseline[rank] = kernel.scores[code]
            for column in range(moments.shape[0]):
                if moments[column, code].weight:
                    self.means[rank, column] = moments[column, code].mean
                    self.precisions[rank, column] = 0.5 / moments[column, code].variance
                    self.baseline[rank] -= log(2 * M_PI * moments[column, code].variance) / 2

    def score(self, scores: cython.double[::1], output: cython.int, block: Block) -> Any:
        """Returns the block if it must be scored a row at a time: a value is missing, or far out."""
        classes, width = self.means.shape[0], self.means.shape[1]
        plain: cython.bint = True
        with cython.nogil:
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
                    plain &= total < 1e280
                    scores[(block.first + row) * classes + rank] = self.baseline[rank] - total
            finish(scores, block.first, block.size, classes, output)
        return None if plain else block

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def penalty(self, rank: cython.Py_ssize_t, column: cython.Py_ssize_t, value: float) -> float:
        distance = value - self.means[rank, column]
        return distance * distance * self.precisions[rank, column]


def score_matrix(kernel: GaussianKernel, matrix: Any, columns: Columns, results: Array, output: int) -> None:
    if columns.tabulated_at != kernel.version:
        columns.tabulated, columns.tabulated_at = Densities(kernel, columns), kernel.version
    low, high = kernel.value_range(False)

    def at_once(block: Block) -> Any:
        complete = block.check_values(low, high, columns.names)
        return columns.tabulated.score(results, output, block) if complete else block

    for block in matrix.each_block(at_once, 1 + kernel.classes.size):
        if block is not None:
            score_block(kernel, columns, results, output, block)
