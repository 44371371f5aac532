"""Matrices for the count models. Counts add up and scores are linear, so a large matrix is one product."""

from functools import partial
from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.batch.columns import Columns
from cython.cimports.streamnb.engine.batch.labels import Labels
from cython.cimports.streamnb.engine.batch.matrix import Block
from cython.cimports.streamnb.engine.batch.scorer import Scorer
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.memory import prefetch
from cython.cimports.streamnb.engine.tables.counts import CountTable, room_for

from streamnb.engine.arrays import Array, array_of
from streamnb.engine.batch import scorer
from streamnb.engine.batch.batches import learn_rows, score_block

NEEDS_DENSE = False
LARGEST_TABLE = 1 << 25  # columns times classes; past it, only the sparse rows of the count table are used
CACHED_WEIGHTS = cython.declare(cython.const[cython.int], 1 << 17)
AHEAD = cython.declare(cython.const[cython.int], 24)
SMALLEST_FOR_BLAS = cython.declare(cython.Py_ssize_t, 4000)  # multiplications


def learn_matrix(kernel: CountKernel, matrix: Any, columns: Columns, lessons: Labels) -> None:
    classes = lessons.known + len(lessons.new_labels)
    worthwhile = matrix.size > 1 and matrix.width * classes <= min(LARGEST_TABLE, 16 * matrix.stored)
    if worthwhile and columns.allow_learning_at_once(kernel):
        sums = np.zeros((classes, matrix.width))
        if all(matrix.each_block(partial(sum_block, kernel, columns, lessons, sums))):
            lessons.begin(columns)
            learn_sums(kernel, columns, lessons, sums)
            return
    learn_rows(kernel, matrix, columns, lessons)


def sum_block(
    kernel: CountKernel, columns: Columns, lessons: Labels, sums: cython.double[:, ::1], block: Block
) -> bool:
    """Returns False if the block must be learned row by row."""
    low, high = kernel.value_range(True)
    if not block.check_values(low, high, columns.names) or not block.read_as_counts(
        kernel.marks_presence, kernel.threshold
    ):
        return False
    with cython.nogil:
        for row in range(block.size):
            code, weight = lessons.codes[block.first + row], lessons.weight(block.first + row)
            if block.dense:
                for column in range(block.width):
                    sums[code, column] += weight * block.counts[row * block.width + column]
            else:
                for place in range(block.starts[row], block.starts[row + 1]):
                    sums[code, block.indices[place]] += weight * block.counts[place]
    return True


@cython.cfunc
def learn_sums(
    kernel: CountKernel, columns: Columns, lessons: Labels, sums: cython.double[:, ::1]
) -> cython.int:
    """Learns all the lessons in one update."""
    cells: cython.int[::1] = np.zeros(sums.shape[1], np.intc)
    for code in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            cells[column] += sums[code, column] != 0
    holders: cython.int[::1] = np.empty(sums.shape[0], np.intc)
    classes = lessons.classes_after(0, lessons.codes.shape[0])
    unknown: Bag = None
    if not columns.is_pinned(kernel):
        columns.look_up(kernel)
        unknown = columns.unknown_among(cells)
        kernel.reserve_rows(unknown)
    kernel.table.reserve_cells(plan_moves(kernel.table, columns, sums, cells))

    lessons.weigh_classes(classes, 0, lessons.codes.shape[0])
    if unknown is not None:
        kernel.admit(unknown)
        columns.look_up(kernel)
    table = kernel.table
    for column in range(sums.shape[1]):
        if cells[column] < 0:
            continue
        row = columns.bag.entries[column].row
        if cells[column]:
            table.move_row(row, cells[column])
        held: cython.int = 0
        for code in range(sums.shape[0]):
            holders[held] = code
            held += sums[code, column] != 0
        for index in range(held):
            table.add(row, holders[index], sums[holders[index], column] * kernel.scale)
    return kernel.drop_summaries()


@cython.cfunc
def plan_moves(
    table: CountTable, columns: Columns, sums: cython.double[:, ::1], cells: cython.int[::1]
) -> cython.Py_ssize_t:
    """Turns each column's number of sums into the cells that its row must move to hold, 0 if it need not
    move, or -1 if it has no sums. Returns the room that those moves take."""
    classes: cython.int = sums.shape[0]
    room: cython.Py_ssize_t = 0
    for column in range(sums.shape[1]):
        if not cells[column]:
            cells[column] = -1
            continue
        row = columns.bag.entries[column].row
        if row >= 0 and table.rows[row].room:
            more: cython.int = 0
            for code in range(classes if table.cells_to_hold(row, cells[column], classes) else 0):
                more += sums[code, column] != 0 and table.find_cell(row, code) < 0
            cells[column] = table.cells_to_hold(row, more, classes)
        if cells[column]:
            room += room_for(cells[column], classes)
    return room


