"""Gaussian scores: the log density of each value under each class's running mean and variance."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import M_PI, log
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.products import Product, multiplied
from cython.cimports.streamnb.engine.tables.welford import Moments, WelfordTable

from streamnb.engine.arrays import Array, State, array_of, as_part, grown, part
from streamnb.engine.features.names import quoted
from streamnb.engine.kernels import settings
from streamnb.engine.tables.welford import MOMENTS
from streamnb.errors import BadMessage
from streamnb.limits import MAX_NUMBER

LARGEST_NUMBER = cython.declare(cython.double, MAX_NUMBER)


class GaussianKernel(Kernel):
    def __init__(self) -> None:
        Kernel.__init__(self)
        self.table = WelfordTable()
        self.pooled = np.zeros(16, MOMENTS)

    def configure(self) -> None:
        Kernel.configure(self)
        self.smoothing = settings.smoothing("var_smoothing", self.settings["var_smoothing"])
        self.classes.set_prior(settings.prior("priors", self.settings["priors"]), True)

    def reserve_classes(self, classes: cython.int) -> cython.int:
        self.table.reserve(0, classes)
        return Kernel.reserve_classes(self, classes)

    def widen(self) -> cython.int:
        return self.table.widen(0, self.classes.size)

    def value_range(self, learning: bool) -> tuple[float, float]:
        return -MAX_NUMBER, MAX_NUMBER

    def take_number(self, name: Any, value: float) -> cython.int:
        if not -LARGEST_NUMBER <= value <= LARGEST_NUMBER:
            return self.refuse(
                name, f"is beyond ±{MAX_NUMBER:g}, and would overflow the variance", BadMessage
            )
        features = self.bag.size
        if self.bag.add_name(name, value) < features:
            raise BadMessage(f"the feature {quoted(name)} has two values")
        return 0

    def reserve_rows(self, bag: Bag) -> cython.int:
        return self.table.reserve(self.vocabulary.reserve_for(bag), 0)

    def admit(self, bag: Bag) -> cython.int:
        self.vocabulary.admit(bag)
        return self.table.widen(self.vocabulary.rows, 0)

    def count(self, code: cython.int, amount: float) -> cython.int:
        self.admit(self.bag)
        return self.table.add_bag(self.bag, code, amount)

    def reserve_discount(
        self, code: cython.int, amount: float, age: float, strict: cython.bint
    ) -> cython.int:
        if strict:
            self.table.check_subtract(self.bag, code, amount, not self.approximate)
        return 0

    def discount(self, code: cython.int, amount: float, age: float) -> cython.int:
        for index in range(self.bag.size):
            entry = self.bag.entries[index]
            if entry.row >= 0:
                self.table.subtract(entry.row, code, entry.value, amount, True)
                if self.table.pooled(entry.row, -1).weight == 0:
                    self.vocabulary.remove(entry.row)
        return 0

    def add_evidence(self, first: cython.int, last: cython.int) -> cython.int:
        if last > self.pooled.shape[0]:
            self.pooled = grown(self.pooled, last)
        for index in range(first, last):
            row = self.bag.entries[index].row
            self.pooled[index] = self.table.spread(row) if row >= 0 else Moments(0, 0, 0)
        for code in range(self.classes.size):
            penalty: Product = Product(1.0, 0.0)
            for index in range(first, last):
                if self.pooled[index].weight:
                    entry = cython.address(self.bag.entries[index])
                    moments = smoothed(self.table.cells[entry.row, code], self.pooled[index], self.smoothing)
                    distance = entry.value - moments.mean
                    penalty.logs += min(distance * distance / moments.variance, 1e290)
                    penalty = multiplied(penalty, 2 * M_PI * moments.variance)
            self.scores[code] -= (penalty.logs + log(penalty.pending)) / 2
        return 0

    def distributions(self, rows: cython.const[cython.int][::1]) -> Array:
        """The moments that scoring uses, by feature and class code. A feature that it skips has weight zero."""
        moments: Moments[:, ::1] = np.zeros((rows.shape[0], self.classes.size), MOMENTS)
        for index in range(rows.shape[0]):
            if rows[index] >= 0:
                pooled = self.table.spread(rows[index])
                for code in range(self.classes.size):
                    moments[index, code] = smoothed(
                        self.table.cells[rows[index], code], pooled, self.smoothing
                    )
                    moments[index, code].weight = pooled.weight
        return array_of(moments)

    def pooled_variances(self) -> Array:
        variances: cython.double[::1] = np.empty(self.table.size)
        for row in range(self.table.size):
            variances[row] = self.table.pooled(row, -1).variance
        return array_of(variances)

    def distinctiveness(self, code: int) -> Array:
        return self.table.distinctiveness(code)

    def strength(self, distinctiveness: Array) -> Array:
        return np.abs(distinctiveness)  # a low mean tells as much as a high one

    def rescale(self, factor: float) -> cython.int:
        Kernel.rescale(self, factor)
        return self.table.rescale(factor)

    def row_totals(self) -> Array:
        return self.table.row_totals()

    def keep(self, rows: Array) -> None:
        table: WelfordTable = self.table.only(rows)
        Kernel.keep(self, rows)
        self.table = table

    def export_tables(self, rows: Array) -> State:
        return as_part(self.table.only(rows).export(), "moments")

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        self.table.absorb(part(state, "moments"), rows, codes, factor)

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes + self.table.nbytes
