"""Batches, a message at a time, through the kernel's own steps. Every batch is checked whole before it is learned.

Results are flat arrays: a run of scores for each row, in the order of the sorted labels.
"""

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.bag import Bag
from cython.cimports.streamnb.engine.kernel import Kernel, normalise
from cython.cimports.streamnb.engine.lessons import Lessons
from cython.cimports.streamnb.engine.matrix import Block

from streamnb.engine.arrays import Array
from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES

SCORES, LOG_PROBABILITIES, PROBABILITIES = 0, 1, 2  # the outputs
# No text this short can pass the size limit, even once normalised.
SHORT_TEXT = cython.declare(cython.Py_ssize_t, MAX_MESSAGE_BYTES // 18)


class Columns:
    """The features that a matrix's columns stand for, and what has been worked out for them."""

    def __init__(self, kernel: Kernel, names: Sequence[Any], record: dict[Any, Any] | None = None) -> None:
        """The features are `names`, or else those of a message, `record`."""
        self.names = names
        self.bag = Bag()
        self.pinned_at = self.tabulated_at = -1
        if record is None:
            for name in names:
                self.bag.add_name(name, 1.0)
            if self.bag.size < len(names):
                raise BadMessage("two columns have the same name")
        else:
            kernel.changed()
            kernel.walk(record, True)
            for index in range(kernel.bag.size):
                self.bag.add_copy(kernel.bag, index, 1.0)

    def pin(self, kernel: Kernel) -> None:
        """Every column counts in the vocabulary, as in scikit-learn, unless `max_features` leaves no room."""
        if self.pinned_at != kernel.numbering and not 0 < kernel.max_features < self.bag.size:
            kernel.vocabulary.reserve(self.bag.size - np.count_nonzero(self.rows(kernel) >= 0), 0)
            kernel.admit(self.bag)
            for index in range(self.bag.size):
                kernel.vocabulary.pin(self.bag.entries[index].row)
            self.pinned_at = kernel.numbering
            kernel.changed()

    def rows(self, kernel: Kernel) -> Array:
        """Each column's row in the vocabulary, or -1."""
        if self.pinned_at != kernel.numbering:
            kernel.vocabulary.look_up(self.bag)
        rows = np.empty(self.bag.size, np.intc)
        view: cython.int[::1] = rows
        for index in range(self.bag.size):
            view[index] = self.bag.entries[index].row
        return rows


def finish(
    scores: cython.double[::1],
    first: cython.Py_ssize_t,
    rows: cython.Py_ssize_t,
    classes: cython.Py_ssize_t,
    output: cython.int,
) -> cython.int:
    """Turns these rows of scores into the output that was asked for."""
    for row in range(first, first + rows if output else 0):
        normalise(scores, row * classes, classes, output == 1)
    return 0


@cython.cfunc
def write_result(
    kernel: Kernel, results: cython.double[::1], row: cython.Py_ssize_t, output: cython.int
) -> cython.int:
    kernel.ensure_scored()
    classes = kernel.classes.size
    for rank in range(classes):
        results[row * classes + rank] = kernel.scores[kernel.classes.order[rank]]
    return finish(results, row, 1, classes, output)


@cython.cfunc
def is_short_text(kernel: Kernel, message: Any) -> cython.bint:
    """If a kernel takes one such message it takes them all, so checking them need not tokenize them."""
    if type(message) is not dict:
        return type(message) is str and len(message) <= SHORT_TEXT
    size: cython.Py_ssize_t = 0
    for name, value in cython.cast(dict, message).items():
        if type(value) is not str or kernel.fields.get(name) != "text":
            return False
        size += len(name) + len(value)
    return 0 < size <= SHORT_TEXT


def learn_messages(kernel: Kernel, messages: list[Any], lessons: Lessons) -> None:
    kernel.changed()
    takes_text: cython.bint = False
    row: cython.Py_ssize_t = 0
    try:
        for row in range(len(messages)):
            message = messages[row]
            if not (takes_text and is_short_text(kernel, message)):
                kernel.walk(message, True)
                takes_text = takes_text or is_short_text(kernel, message)
    except BadMessage as error:
        raise error.at(row) from None
    lessons.begin()
    for row in range(len(messages)):
        kernel.read(messages[row], True)
        lessons.teach(row)


def score_messages(
    kernel: Kernel, messages: list[Any], results: cython.double[::1], output: cython.int
) -> None:
    row: cython.Py_ssize_t = 0
    try:
        for row in range(len(messages)):
            kernel.drop_message()
            kernel.encode(messages[row], False)
            write_result(kernel, results, row, output)
    except BadMessage as error:
        raise error.at(row) from None


@cython.cfunc
def read_row(kernel: Kernel, block: Block, row: cython.Py_ssize_t, columns: Columns) -> cython.int:
    kernel.drop_message()
    kernel.bag.clear()
    if block.dense:
        for column in range(block.width):
            kernel.take_column(columns.bag, column, block.values[row * block.width + column])
    else:
        for place in range(block.starts[row], block.starts[row + 1]):
            kernel.take_column(columns.bag, block.indices[place], block.values[place])
    return kernel.finish_encoding()


def learn_block(kernel: Kernel, columns: Columns, lessons: Lessons, block: Block) -> None:
    for row in range(block.size):
        if kernel.max_features and columns.pinned_at != kernel.numbering:  # eviction has acted
            columns.pin(kernel)
        read_row(kernel, block, row, columns)
        lessons.teach(block.first + row)


def score_block(
    kernel: Kernel, columns: Columns, results: cython.double[::1], output: cython.int, block: Block
) -> None:
    for row in range(block.size):
        read_row(kernel, block, row, columns)
        write_result(kernel, results, block.first + row, output)


def begin_matrix(kernel: Kernel, matrix: Any, columns: Columns, lessons: Lessons) -> bool:
    """Checks the matrix, then readies the kernel for it. Returns whether no value is missing."""
    low, high = kernel.value_range(True)
    complete = all(matrix.each_block(lambda block: block.check_values(low, high, columns.names), 0.5))
    lessons.begin()
    columns.pin(kernel)
    return complete


def can_learn_at_once(kernel: Kernel, columns: Columns) -> bool:
    """Forgetting and eviction act between messages."""
    return (
        kernel.growth == 1
        and columns.pinned_at == kernel.numbering
        and not (0 < kernel.max_features < kernel.vocabulary.size)
    )
