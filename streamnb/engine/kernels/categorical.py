"""Categorical scores: a multinomial for each field, over the values that the field has had."""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.tables.counts import CountTable

from streamnb.engine.arrays import Array, State, part
from streamnb.engine.features.names import CATEGORY_OF_FIELD, name_of
from streamnb.errors import BadMessageType


@cython.cclass
class CategoricalKernel(CountKernel):
    groups: dict  # each field's spelling, and its group in the table

    def clear(self) -> None:
        CountKernel.clear(self)
        self.only_categories = True
        self.table = CountTable(groups=0)
        self.groups = {}

    @cython.cfunc
    @cython.exceptval(-1)
    def take_text(self, name: Any, text: str) -> cython.int:
        if len(self.fields) != 1:
            raise BadMessageType("this model takes a dict of categories, not a text")
        return self.take_category(next(iter(self.fields)), text)

    @cython.cfunc
    @cython.exceptval(-1)
    def admit(self, bag: Bag) -> cython.int:
        for index in range(bag.size):
            if bag.entries[index].row < 0:
                field = bag.spelling(index).partition(CATEGORY_OF_FIELD)[0]
                bag.entries[index].group = self.groups.setdefault(field, len(self.groups))
        return CountKernel.admit(self, bag)

    @cython.cfunc
    @cython.exceptval(-1)
    def add_evidence(self, first: cython.int, last: cython.int) -> cython.int:
        gain = 1 / (self.alpha * self.scale)
        self.products.reset(self.classes.size)
        for index in range(first, last):
            row = self.bag.entries[index].row
            if row >= 0:
                self.table.multiply(row, 1, gain, 0, self.products)
                group = self.table.rows[row].group
                categories = self.table.group_sizes[group]
                self.products.allow(self.classes.total * gain * categories + categories)
                for code in range(self.classes.size):
                    self.products.pending[code] /= self.table.totals[group, code] * gain + categories
        self.products.settle()
        for code in range(self.classes.size):
            self.scores[code] += self.products.logs[code]
        return 0

    def keep(self, rows: Array) -> None:
        CountKernel.keep(self, rows)
        used, fields = np.unique(self.table.row_groups()), list(self.groups)
        self.table.keep_groups(used)
        self.groups = {fields[old]: new for new, old in enumerate(used)}

    def export_tables(self) -> State:
        return CountKernel.export_tables(self) | {"groups": list(self.groups)}

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        groups = np.array(
            [self.groups.setdefault(field, len(self.groups)) for field in state["groups"]], np.intc
        )
        self.table.widen(0, len(self.groups))
        self.table.absorb(part(state, "counts"), rows, codes, factor, groups)

    def layout(self) -> dict[Any, dict[str, int]]:
        """For each field, its categories, and where each stands among the live features."""
        fields: dict[Any, dict[str, int]] = {}
        for place, row in enumerate(self.vocabulary.live_rows()):
            field, _, category = self.vocabulary.spelling(row).partition(CATEGORY_OF_FIELD)
            fields.setdefault(name_of(field), {})[category] = place
        return {field: dict(sorted(places.items(), key=codes_in_order)) for field, places in fields.items()}


def codes_in_order(item: tuple[str, int]) -> Any:
    """Other categories follow, in order of arrival."""
    return int(item[0]) if item[0].isascii() and item[0].isdigit() else float("inf")
