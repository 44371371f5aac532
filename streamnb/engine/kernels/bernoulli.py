"""Bernoulli scores: the baseline is a message in which every feature is absent, and each one present corrects it."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, NAN, log
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.products import RecentLogs
from cython.cimports.streamnb.engine.tables.counts import CountTable
from cython.cimports.streamnb.engine.tables.histogram import Histogram

from streamnb.engine.arrays import Array, State, array_of, as_part, part
from streamnb.engine.kernels import settings
from streamnb.engine.tables.histogram import histograms_of
from streamnb.errors import BadMessage
from streamnb.limits import MAX_NUMBER

LARGEST_NUMBER = cython.declare(cython.double, MAX_NUMBER)


@cython.cclass
class BernoulliKernel(CountKernel):
    """A missing value is neither present nor absent. Such gaps are counted in a table of their own."""

    gaps: Bag
    gap_names: Vocabulary
    gap_table: CountTable
    histograms: list
    upkeep_left: cython.Py_ssize_t  # below zero, counting afresh is the cheaper way, and histograms are stale
    absent: cython.double[::1]  # each histogram's sum; NaN where stale
    gap_terms: cython.double[::1]  # what the gaps add to the baseline
    gap_terms_at: cython.longlong
    odds: cython.double[::1]
    log_odds: RecentLogs
    unseen: cython.double[::1]
    log_unseen: RecentLogs

    def __init__(self) -> None:
        CountKernel.__init__(self)
        self.gaps, self.gap_names, self.gap_table = Bag(), Vocabulary(), CountTable()

    def configure(self) -> None:
        CountKernel.configure(self)
        self.marks_presence = True
        threshold = self.settings["binarize"]
        self.threshold = 0 if threshold is None else settings.number("binarize", threshold, 0, MAX_NUMBER)

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_classes(self, classes: cython.int) -> cython.int:
        CountKernel.reserve_classes(self, classes)
        self.absent, self.gap_terms, self.odds, self.unseen = np.zeros((4, classes))
        self.log_odds, self.log_unseen = RecentLogs(classes), RecentLogs(classes)
        return self.gap_table.reserve_totals(classes, 0)

    @cython.cfunc
    @cython.exceptval(-1)
    def widen(self) -> cython.int:
        self.gap_table.widen(self.classes.size, 0)
        return CountKernel.widen(self)

    def value_range(self, learning: bool) -> tuple[float, float]:
        return -MAX_NUMBER, MAX_NUMBER

    @cython.cfunc
    @cython.exceptval(-1)
    def take_number(self, name: Any, value: float) -> cython.int:
        if not -LARGEST_NUMBER <= value <= LARGEST_NUMBER:
            return self.refuse(name, f"is not a number within ±{MAX_NUMBER:g}", BadMessage)
        if value > self.threshold:
            self.bag.add_name(name, value)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def take_category(self, name: Any, value: Any) -> cython.int:
        index = CountKernel.take_category(self, name, value)
        self.bag.entries[index].value = INFINITY  # present, whatever the threshold
        return index

    @cython.cfunc
    @cython.exceptval(-1)
    def take_missing(self, name: Any) -> cython.int:
        return self.bag.add_name(name, NAN)

    @cython.cfunc
    @cython.exceptval(-1)
    def take_column(self, columns: Bag, index: cython.int, value: float) -> cython.int:
        return 0 if value <= self.threshold else self.bag.add_copy(columns, index, value)

    @cython.cfunc
    @cython.exceptval(-1)
    def finish_encoding(self) -> cython.int:
        self.gaps.clear()
        kept: cython.int = 0
        for index in range(self.bag.size):
            entry = self.bag.entries[index]
            if entry.value > self.threshold:
                entry.value = 1.0
            elif entry.value == entry.value:
                continue
            else:
                self.gaps.add_copy(self.bag, index, 1.0)
            self.bag.entries[kept] = entry
            kept += 1
        self.bag.truncate(kept)
        self.gap_names.look_up(self.gaps)
        return CountKernel.finish_encoding(self)

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_count(self, code: cython.int, classes: cython.int) -> cython.int:
        if self.gaps.size:
            self.gap_table.reserve_rows(self.gap_names.reserve_for(self.gaps))
            self.gap_table.reserve_cells_for(self.gaps, code, classes)
        self.reserve_tracking(code)
        return CountKernel.reserve_count(self, code, classes)

    @cython.cfunc
    @cython.exceptval(-1)
    def count(self, code: cython.int, amount: float) -> cython.int:
        if self.gaps.size:
            self.gap_names.admit(self.gaps)
            self.gap_table.admit(self.gaps)
            self.gap_table.add_bag(self.gaps, code, amount)
        return CountKernel.count(self, code, amount)

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_discount(
        self, code: cython.int, amount: float, age: float, strict: cython.bint
    ) -> cython.int:
        if strict and not self.approximate and not self.gap_table.holds(self.gaps, code, amount):
            raise BadMessage("cannot unlearn a missing value that was never learned")
        self.reserve_tracking(code)
        return CountKernel.reserve_discount(self, code, amount, age, strict)

    @cython.cfunc
    @cython.exceptval(-1)
    def discount(self, code: cython.int, amount: float, age: float) -> cython.int:
        CountKernel.discount(self, code, amount, age)
        return self.gap_table.subtract_bag(self.gaps, code, amount, self.gap_names)

    @cython.cfunc
    @cython.exceptval(-1)
    def drop_summaries(self) -> cython.int:
        self.upkeep_left = -1
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_tracking(self, code: cython.int) -> cython.int:
        if self.upkeep_left >= self.bag.size and code < self.classes.size:  # a new class drops the summaries
            cython.cast(Histogram, self.histograms[code]).reserve(self.bag.size)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def track(self, code: cython.int, sign: cython.int) -> cython.int:
        self.upkeep_left -= self.bag.size
        if self.upkeep_left >= 0:
            histogram: Histogram = self.histograms[code]
            for index in range(self.bag.size):
                if self.bag.entries[index].row >= 0:
                    histogram.shift(self.table.count_of(self.bag.entries[index].row, code), sign)
            for other in range(self.classes.size):
                if other == code or self.growth != 1:
                    self.absent[other] = NAN
        return 0

    def count_histograms(self) -> None:
        cells = self.table.export()
        self.histograms = histograms_of(cells["counts"], cells["owners"], self.classes.size)
        self.absent[:] = NAN

    @cython.cfunc
    def log_chance(self, row: cython.int, code: cython.int, gaps: float, present: cython.bint) -> float:
        alpha = self.alpha * self.scale
        count = self.table.count_of(row, code)
        messages = max(self.classes.weights[code] - gaps, count)
        return log(((count if present else messages - count) + alpha) / (messages + 2 * alpha))

    @cython.cfunc
    @cython.exceptval(-1)
    def write_baseline(self) -> cython.int:
        if self.upkeep_left < 0:
            self.count_histograms()
        self.upkeep_left = self.table.cells // 4 + 1000
        alpha = self.alpha * self.scale
        CountKernel.write_baseline(self)
        for code in range(self.classes.size):
            self.unseen[code] = (self.classes.weights[code] + alpha) / (
                self.classes.weights[code] + 2 * alpha
            )
        self.log_unseen.refresh(self.unseen, self.classes.size)
        for code in range(self.classes.size):
            if self.absent[code] != self.absent[code]:
                histogram: Histogram = self.histograms[code]
                self.absent[code] = histogram.log_absent(self.classes.weights[code], alpha)
            self.scores[code] += self.absent[code] + self.vocabulary.size * self.log_unseen.logs[code]
        if self.gap_table.size:
            self.refresh_gap_terms()
            for code in range(self.classes.size):
                self.scores[code] += self.gap_terms[code]
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def refresh_gap_terms(self) -> cython.int:
        if self.gap_terms_at == self.version:
            return 0
        self.gap_terms[:], self.gap_terms_at = 0.0, self.version
        for gap_row in range(self.gap_table.size):
            row = self.vocabulary.find(self.gap_names.keys[gap_row])
            for code in range(self.classes.size if row >= 0 else 0):
                if gaps := self.gap_table.count_of(gap_row, code):
                    self.gap_terms[code] += self.log_chance(row, code, gaps, False) - self.log_chance(
                        row, code, 0, False
                    )
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def add_evidence(self, first: cython.int, last: cython.int) -> cython.int:
        alpha = self.alpha * self.scale
        self.products.reset(self.classes.size)
        plain_features: cython.int = 0
        for index in range(first, last):
            entry = self.bag.entries[index]
            if entry.row < 0:
                continue
            gap_row = self.gap_names.find(entry.key) if self.gap_names.size else -1
            if gap_row < 0 and entry.value > 0:
                plain_features += 1
                self.multiply_odds(entry.row, alpha)
                continue
            for code in range(self.classes.size):
                gaps = self.gap_table.count_of(gap_row, code) if gap_row >= 0 else 0.0
                self.scores[code] -= self.log_chance(entry.row, code, gaps, False)
                if entry.value > 0:
                    self.scores[code] += self.log_chance(entry.row, code, gaps, True)
        self.products.settle()
        for code in range(self.classes.size):
            self.odds[code] = alpha / (self.classes.weights[code] + alpha)
        self.log_odds.refresh(self.odds, self.classes.size)
        for code in range(self.classes.size):
            self.scores[code] += self.products.logs[code] + plain_features * self.log_odds.logs[code]
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def multiply_odds(self, row: cython.int, alpha: float) -> cython.int:
        """By the feature's odds in each class, over those in a class that never had it."""
        header = self.table.rows[row]
        self.products.allow((1 + header.total / alpha) * (1 + header.total / alpha))
        for cell in range(header.start, header.start + header.length):
            code, count = self.table.owners[cell], self.table.counts[cell]
            messages = self.classes.weights[code]
            rarity = (messages + alpha) / (max(messages - count, 0) + alpha)
            self.products.pending[code] *= (1 + count / alpha) * rarity
        return 0

    def log_chances(self, rows: cython.const[cython.int][::1]) -> Array:
        """The log probability that each feature is present, by feature and class code."""
        chances: cython.double[:, ::1] = np.empty((rows.shape[0], self.classes.size))
        for index in range(rows.shape[0]):
            gap_row = self.gap_names.find(self.vocabulary.keys[rows[index]])
            for code in range(self.classes.size):
                gaps = self.gap_table.count_of(gap_row, code) if gap_row >= 0 else 0.0
                chances[index, code] = self.log_chance(rows[index], code, gaps, True)
        return array_of(chances)

    @cython.cfunc
    @cython.exceptval(-1)
    def rescale(self, factor: float) -> cython.int:
        CountKernel.rescale(self, factor)
        return self.gap_table.rescale(factor)

    def keep_gaps(self, rows: Array) -> None:
        self.gap_names, self.gap_table = self.gap_names.only(rows), self.gap_table.only(rows)
        self.changed()

    @cython.cfunc
    @cython.exceptval(-1)
    def is_over_limit(self) -> cython.bint:
        return 0 < self.max_features < max(self.vocabulary.size, self.gap_names.size)

    def evict(self) -> None:
        if 0 < self.max_features < self.gap_names.size:
            self.keep_gaps(self.gap_names.commonest_rows(self.gap_table.row_totals(), self.max_features))
            self.approximate = True
        CountKernel.evict(self)

    @cython.cfunc
    @cython.exceptval(-1)
    def compact(self) -> cython.int:
        if self.gap_names.is_mostly_removed():
            self.keep_gaps(self.gap_names.live_rows())
        return CountKernel.compact(self)

    def export_tables(self, rows: Array) -> State:
        live = self.gap_names.live_rows()
        names, counts = self.gap_names.only(live).export(), self.gap_table.only(live).export()
        return CountKernel.export_tables(self, rows) | as_part(names, "gap_names") | as_part(counts, "gaps")

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        CountKernel.absorb_tables(self, state, rows, codes, factor)
        self.gap_table.absorb(
            part(state, "gaps"), self.gap_names.absorb(part(state, "gap_names")), codes, factor
        )
