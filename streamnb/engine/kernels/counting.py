"""What the models that count features share."""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.scanner import Scanner
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.products import Products
from cython.cimports.streamnb.engine.tables.counts import CountTable

from streamnb.engine.arrays import Array, State, array_of, as_part, part
from streamnb.engine.features.names import quoted
from streamnb.engine.kernels import settings
from streamnb.errors import BadMessage, BadMessageType, BadSetting
from streamnb.limits import MAX_COUNT

LARGEST_COUNT = cython.declare(cython.double, MAX_COUNT)


class CountKernel(Kernel):
    def __init__(self) -> None:
        Kernel.__init__(self)
        self.table, self.products = CountTable(), Products()
        self.drop_summaries()

    def configure(self) -> None:
        Kernel.configure(self)
        self.alpha = settings.smoothing("alpha", self.settings["alpha"])
        if not self.settings["force_alpha"]:
            self.alpha = max(self.alpha, 1e-10)
        self.classes.set_prior(
            settings.prior("class_prior", self.settings["class_prior"]), self.settings["fit_prior"]
        )
        tokenizer = self.settings.get("tokenizer")
        if tokenizer is not None and not hasattr(tokenizer, "scanner"):
            raise BadSetting(f"tokenizer must be a streamnb.Tokenizer, not {type(tokenizer).__name__}")
        self.scanner = Scanner() if tokenizer is None else tokenizer.scanner()
        self.drop_summaries()

    def reserve_classes(self, classes: cython.int) -> cython.int:
        self.drop_summaries()
        self.products.reserve(classes)
        self.table.reserve_totals(classes, 0)
        return Kernel.reserve_classes(self, classes)

    def widen(self) -> cython.int:
        self.table.widen(self.classes.size, 0)
        return self.drop_summaries()

    def value_range(self, learning: bool) -> tuple[float, float]:
        return 0 if learning else -MAX_COUNT, MAX_COUNT

    def take_number(self, name: Any, value: float) -> cython.int:
        if not (0 if self.learning else -LARGEST_COUNT) <= value <= LARGEST_COUNT:
            return self.refuse(name, f"is not a count from 0 to {MAX_COUNT:g}", BadMessage)
        self.reusable &= value >= 0
        if value != 0:
            self.bag.add_name(name, value)
        return 0

    def take_flag(self, name: Any, value: cython.bint) -> cython.int:
        if self.fields and self.fields.get(name) == "any":
            return self.take_category(name, bool(value))
        return self.take_number(name, value)

    def take_text(self, name: Any, text: str) -> cython.int:
        if name is not None and not self.fields and self.bare_field is None:
            problem = "is a string, not a count: pass the text alone, or declare the field with add_field"
            return self.refuse(name, problem, BadMessageType)
        self.open_text_field(name)
        self.scanner.count(text, self.bag)
        return self.bag.close_field()

    def take_column(self, columns: Bag, index: cython.int, value: float) -> cython.int:
        return Kernel.take_column(self, columns, index, value) if value != 0 else 0

    def finish_encoding(self) -> cython.int:
        self.vocabulary.look_up(self.bag)
        return self.table.fetch(self.bag)

    def reserve_rows(self, bag: Bag) -> cython.int:
        return self.table.reserve_rows(self.vocabulary.reserve_for(bag))

    def admit(self, bag: Bag) -> cython.int:
        self.vocabulary.admit(bag)
        return self.table.admit(bag)

    def track(self, code: cython.int, sign: cython.int) -> cython.int:
        """For a model that keeps sums over the whole vocabulary: takes the bag's rows out, or puts them in."""
        return 0

    def drop_summaries(self) -> cython.int:
        """Says that such sums must be made afresh."""
        return 0

    def reserve_count(self, code: cython.int, classes: cython.int) -> cython.int:
        self.reserve_rows(self.bag)
        return self.table.reserve_cells_for(self.bag, code, classes)

    def count(self, code: cython.int, amount: float) -> cython.int:
        self.track(code, -1)
        self.admit(self.bag)
        self.table.add_bag(self.bag, code, amount)
        return self.track(code, 1)

    def reserve_discount(
        self, code: cython.int, amount: float, age: float, strict: cython.bint
    ) -> cython.int:
        if strict and not self.approximate and not self.table.holds(self.bag, code, amount):
            label = quoted(self.classes.labels[code])
            raise BadMessage(f"cannot unlearn a message that was never learned as {label}")
        return 0

    def discount(self, code: cython.int, amount: float, age: float) -> cython.int:
        self.track(code, -1)
        self.table.subtract_bag(self.bag, code, amount, self.vocabulary)
        return self.track(code, 1)

    def rescale(self, factor: float) -> cython.int:
        Kernel.rescale(self, factor)
        self.table.rescale(factor)
        return self.drop_summaries()

    def row_totals(self) -> Array:
        return self.table.row_totals()

    def keep(self, rows: Array) -> None:
        table: CountTable = self.table.only(rows)
        Kernel.keep(self, rows)
        self.table = table
        self.drop_summaries()

    def export_tables(self, rows: Array) -> State:
        return as_part(self.table.only(rows).export(), "counts")

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        self.table.absorb(part(state, "counts"), rows, codes, factor)
        self.drop_summaries()

    def feature_weights(self, rows: cython.const[cython.int][::1]) -> Array:
        """What one occurrence of each feature adds to each score, by feature and class code."""
        weights: cython.double[:, ::1] = np.empty((rows.shape[0], self.classes.size))
        for index in range(rows.shape[0]):
            self.weigh(rows[index])
            weights[index, :] = self.scores[: self.classes.size]
        return array_of(weights)

    def weigh(self, row: cython.int) -> cython.int:
        """Sets `scores` to the evidence of a message that holds this feature alone."""
        self.empty_bag()
        self.bag.add(self.vocabulary.keys[row], 1.0, 0, 0)
        self.bag.entries[0].row = row
        for code in range(self.classes.size):
            self.scores[code] = 0.0
        return self.add_evidence(0, 1)

    def distinctiveness(self, code: int) -> Array:
        return self.table.distinctiveness(code, self.alpha * self.scale)

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes + self.table.nbytes
