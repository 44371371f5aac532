"""Complement scores: each occurrence counts against a class by its share in all the other classes."""

import cython
import numpy as np
from cython.cimports.libc.math import llround, log
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.products import RecentLogs

from streamnb.errors import BadSetting

UNIT = cython.declare(cython.double, 2.0**32)


@cython.cclass
class ComplementKernel(CountKernel):
    """With `norm`, a class's weights are divided by their sum over the whole vocabulary.

    Lessons keep those sums current. They are integers, so they equal fresh sums whatever their history.
    """

    norm: cython.bint
    denominators: cython.double[::1]
    log_denominators: RecentLogs
    shared_sum: cython.longlong
    class_sums: cython.longlong[::1]
    upkeep_left: cython.Py_ssize_t  # below zero, summing afresh is the cheaper way, and the sums are stale

    def configure(self) -> None:
        if self.settings["class_prior"] is not None:
            raise BadSetting("ComplementNB cannot use a class_prior: its scores have no prior in them")
        CountKernel.configure(self)
        self.norm = bool(self.settings["norm"])

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_classes(self, classes: cython.int) -> cython.int:
        self.denominators, self.log_denominators = np.zeros(classes), RecentLogs(classes)
        return CountKernel.reserve_classes(self, classes)

    @cython.cfunc
    @cython.exceptval(-1)
    def drop_summaries(self) -> cython.int:
        self.upkeep_left = -1
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def track_row(self, row: cython.int, sign: cython.int) -> cython.int:
        header = self.table.rows[row]
        alpha = self.alpha * self.scale
        smoothed = header.total + alpha
        self.shared_sum += sign * llround(UNIT * log(smoothed / alpha))
        for cell in range(header.start, header.start + header.length):
            if self.table.counts[cell] != 0:
                others = max(header.total - self.table.counts[cell], 0) + alpha
                self.class_sums[self.table.owners[cell]] += sign * llround(UNIT * log(others / smoothed))
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def track(self, code: cython.int, sign: cython.int) -> cython.int:
        self.upkeep_left = self.upkeep_left - self.bag.size if self.growth == 1 else -1
        if self.upkeep_left >= 0:
            for index in range(self.bag.size):
                if self.bag.entries[index].row >= 0:
                    self.track_row(self.bag.entries[index].row, sign)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def write_baseline(self) -> cython.int:
        for code in range(self.classes.size):
            self.scores[code] = 0.0
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def add_evidence(self, first: cython.int, last: cython.int) -> cython.int:
        alpha = self.alpha * self.scale
        classes = self.classes.size
        self.products.reset(classes)
        length, shared = 0.0, 0.0
        for index in range(first, last):
            entry = self.bag.entries[index]
            if entry.row >= 0:
                gain = 1 / (self.table.rows[entry.row].total + alpha)
                self.table.multiply(entry.row, entry.value, -gain, alpha * gain, self.products)
                shared -= entry.value * log(alpha * gain)
                length += entry.value
        self.products.settle()
        total: float = 0.0
        for code in range(classes):
            total += self.table.totals[0, code]
        for code in range(classes):
            self.denominators[code] = max(
                (total - self.table.totals[0, code]) / alpha + self.vocabulary.size, 1
            )
        self.log_denominators.refresh(self.denominators, classes)
        if self.norm:
            self.refresh_sums()
        for code in range(classes):
            log_denominator = self.log_denominators.logs[code]
            evidence = length * log_denominator - shared - self.products.logs[code]
            if self.norm:
                whole = (
                    self.vocabulary.size * log_denominator - (self.shared_sum + self.class_sums[code]) / UNIT
                )
                evidence = evidence / whole if self.vocabulary.size > 1 else 0.0
            self.scores[code] += evidence
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def refresh_sums(self) -> cython.int:
        if self.upkeep_left < 0:
            self.shared_sum = 0
            self.class_sums = np.zeros(self.classes.size, np.int64)
            for row in range(self.table.size):
                self.track_row(row, 1)
        self.upkeep_left = self.table.size + 1000
        return 0
