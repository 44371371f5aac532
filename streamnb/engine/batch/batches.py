"""Batches, a message at a time, through the kernel's own steps. Every batch is checked whole before it is learned.

Compiled loops run no signal handlers of their own accord, so these ask for them between messages.

Results are flat arrays: a run of scores for each row, in the order of the sorted labels.
"""

from functools import partial
from typing import Any

import cython
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.streamnb.engine.batch.columns import Columns
from cython.cimports.streamnb.engine.batch.labels import Labels
from cython.cimports.streamnb.engine.batch.matrix import Block
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.softmax import finish

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES

# No text this short can pass the size limit, even once normalised.
SHORT_TEXT = cython.declare(cython.Py_ssize_t, MAX_MESSAGE_BYTES // 18)


@cython.cfunc
def write_scores(kernel: Kernel, results: cython.double[::1], row: cython.Py_ssize_t) -> cython.int:
    kernel.ensure_scored()
    classes = kernel.classes.size
    for rank in range(classes):
        results[row * classes + rank] = kernel.scores[kernel.classes.order[rank]]
    return 0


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


def learn_messages(
    kernel: Kernel, messages: list[Any], lessons: Labels, columns: Columns | None = None
) -> None:
    """`columns` are pinned first."""
    takes_text: cython.bint = False
    row: cython.Py_ssize_t = 0
    try:
        for row in range(len(messages)):
            message = messages[row]
            if not (takes_text and is_short_text(kernel, message)):
                PyErr_CheckSignals()
                kernel.walk(message, True)
                takes_text = takes_text or is_short_text(kernel, message)
    except BadMessage as error:
        raise error.at(row) from None
    lessons.begin(columns)
    for row in range(len(messages)):
        PyErr_CheckSignals()
        kernel.read(messages[row], True)
        lessons.teach(row)


def score_messages(
    kernel: Kernel, messages: list[Any], results: cython.double[::1], output: cython.int
) -> bool:
    """Returns whether the model knows any of their features."""
    known: cython.bint = False
    row: cython.Py_ssize_t = 0
    try:
        for row in range(len(messages)):
            PyErr_CheckSignals()
            kernel.encode(messages[row], False)
            write_scores(kernel, results, row)
            for index in range(0 if known else kernel.bag.size):
                known |= kernel.bag.entries[index].row >= 0
    except BadMessage as error:
        raise error.at(row) from None
    finish(results, 0, len(messages), kernel.classes.size, output)
    return known


@cython.cfunc
def read_row(kernel: Kernel, block: Block, row: cython.Py_ssize_t, columns: Columns) -> cython.int:
    kernel.empty_bag()
    if block.dense:
        for column in range(block.width):
            kernel.take_column(columns.bag, column, block.values[row * block.width + column])
    else:
        for place in range(block.starts[row], block.starts[row + 1]):
            kernel.take_column(columns.bag, block.indices[place], block.values[place])
    return kernel.finish_encoding()


def learn_block(kernel: Kernel, columns: Columns, lessons: Labels, block: Block) -> None:
    for row in range(block.size):
        if kernel.max_features:  # eviction may have acted
            columns.pin(kernel)
        read_row(kernel, block, row, columns)
        lessons.teach(block.first + row)


def score_block(
    kernel: Kernel, columns: Columns, results: cython.double[::1], output: cython.int, block: Block
) -> None:
    low, high = kernel.value_range(False)
    block.check_values(low, high, columns.names)
    for row in range(block.size):
        read_row(kernel, block, row, columns)
        write_scores(kernel, results, block.first + row)
    finish(results, block.first, block.size, kernel.classes.size, output)


def learn_rows(kernel: Kernel, matrix: Any, columns: Columns, lessons: Labels) -> None:
    begin_matrix(kernel, matrix, columns, lessons)
    matrix.each_block(partial(learn_block, kernel, columns, lessons))


def begin_matrix(kernel: Kernel, matrix: Any, columns: Columns, lessons: Labels) -> None:
    """Checks the matrix, then readies the kernel for it."""
    low, high = kernel.value_range(True)
    matrix.each_block(lambda block: block.check_values(low, high, columns.names), 0.5)
    lessons.begin(columns)
