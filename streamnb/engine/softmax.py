"""Turns runs of scores, one run a message, into probabilities or their logs."""

import cython
import numpy as np
from cython.cimports.libc.math import exp, log

from streamnb.engine.arrays import array_of

SCORES, LOG_PROBABILITIES, PROBABILITIES = RAW, LOGS, SHARES  # the outputs, for Python callers
# numpy's exp is vectorised, which repays calling it from about here.
FEWEST_FOR_NUMPY = cython.declare(cython.Py_ssize_t, 800)
CACHED_SCORES = cython.declare(cython.Py_ssize_t, 1 << 16)


def subtract_best(
    scores: cython.double[::1], start: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.int:
    best = scores[start]
    for place in range(start + 1, start + size):
        best = max(best, scores[place])
    for place in range(start, start + size):
        scores[place] -= best
    return 0


def divide_by_sum(
    shares: cython.double[::1], start: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.int:
    total = 0.0
    for place in range(start, start + size):
        total += shares[place]
    for place in range(start, start + size):
        shares[place] /= total
    return 0


def normalise(scores: cython.double[::1], start: cython.Py_ssize_t, size: cython.Py_ssize_t) -> cython.int:
    """Turns one run into probabilities."""
    subtract_best(scores, start, size)
    for place in range(start, start + size):
        behind = scores[place]
        scores[place] = 1.0 if behind == 0 else 0.0 if behind < -708 else exp(behind)
    return divide_by_sum(scores, start, size)


@cython.cfunc
def normalise_logs(
    scores: cython.double[::1], start: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.int:
    subtract_best(scores, start, size)
    total = 0.0
    for place in range(start, start + size):
        total += exp(scores[place])
    log_total = log(total)
    for place in range(start, start + size):
        scores[place] -= log_total
    return 0


def finish(
    scores: cython.double[::1],
    first: cython.Py_ssize_t,
    rows: cython.Py_ssize_t,
    classes: cython.Py_ssize_t,
    output: cython.int,
) -> cython.int:
    """Turns these runs into the output that was asked for."""
    if rows * classes < FEWEST_FOR_NUMPY:
        for row in range(first, first + rows):
            if output == SHARES:
                normalise(scores, row * classes, classes)
            elif output == LOGS:
                normalise_logs(scores, row * classes, classes)
        return 0
    end = first + rows
    while output != RAW and first < end:
        last = min(end, first + 1 + CACHED_SCORES // classes)
        with cython.nogil:
            for row in range(first, last):
                subtract_best(scores, row * classes, classes)
        behind = array_of(scores)[first * classes : last * classes].reshape(-1, classes)
        with np.errstate(under="ignore"):
            if output == LOGS:
                behind -= np.log(np.exp(behind).sum(axis=1, keepdims=True))
            else:
                np.exp(behind, out=behind)
        with cython.nogil:
            for row in range(first, last if output == SHARES else first):
                divide_by_sum(scores, row * classes, classes)
        first = last
    return 0
