"""What a message's numbers say: Student-t densities about each class's mean, at one or more half-lives."""

import math
from operator import attrgetter, methodcaller

import cython
import numpy as np
from cython.cimports.libc.math import frexp, log, sqrt
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary
from cython.cimports.streamnb.engine.message.blend import Blend
from cython.cimports.streamnb.engine.message.groups import DENSITY, RECENT
from cython.cimports.streamnb.engine.products import Products
from cython.cimports.streamnb.engine.tables.counts import less
from cython.cimports.streamnb.engine.tables.welford import WelfordTable, varies

from streamnb.engine.arrays import Array, State, array_of, as_part, checked, grown, part, require
from streamnb.engine.message.blend import summed_by_code
from streamnb.limits import MAX_FIELDS

# Each class's moments are shrunk toward the pooled ones by this many lessons.
SHRINKAGE = cython.declare(cython.double, 2)
LARGEST_SCALE = cython.declare(cython.double, 2.0**200)


def band_of(value: float) -> cython.int:
    """Eight bands to each doubling, so whole numbers up to 15 have one each. Part of the model file format."""
    if value == 0:
        return 0
    exponent: cython.int = 0
    band = cython.cast(cython.int, 16 * frexp(abs(value), cython.address(exponent))) + 8 * (exponent + 1100)
    return band if value > 0 else -band


def band_name(band: int) -> str:
    if band == 0:
        return "0"
    exponent, eighths = divmod(abs(band) - 8, 8)
    near, far = (math.copysign(math.ldexp(8 + eighths + step, exponent - 1104), band) for step in (0, 1))
    return f"[{near:.4g}, {far:.4g})" if band > 0 else f"({far:.4g}, {near:.4g}]"


class Memory:
    """Moments and class weights at one half-life. As in a kernel, weights are stored times `scale`."""

    def __init__(self, growth: float) -> None:
        self.table = WelfordTable()
        self.class_weights = np.zeros(2)
        self.growth, self.scale = growth, 1.0

    def reserve(self, rows: cython.Py_ssize_t, classes: cython.int) -> cython.int:
        if classes > self.class_weights.shape[0]:
            self.class_weights = grown(self.class_weights, classes)
        return self.table.reserve(rows, classes)

    def only(self, rows: Array) -> Memory:
        """Follows `Vocabulary.only`."""
        other = Memory(self.growth)
        other.table, other.class_weights, other.scale = self.table.only(rows), self.class_weights, self.scale
        return other

    def count(self, bag: Bag, code: cython.int, weight: float) -> cython.int:
        self.scale *= self.growth
        if self.scale > LARGEST_SCALE:
            self.table.rescale(1 / self.scale)
            for other in range(self.table.classes):
                self.class_weights[other] /= self.scale
            self.scale = 1.0
        self.class_weights[code] += weight * self.scale
        return self.table.add_bag(bag, code, weight * self.scale)

    def gather(self, bag: Bag, first: cython.int, last: cython.int, products: Products) -> cython.int:
        """Leaves minus twice these entries' log density in `products`, and returns how many had a say."""
        products.reset(self.table.classes)
        known: cython.int = 0
        imagined = SHRINKAGE * self.scale
        for index in range(first, last):
            entry = bag.entries[index]
            if entry.row < 0:
                continue
            pooled = self.table.pooled(entry.row, -1)
            if not varies(pooled):
                continue
            known += 1
            reach = 1.0
            for code in range(self.table.classes):
                cell = self.table.cells[entry.row, code]
                doubt = imagined / (cell.weight + imagined)
                distance = entry.value - cell.mean - doubt * (pooled.mean - cell.mean)
                width = min(max((1 - doubt) * cell.variance / pooled.variance + doubt, 1e-12), 1e12)
                # With five degrees of freedom the density is width ** -0.5 * tail ** -3.
                tail = min(1 + distance * distance / (5 * width * pooled.variance), 1e20)
                products.pending[code] *= width * (tail * tail * tail) * (tail * tail * tail)
                reach = max(reach, products.pending[code], 1 / products.pending[code])
            if reach > 1e150:
                products.settle()
        products.settle()
        return known

    def export(self) -> State:
        weights = array_of(self.class_weights).copy()[: self.table.classes]
        return self.table.export() | {"class_weights": weights, "scale": self.scale}

    def absorb(self, state: State, rows: Array, codes: Array, copying: bool) -> None:
        require(isinstance(state["scale"], float) and 1 <= state["scale"] <= LARGEST_SCALE, "weights")
        if copying:
            self.scale = state["scale"]
        factor = self.scale / state["scale"]
        self.table.absorb(state, rows, codes, factor)
        weights = factor * checked(state, "class_weights", float, codes.shape)
        array_of(self.class_weights)[: self.table.classes] += summed_by_code(
            weights, codes, self.table.classes
        )


