"""MessageClassifier's kernel: it turns a message into features, asks each kind for its evidence, and blends."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, log
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.hashing import extend_key
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.message.blend import Blend
from cython.cimports.streamnb.engine.message.class_mix import ClassMix
from cython.cimports.streamnb.engine.message.counts import CountEvidence
from cython.cimports.streamnb.engine.message.groups import BANDS, CATEGORIES, GROUPS, PRIOR, RECENT
from cython.cimports.streamnb.engine.message.numbers import NumberEvidence, band_of
from cython.cimports.streamnb.engine.message.text import TextFeatures
from cython.cimports.streamnb.engine.softmax import normalise
from cython.cimports.streamnb.engine.tables.counts import CountTable

from streamnb.engine.arrays import Array, State, array_of, as_part, part
from streamnb.engine.features.names import CATEGORY_OF_FIELD, name_of
from streamnb.engine.kernels import settings
from streamnb.engine.message.numbers import band_name
from streamnb.engine.message.settings import FLOORS, STARTING_WEIGHTS, growths
from streamnb.errors import BadMessage
from streamnb.limits import MAX_FIELDS, MAX_NUMBER

# Evidence from fewer lessons says nothing about how good it will become, so the blend waits.
WARM_UP = cython.declare(cython.int, 50)
LARGEST_NUMBER = cython.declare(cython.double, MAX_NUMBER)
BAND_MARK = cython.declare(
    cython.const[cython.ulonglong], 1 << 22
)  # past every code point, whatever the band


@cython.cclass
class MessageKernel(CountKernel):
    text: TextFeatures
    counts: CountEvidence
    numbers: NumberEvidence
    blend: Blend
    mix: ClassMix

    def __init__(self) -> None:
        CountKernel.__init__(self)
        self.table = CountTable(GROUPS)
        self.text, self.counts, self.numbers = TextFeatures(), CountEvidence(self.table), NumberEvidence()
        self.blend, self.mix = Blend(STARTING_WEIGHTS, FLOORS), ClassMix()

    def configure(self) -> None:
        rates = growths(self.settings["half_life"])
        self.max_features = settings.feature_limit(self.settings["max_features"])
        self.alpha = settings.number("alpha", self.settings["alpha"], 1e-10)
        self.growth = rates[0]
        self.numbers.limit = min(self.max_features or MAX_FIELDS, MAX_FIELDS)
        if self.numbers.remember(rates):
            self.blend.restart_terms(RECENT)

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_classes(self, classes: cython.int) -> cython.int:
        self.counts.reserve(classes)
        self.numbers.reserve(0, classes)
        self.blend.reserve(classes)
        self.mix.reserve(classes)
        return CountKernel.reserve_classes(self, classes)

    @cython.cfunc
    @cython.exceptval(-1)
    def widen(self) -> cython.int:
        self.counts.widen(self.classes.size)
        self.numbers.widen(self.classes.size)
        self.blend.classes = self.mix.classes = self.classes.size
        return CountKernel.widen(self)

    # From a message to features.

    @cython.cfunc
    @cython.exceptval(-1)
    def empty_bag(self) -> cython.int:
        Kernel.empty_bag(self)
        return self.numbers.bag.clear()

    @cython.cfunc
    @cython.exceptval(-1)
    def take_text(self, name: Any, text: str) -> cython.int:
        self.open_text_field(name)
        return self.text.add(text, self.bag)

    @cython.cfunc
    @cython.exceptval(-1)
    def take_category(self, name: Any, value: Any) -> cython.int:
        self.bag.group = CATEGORIES
        return Kernel.take_category(self, name, value)

    @cython.cfunc
    @cython.exceptval(-1)
    def take_flag(self, name: Any, value: cython.bint) -> cython.int:
        return self.take_category(name, bool(value))

    @cython.cfunc
    @cython.exceptval(-1)
    def take_list(self, name: Any, items: Any, depth: cython.int) -> cython.int:
        for item in items:
            self.take(name, item, depth)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def take_number(self, name: Any, value: float) -> cython.int:
        if abs(value) <= LARGEST_NUMBER:
            index = self.numbers.bag.add_name(name, value)
            if abs(self.numbers.bag.entries[index].value) <= LARGEST_NUMBER:  # a list's numbers add up
                return self.take_band(index, value)
        return self.refuse(name, f"is beyond ±{MAX_NUMBER:g}, and would overflow the variance", BadMessage)

    @cython.cfunc
    @cython.exceptval(-1)
    def take_band(self, index: cython.int, value: float) -> cython.int:
        """Counts a number's band as a category, for all that a bell curve cannot say."""
        band = band_of(value)
        key = extend_key(self.numbers.bag.entries[index].key, BAND_MARK + band)
        start = self.bag.written
        if self.text.explaining:
            self.bag.write(self.numbers.bag.spelling(index), 0)
        elif self.vocabulary.find(key) < 0:
            self.reusable = False  # spelling a new band is slow, so it waits for learning
            if self.learning:
                self.bag.write(self.numbers.bag.spelling(index) + CATEGORY_OF_FIELD + band_name(band), 0)
        self.bag.group = BANDS
        return self.bag.add(key, 1.0, start, self.bag.written)

    @cython.cfunc
    @cython.exceptval(-1)
    def refuse(self, name: Any, problem: str, kind: Any) -> cython.int:
        self.learning |= self.numbers.vocabulary.find(self.bag.write_name(name)) >= 0  # so it is not ignored
        return Kernel.refuse(self, name, problem, kind)

    @cython.cfunc
    @cython.exceptval(-1)
    def finish_encoding(self) -> cython.int:
        self.counts.reserve_for(self.bag)
        self.counts.set_values(self.bag)
        self.numbers.vocabulary.look_up(self.numbers.bag)
        return self.vocabulary.look_up(self.bag)

    # Scoring.

    @cython.cfunc
    @cython.exceptval(-1)
    def score(self) -> cython.int:
        blend, classes = self.blend, self.classes
        blend.speakers = 0
        term, log_total = blend.speak(PRIOR), log(classes.total)
        for code in range(classes.size):
            blend.evidence[term, code] = max(classes.log_weights[code] - log_total, -30.0)
        if classes.size > 1:
            self.counts.write(blend, self.bag, self.gain(), self.scale, classes.total / self.scale)
            self.numbers.write(blend)
        blend.combine()
        for code in range(classes.size):
            self.scores[code] = blend.logits[code] if classes.weights[code] > 0 else -INFINITY
        if self.mix.observations > 0:
            self.mix.write_shifts(classes, self.scale)
            for code in range(classes.size):
                self.scores[code] += self.mix.shifts[code]
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def gain(self) -> float:
        return 1 / (self.alpha * self.scale)

    def explain(self, x: Any) -> tuple[Array, dict[Any, Array]]:
        """A word's pieces count under the word, and a number's band under the number."""
        self.prepare()
        self.text.explaining = True
        try:
            self.encode(x, False)
        finally:
            self.text.explaining = False
        self.score()
        evidence: dict[Any, Array] = {}
        if self.classes.size > 1:
            add_shares(evidence, self.bag, self.counts.shares(self.blend, self.bag, self.gain(), self.scale))
            add_shares(evidence, self.numbers.bag, self.numbers.shares(self.blend))
        return array_of(self.scores)[: self.classes.size] - sum(evidence.values()), evidence

    def knows_number(self, name: Any) -> bool:
        self.empty_bag()
        return self.numbers.vocabulary.find(self.bag.write_name(name)) >= 0

    def distinctiveness(self, code: int) -> Array:
        spelled = np.diff(self.vocabulary.spelling_starts)[: self.vocabulary.rows] > 0
        return np.where(spelled, CountKernel.distinctiveness(self, code), np.nan)

    # Learning.

    @cython.cfunc
    @cython.exceptval(-1)
    def observe(self) -> cython.int:
        if self.classes.size > 1 and self.classes.total > 0 and self.bag.size:
            self.ensure_scored()
            for code in range(self.classes.size):
                self.probabilities[code] = self.scores[code]
            normalise(self.probabilities, 0, self.classes.size)
            self.mix.note_traffic(self.probabilities)
            self.changed()
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_count(self, code: cython.int, classes: cython.int) -> cython.int:
        if self.numbers.bag.size:
            self.numbers.reserve(self.numbers.vocabulary.reserve_for(self.numbers.bag), classes)
        return CountKernel.reserve_count(self, code, classes)

    @cython.cfunc
    @cython.exceptval(-1)
    def write_lesson(self, code: cython.int, weight: float) -> cython.int:
        trusted = self.blend.trusts(
            code, self.classes.weights[code] / self.scale, self.classes.total / self.scale
        )
        trusted &= self.labels_learned >= WARM_UP
        if trusted:
            self.ensure_scored()
            self.blend.learn(code, weight)
        self.mix.note_label(code, trusted)
        self.numbers.count(code, weight)
        return Kernel.write_lesson(self, code, weight)

    @cython.cfunc
    @cython.exceptval(-1)
    def first_weight(self, amount: float, age: float) -> float:
        """The weight that a lesson had when it was learned, if this amount is left of it."""
        return amount / self.scale * self.growth**age

    @cython.cfunc
    @cython.exceptval(-1)
    def reserve_discount(
        self, code: cython.int, amount: float, age: float, strict: cython.bint
    ) -> cython.int:
        if strict:
            self.numbers.check_discount(code, self.first_weight(amount, age), not self.approximate)
        return CountKernel.reserve_discount(self, code, amount, age, strict)

    @cython.cfunc
    @cython.exceptval(-1)
    def discount(self, code: cython.int, amount: float, age: float) -> cython.int:
        CountKernel.discount(self, code, amount, age)
        self.numbers.discount(code, self.first_weight(amount, age), age)
        if self.classes.size > 1:
            self.finish_encoding()
            self.score()
            self.blend.doubt(code)
        return 0

    # The model as a whole.

    def keep(self, rows: Array) -> None:
        CountKernel.keep(self, rows)
        self.counts.table = self.table

    @cython.cfunc
    @cython.exceptval(-1)
    def is_over_limit(self) -> cython.bint:
        return self.numbers.vocabulary.size > self.numbers.limit or Kernel.is_over_limit(self)

    def evict(self) -> None:
        self.changed()
        self.approximate |= self.numbers.evict()
        Kernel.evict(self)

    @cython.cfunc
    @cython.exceptval(-1)
    def compact(self) -> cython.int:
        if (
            self.numbers.vocabulary.rows > 2 * self.numbers.vocabulary.size
        ):  # a row has a cell for every class
            self.numbers.keep(self.numbers.vocabulary.live_rows())
        return Kernel.compact(self)

    def export_tables(self, rows: Array) -> State:
        state = CountKernel.export_tables(self, rows) | as_part(self.numbers.export(), "numbers")
        return state | as_part(self.blend.export(), "blend") | as_part(self.mix.export(), "mix")

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        self.prepare()
        CountKernel.absorb_tables(self, state, rows, codes, factor)
        self.numbers.absorb(part(state, "numbers"), codes, self.classes.total == 0)
        self.approximate |= self.numbers.evict()
        self.blend.absorb(part(state, "blend"), codes)
        self.mix.absorb(part(state, "mix"), codes)

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes + self.table.nbytes + self.numbers.nbytes


def add_shares(evidence: dict[Any, Array], bag: Bag, shares: Array) -> None:
    """Only differences between classes matter, so each share is centred."""
    for index in range(bag.size):
        if bag.entries[index].row >= 0:
            name = name_of(bag.spelling(index))
            evidence[name] = evidence.get(name, 0) + (shares[index] - shares[index].mean())