@cython.final
@cython.cclass
class WeightTable(Scorer):
    """Each column's weight for each class, asked of the kernel when it is first needed."""

    weights: cython.double[:, ::1]
    versions: cython.longlong[::1]  # of the kernel, for each column

    def __init__(self, width: int, classes: int) -> None:
        Scorer.__init__(self, width, classes)
        self.weights = np.empty((width, classes))
        self.versions = np.zeros(width, np.int64)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def fill(self, kernel: CountKernel, columns: Columns, column: cython.Py_ssize_t) -> cython.int:
        if self.versions[column] != kernel.version:
            entry = columns.bag.entries[column]
            row = entry.row if columns.is_pinned(kernel) else kernel.vocabulary.find(entry.key)
            if row >= 0:
                kernel.weigh(row)
            for rank in range(kernel.classes.size):
                self.weights[column, rank] = kernel.scores[kernel.classes.order[rank]] if row >= 0 else 0.0
            self.versions[column] = kernel.version
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def tabulate(self, kernel: Kernel, columns: Columns) -> cython.int:
        counting: CountKernel = kernel
        for column in range(self.versions.shape[0]):
            self.fill(counting, columns, column)
        return 0

    def tabulate_for(self, kernel: CountKernel, columns: Columns, block: Block) -> None:
        for place in range(block.indices.shape[0]):
            self.fill(kernel, columns, block.indices[place])

    def prepare(self, kernel: Kernel, matrix: Any, columns: Columns) -> None:
        if matrix.dense or matrix.stored >= 4 * matrix.width:
            self.refresh(kernel, columns)
        elif self.whole_at != kernel.version:
            self.write_baseline(kernel)
            matrix.each_block(partial(self.tabulate_for, kernel, columns))

    @cython.cfunc
    @cython.exceptval(-1)
    def write_scores(self, kernel: Kernel, block: Block, scores: cython.double[::1]) -> cython.bint:
        counting: CountKernel = kernel
        if not block.read_as_counts(counting.marks_presence, counting.threshold):
            return False
        classes = self.baseline.shape[0]
        first, last = block.first * classes, (block.first + block.size) * classes
        if block.dense and block.size > 1 and block.counts.shape[0] * classes >= SMALLEST_FOR_BLAS:
            with np.errstate(all="ignore"):
                results = array_of(scores)[first:last].reshape(block.size, classes)
                np.matmul(array_of(block.counts).reshape(block.size, -1), self.weights, out=results)
        elif block.size == 1:
            self.multiply(block, scores)
        else:
            with cython.nogil:
                self.multiply(block, scores)
        finite: cython.bint = True
        for start in range(first, last, classes):
            for rank in range(classes):
                finite &= abs(scores[start + rank]) < 1e30
                scores[start + rank] += self.baseline[rank]
        return finite

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def multiply(self, block: Block, scores: cython.double[::1]) -> cython.int:
        classes = self.baseline.shape[0]
        is_scattered: cython.bint = not block.dense and self.weights.shape[0] * classes > CACHED_WEIGHTS
        for row in range(block.size):
            out: cython.Py_ssize_t = (block.first + row) * classes
            first: cython.Py_ssize_t = row * block.width if block.dense else block.starts[row]
            last: cython.Py_ssize_t = first + block.width if block.dense else block.starts[row + 1]
            for rank in range(classes):
                scores[out + rank] = 0.0
            # Four values a pass: a quarter of the stores, and four rows of weights on their way from memory at once.
            for at in range(first, last - 3, 4):
                if is_scattered:
                    for ahead in range(at + AHEAD, min(at + AHEAD + 4, block.indices.shape[0])):
                        for rank in range(0, classes, 8):
                            prefetch(cython.address(self.weights[block.indices[ahead], rank]))
                        prefetch(cython.address(self.weights[block.indices[ahead], classes - 1]))
                a: float
                b: float
                c: float
                d: float
                a, b, c, d = (
                    block.counts[at],
                    block.counts[at + 1],
                    block.counts[at + 2],
                    block.counts[at + 3],
                )
                i, j = column_at(block, at, first), column_at(block, at + 1, first)
                k, m = column_at(block, at + 2, first), column_at(block, at + 3, first)
                for rank in range(classes):
                    scores[out + rank] += (a * self.weights[i, rank] + b * self.weights[j, rank]) + (
                        c * self.weights[k, rank] + d * self.weights[m, rank]
                    )
            for at in range(last - (last - first) % 4, last):
                a, i = block.counts[at], column_at(block, at, first)
                for rank in range(classes):
                    scores[out + rank] += a * self.weights[i, rank]
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def column_at(block: Block, place: cython.Py_ssize_t, row_start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    return place - row_start if block.dense else block.indices[place]


def score_matrix(kernel: CountKernel, matrix: Any, columns: Columns, results: Array, output: int) -> None:
    if matrix.width * kernel.classes.size > LARGEST_TABLE:
        matrix.each_block(partial(score_block, kernel, columns, results, output))
    else:
        scorer.score_matrix(kernel, matrix, columns, results, output, WeightTable)