class NumberEvidence:
    """Numbers have a vocabulary of their own, because moments take a cell for every class.

    `bag` holds the message's numbers. The first memory is the longest, and knows every one of them.
    """

    def __init__(self) -> None:
        self.bag, self.vocabulary, self.products = Bag(), Vocabulary(), Products()
        self.memories = [Memory(1.0)]
        self.limit = MAX_FIELDS

    def remember(self, growths: list) -> cython.bint:
        """Takes up these rates of forgetting. Returns whether the shorter memories had to start afresh."""
        longest: Memory = self.memories[0]
        longest.growth = growths[0]
        if growths[1:] == self.shorter_growths():
            return False
        memories = [longest]
        for growth in growths[1:]:
            memory = Memory(growth)
            memory.reserve(self.vocabulary.rows, self.classes)
            memories.append(memory)
        self.memories = memories
        self.widen(self.classes)
        return True

    def shorter_growths(self) -> list[float]:
        return list(map(attrgetter("growth"), self.memories[1:]))

    def reserve(self, rows: cython.Py_ssize_t, classes: cython.int) -> cython.int:
        memory: Memory
        for memory in self.memories:
            memory.reserve(rows, classes)
        return self.products.reserve(classes)

    def widen(self, classes: cython.int) -> cython.int:
        self.classes = classes
        memory: Memory
        for memory in self.memories:
            memory.table.widen(self.vocabulary.rows, classes)
        return 0

    def count(self, code: cython.int, weight: float) -> cython.int:
        if self.bag.size:
            self.vocabulary.admit(self.bag)
            self.widen(self.classes)
        memory: Memory
        for memory in self.memories:
            memory.count(self.bag, code, weight)
        return 0

    def evict(self) -> cython.bint:
        """Keeps to the limit, and says whether that cost any number."""
        if self.vocabulary.size <= self.limit:
            return False
        self.keep(self.vocabulary.commonest_rows(self.row_totals(), self.limit))
        return True

    def check_discount(self, code: int, weight: float, exact: bool) -> None:
        longest: Memory = self.memories[0]
        longest.table.check_subtract(self.bag, code, weight * longest.scale, exact)

    def discount(self, code: cython.int, weight: float, age: float) -> cython.int:
        memory: Memory
        for memory in self.memories:
            amount: float = weight * memory.scale * memory.growth**-age
            memory.class_weights[code] = less(memory.class_weights[code], amount)
            for index in range(self.bag.size):
                entry = self.bag.entries[index]
                if entry.row >= 0 and amount > 0:
                    memory.table.subtract(entry.row, code, entry.value, amount, True)
        memory = self.memories[0]
        for index in range(self.bag.size):
            row = self.bag.entries[index].row
            if row >= 0 and memory.table.pooled(row, -1).weight == 0:
                self.vocabulary.remove(row)
        return 0

    def write(self, blend: Blend) -> cython.int:
        memory: Memory
        for age in range(len(self.memories)):
            memory = self.memories[age]
            known = memory.gather(self.bag, 0, self.bag.size, self.products) if self.bag.size else 0
            if known:
                term, damping = blend.speak(density_term(age)), -1 / sqrt(known + 1)
                for code in range(self.classes):
                    blend.evidence[term, code] = damping * self.products.logs[code]
            if age and self.vocabulary.size:
                term = blend.speak(density_term(age) + 1)
                for code in range(self.classes):
                    blend.evidence[term, code] = log(1 + memory.class_weights[code] / memory.scale)
        return 0

    def shares(self, blend: Blend) -> Array:
        """What each number adds to the blend's logits, by entry and class."""
        shares: cython.double[:, ::1] = np.zeros((self.bag.size, self.classes))
        memory: Memory
        for age, memory in enumerate(self.memories):
            known = memory.gather(self.bag, 0, self.bag.size, self.products)
            weight = -blend.weights[density_term(age)] / sqrt(known + 1)
            for index in range(self.bag.size):
                memory.gather(self.bag, index, index + 1, self.products)
                for code in range(self.classes):
                    shares[index, code] += weight * self.products.logs[code]
        return array_of(shares)

    def row_totals(self) -> Array:
        return cython.cast(Memory, self.memories[0]).table.row_totals()

    def keep(self, rows: Array) -> None:
        memories = list(map(methodcaller("only", rows), self.memories))
        self.vocabulary, self.memories = self.vocabulary.only(rows), memories

    def export(self) -> State:
        rows = self.vocabulary.live_rows()
        state = as_part(self.vocabulary.only(rows).export(), "vocabulary") | {
            "growths": self.shorter_growths()
        }
        for age, memory in enumerate(self.memories):
            state |= as_part(memory.only(rows).export(), f"memory{age}")
        return state

    def absorb(self, state: State, codes: Array, copying: bool) -> None:
        """A shorter memory takes only from one of the same half-life."""
        rows = self.vocabulary.absorb(part(state, "vocabulary"))
        memory: Memory
        for age, memory in enumerate(self.memories):
            if not age or memory.growth in state["growths"]:
                theirs = state["growths"].index(memory.growth) + 1 if age else 0
                memory.absorb(part(state, f"memory{theirs}"), rows, codes, copying)
        self.reserve(self.vocabulary.rows, self.classes)
        self.widen(self.classes)
        # A dropped class may have been the only one to have a number.
        self.keep(np.flatnonzero(self.row_totals()).astype(np.intc))

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes + sum(map(attrgetter("table.nbytes"), self.memories))


@cython.cfunc
@cython.inline
def density_term(age: cython.int) -> cython.int:
    return RECENT + 2 * (age - 1) if age else DENSITY
