"""The running weight, mean and variance of each feature in each class."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.tables.counts import less

from streamnb.engine.arrays import Array, State, array_of, bytes_in, checked, grown, struct_type, zeroed
from streamnb.engine.features.names import name_of, quoted
from streamnb.errors import BadMessage
from streamnb.limits import MAX_NUMBER

MOMENTS = struct_type(("weight", "f8"), ("mean", "f8"), ("variance", "f8"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def joined(moments: Moments, weight: float, mean: float, variance: float) -> Moments:
    """Chan's formula. For one value, whose variance is zero, it is Welford's step."""
    total = moments.weight + weight
    share = weight / total
    step = mean - moments.mean
    spread = (1 - share) * (moments.variance + share * step * step) + share * variance
    return Moments(total, moments.mean + share * step, spread)


def varies(moments: Moments) -> cython.bint:
    """Whether the values differ by more than rounding."""
    return moments.variance > 1e-28 * moments.mean * moments.mean + 1e-270


class WelfordTable:
    """It holds variances, not sums of squares, so scaling its weights for forgetting cannot overflow them."""

    def __init__(self) -> None:
        self.cells = np.zeros((16, 2), MOMENTS)
        # How far subtractions' rounding may have moved each weight times variance.
        self.residues = np.zeros((16, 2))
        self.size = self.classes = 0

    def reserve(self, rows: cython.Py_ssize_t, classes: cython.int) -> cython.int:
        if rows > self.cells.shape[0] or classes > self.cells.shape[1]:
            self.cells, self.residues = grown(self.cells, rows, classes), grown(self.residues, rows, classes)
        return 0

    def widen(self, rows: cython.int, classes: cython.int) -> cython.int:
        """After `reserve`."""
        self.size, self.classes = max(rows, self.size), max(classes, self.classes)
        return 0

    def add_bag(self, bag: Bag, owner: cython.int, amount: float) -> cython.int:
        for index in range(bag.size):
            entry = bag.entries[index]
            self.cells[entry.row, owner] = joined(self.cells[entry.row, owner], amount, entry.value, 0)
        return 0

    def add_row(
        self,
        values: cython.const[cython.double][::1],
        start: cython.Py_ssize_t,
        rows: cython.const[cython.int][::1],
        owner: cython.int,
        amount: float,
    ) -> cython.int:
        for column in range(rows.shape[0]):
            value = values[start + column]
            if value == value:
                self.cells[rows[column], owner] = joined(self.cells[rows[column], owner], amount, value, 0)
        return 0

    def pooled(self, row: cython.int, left_out: cython.int) -> Moments:
        """The moments over all classes but `left_out`."""
        moments = Moments(0, 0, 0)
        for owner in range(self.classes):
            cell = self.cells[row, owner]
            if cell.weight > 0 and owner != left_out:
                moments = joined(moments, cell.weight, cell.mean, cell.variance)
        return moments

    def spread(self, row: cython.int) -> Moments:
        """The moments over all classes, with a weight of zero if the feature is constant."""
        moments = self.pooled(row, -1)
        return Moments(moments.weight if varies(moments) else 0, moments.mean, moments.variance)

    def subtract(
        self, row: cython.int, owner: cython.int, value: float, amount: float, apply: cython.bint
    ) -> cython.int:
        """Says whether a value can be taken out exactly. If `apply`, takes it out as well as it can."""
        cell = self.cells[row, owner]
        weight = less(cell.weight, amount)
        step = value - cell.mean
        if weight == 0:
            if apply:
                self.cells[row, owner], self.residues[row, owner] = Moments(0, 0, 0), 0.0
            same: cython.bint = abs(step) <= 1e-3 * (abs(value) or 1.0)
            return EXACT if same and not less(amount, cell.weight) else NEVER_LEARNED
        ratio = amount / weight
        before = cell.variance * (1 + ratio)
        left = Moments(weight, cell.mean - ratio * step, before - (1 + ratio) * ratio * step * step)
        noise = 1e-15 * before
        all_noise = self.residues[row, owner] / weight + 1e-15 * (
            before + abs(cell.mean * step) * (1 + ratio) * ratio
        )
        constant: cython.bint = left.variance <= 10 * all_noise
        zeros: cython.bint = constant and abs(left.mean) <= 1e-9 * (abs(step) + (value == 0))

        # The noise must be small beside the feature's real spread. Where what is left looks constant, the other
        # classes show that spread, or else the constant's own size does.
        others = self.pooled(row, owner)
        spread = others.variance if varies(others) else 1e-6 * left.mean * left.mean
        spread = max(spread, left.variance, 100.0 if zeros else 0.0)
        verdict = EXACT
        if noise > 1e-5 * spread:
            verdict = RUINED
            left.variance = max(others.variance, 0.0 if constant else left.variance)
        elif left.variance < -1e3 * all_noise - 1e-6 * spread:
            verdict = NEVER_LEARNED  # or long forgotten; subtracting it would push the mean anywhere
            left.mean, left.variance = cell.mean, cell.variance
        elif constant:
            shared: cython.bint = abs(left.mean - others.mean) <= 1e-9 * abs(left.mean) and not varies(others)
            left.mean, left.variance = 0.0 if zeros else others.mean if shared else left.mean, 0.0
        if apply:
            self.cells[row, owner] = left
            self.residues[row, owner] = all_noise * weight if verdict == EXACT else 0.0
        return verdict

    def check_subtract(self, bag: Bag, owner: cython.int, amount: float, exact: cython.bint) -> cython.int:
        """Refuses a bag that rounding would not let go, or, if the table is `exact`, one that it never learned."""
        for index in range(bag.size):
            entry = bag.entries[index]
            verdict = (
                self.subtract(entry.row, owner, entry.value, amount, False)
                if entry.row >= 0
                else NEVER_LEARNED
            )
            if verdict == RUINED or (verdict == NEVER_LEARNED and exact):
                why = (
                    "is so far out that it would ruin the variance"
                    if verdict == RUINED
                    else "was never learned"
                )
                raise BadMessage(
                    f"cannot unlearn: this value of {quoted(name_of(bag.spelling(index)))} {why}"
                )
        return 0

    def moments(self) -> Array:
        """A view, by row and class."""
        return array_of(self.cells)[: self.size, : self.classes]

    def row_totals(self) -> Array:
        return self.moments()["weight"].sum(axis=1)

    def distinctiveness(self, owner: cython.int) -> Array:
        """For each row that varies, how many standard deviations the class's mean lies from the rest's."""
        distances: cython.double[::1] = np.full(self.size, np.nan)
        for row in range(self.size):
            whole, others = self.pooled(row, -1), self.pooled(row, owner)
            if self.cells[row, owner].weight > 0 and others.weight > 0 and varies(whole):
                distances[row] = (self.cells[row, owner].mean - others.mean) / sqrt(whole.variance)
        return array_of(distances)

    def rescale(self, factor: float) -> cython.int:
        for row in range(self.size):
            for owner in range(self.classes):
                self.cells[row, owner].weight *= factor
                self.residues[row, owner] *= factor
        return 0

    def only(self, kept: Array) -> WelfordTable:
        """Follows `Vocabulary.only`."""
        if len(kept) == self.size:
            return self
        other = WelfordTable()
        other.cells, other.residues = zeroed(self.cells), zeroed(self.residues)
        array_of(other.cells)[: len(kept)] = array_of(self.cells)[kept]
        array_of(other.residues)[: len(kept)] = array_of(self.residues)[kept]
        other.widen(len(kept), self.classes)
        return other

    def export(self) -> State:
        state = {name: self.moments()[name].copy() for name in ("weight", "mean", "variance")}
        return state | {"residue": array_of(self.residues)[: self.size, : self.classes].copy()}

    def absorb(self, state: State, into_rows: Array, into_classes: Array, factor: float) -> None:
        """As `CountTable.absorb`."""
        shape = (len(into_rows), len(into_classes))
        weights: cython.const[cython.double][:, ::1] = checked(state, "weight", float, shape)
        means: cython.const[cython.double][:, ::1] = checked(
            state, "mean", float, shape, -2 * MAX_NUMBER, 2 * MAX_NUMBER
        )
        variances: cython.const[cython.double][:, ::1] = checked(state, "variance", float, shape, high=1e302)
        residues: cython.const[cython.double][:, ::1] = checked(state, "residue", float, shape, high=np.inf)
        rows: cython.const[cython.int][::1] = into_rows
        classes: cython.const[cython.int][::1] = into_classes
        size: cython.int = into_rows.max(initial=-1) + 1
        self.reserve(size, 0)
        self.widen(size, 0)
        for row in range(rows.shape[0]):
            for owner in range(classes.shape[0]):
                if classes[owner] >= 0 and factor * weights[row, owner] > 0:
                    self.residues[rows[row], classes[owner]] += factor * residues[row, owner]
                    cell = cython.address(self.cells[rows[row], classes[owner]])
                    cell[0] = joined(
                        cell[0], factor * weights[row, owner], means[row, owner], variances[row, owner]
                    )

    @property
    def nbytes(self) -> int:
        return bytes_in(self.cells, self.residues)


class WelfordColumns:
    """A copy of some rows of a table, by class and column, in which a class's columns share one weight.

    One division then serves a whole row of values, and the loop over them vectorises.
    """

    def __init__(self, moments: Array) -> None:
        """`moments` is by column and class."""
        self.weights = moments["weight"][0].copy()
        self.means, self.variances = moments["mean"].T.copy(), moments["variance"].T.copy()

    def add_row(
        self,
        values: cython.const[cython.double][::1],
        start: cython.Py_ssize_t,
        owner: cython.int,
        amount: float,
    ) -> cython.int:
        weight = self.weights[owner]
        for column in range(self.means.shape[1]):
            before = Moments(weight, self.means[owner, column], self.variances[owner, column])
            after = joined(before, amount, values[start + column], 0)
            self.means[owner, column], self.variances[owner, column] = after.mean, after.variance
        self.weights[owner] = weight + amount
        return 0

    def moments(self) -> Array:
        moments = np.empty((self.means.shape[1], self.means.shape[0]), MOMENTS)
        moments["weight"], moments["mean"], moments["variance"] = self.weights, self.means.T, self.variances.T
        return moments
