"""Categorical scores: a multinomial for each field, over the values that the field has had."""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.kernels.counting import CountKernel
from cython.cimports.streamnb.engine.kernels.kernel import Kernel
from cython.cimports.streamnb.engine.tables.counts import CountTable

from streamnb.engine.arrays import Array, State, as_part, part
from streamnb.engine.features.names import CATEGORY_OF_FIELD, name_of
from streamnb.errors import BadMessageType


@cython.cclass
class CategoricalKernel(CountKernel):
    groups: dict  # each field's spelling, and its group in the table, which may have no rows

    def __init__(self) -> None:
        CountKernel.__init__(self)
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
    def reserve_rows(self, bag: Bag) -> cython.int:
        for index in range(bag.size):
            if bag.entries[index].row < 0:
                field = bag.spelling(index).partition(CATEGORY_OF_FIELD)[0]
                bag.entries[index].group = self.groups.setdefault(field, len(self.groups))
        self.table.reserve_totals(0, len(self.groups))
        return CountKernel.reserve_rows(self, bag)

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

    def table_of(self, rows: Array) -> tuple[CountTable, list[str]]:
        """A table of these rows alone, and the field of each of its groups."""
        table, used = self.table.only(rows).regrouped()
        return table, list(map(list(self.groups).__getitem__, used))

    def keep(self, rows: Array) -> None:
        table: CountTable
        table, fields = self.table_of(rows)
        groups = {field: group for group, field in enumerate(fields)}
        Kernel.keep(self, rows)
        self.table, self.groups = table, groups

    def export_tables(self, rows: Array) -> State:
        table, fields = self.table_of(rows)
        return as_part(table.export(), "counts") | {"groups": fields}

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        groups = np.empty(len(state["groups"]), np.intc)
        for theirs, field in enumerate(state["groups"]):
            groups[theirs] = self.groups.setdefault(field, len(self.groups))
        self.table.reserve_totals(0, len(self.groups))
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
