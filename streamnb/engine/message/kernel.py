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
from cython.cimports.streamnb.engine.message.groups import BANDS, CATEGORIES, PRIOR, RECENT
from cython.cimports.streamnb.engine.message.numbers import NumberEvidence, band_of
from cython.cimports.streamnb.engine.message.text import TextFeatures
from cython.cimports.streamnb.engine.softmax import normalise

from streamnb.engine.arrays import Array, State, as_part, part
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
    lesson_age: float  # of the one being unlearned

    def configure(self) -> None:
        rates = growths(self.settings["half_life"])
        self.max_features = settings.feature_limit(self.settings["max_features"])
        self.alpha = settings.number("alpha", self.settings["alpha"], 1e-10)
        self.growth = rates[0]
        self.numbers.limit = min(self.max_features or MAX_FIELDS, MAX_FIELDS)
        if self.numbers.remember(rates):
            self.blend.restart_terms(RECENT)

    def clear(self) -> None:
        CountKernel.clear(self)
        self.text, self.counts, self.numbers = TextFeatures(), CountEvidence(self.table), NumberEvidence()
        self.blend, self.mix = Blend(STARTING_WEIGHTS, FLOORS), ClassMix()
        self.widen()

    def widen(self) -> None:
        self.counts.widen(self.classes.size)
        self.numbers.widen(self.classes.size)
        self.blend.widen(self.classes.size)
        self.mix.widen(self.classes.size)

    # From a message to features.

    @cython.cfunc
    @cython.exceptval(-1)
    def walk(self, x: Any, learning: cython.bint) -> cython.int:
        self.numbers.bag.clear()
        return Kernel.walk(self, x, learning)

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
        self.drop_message()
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
        return np.asarray(self.scores)[: self.classes.size] - sum(evidence.values()), evidence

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
    def learn(self, code: cython.int, weight: float) -> cython.int:
        if weight > 0:
            trusted = self.blend.trusts(
                code, self.classes.weights[code] / self.scale, self.classes.total / self.scale
            )
            trusted &= self.labels_learned >= WARM_UP
            if trusted:
                self.ensure_scored()
                self.blend.learn(code, weight)
            self.mix.note_label(code, trusted)
            self.numbers.count(code, weight)
            self.approximate |= self.numbers.evict()
        return Kernel.learn(self, code, weight)

    def unlearn(self, x: Any, label: Any, weight: Any, age: float, strict: cython.bint) -> bool:
        self.lesson_age = age
        return Kernel.unlearn(self, x, label, weight, age, strict)

    @cython.cfunc
    @cython.exceptval(-1)
    def discount(self, code: cython.int, amount: float, strict: cython.bint) -> cython.int:
        weight = amount / self.scale * self.growth**self.lesson_age
        if strict:
            self.numbers.check_discount(code, weight, not self.approximate)
        CountKernel.discount(self, code, amount, strict)
        self.numbers.discount(code, weight, self.lesson_age)
        if self.classes.size > 1:
            self.finish_encoding()
            self.score()
            self.blend.doubt(code)
        return 0

    def export_tables(self) -> State:
        state = CountKernel.export_tables(self) | as_part(self.numbers.export(), "numbers")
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
