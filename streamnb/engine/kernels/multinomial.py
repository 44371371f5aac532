"""Multinomial scores: each occurrence adds log((count + α) / (class total + α · vocabulary))."""

import cython
import numpy as np
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.products import RecentLogs


@cython.cclass
class MultinomialKernel(CountKernel):
    denominators: cython.double[::1]
    log_denominators: RecentLogs

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_classes(self, classes: cython.int) -> cython.int:
        self.denominators, self.log_denominators = np.zeros(classes), RecentLogs(classes)
        return CountKernel.reserve_classes(self, classes)

    @cython.cfunc
    @cython.exceptval(-1)
    def add_evidence(self, first: cython.int, last: cython.int) -> cython.int:
        gain = 1 / (self.alpha * self.scale)
        self.products.reset(self.classes.size)
        length = 0.0
        for index in range(first, last):
            entry = self.bag.entries[index]
            if entry.row >= 0:
                self.table.multiply(entry.row, entry.value, gain, 0, self.products)
                length += entry.value
        self.products.settle()
        for code in range(self.classes.size):
            self.denominators[code] = max(self.table.totals[0, code] * gain + self.vocabulary.size, 1)
        self.log_denominators.refresh(self.denominators, self.classes.size)
        for code in range(self.classes.size):
            self.scores[code] += self.products.logs[code] - length * self.log_denominators.logs[code]
        return 0
