"""The features that a matrix's columns stand for."""

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.kernels.kernel import Kernel

from streamnb.engine.arrays import Array


class Columns:
    def __init__(
        self, kernel: Kernel, names: Sequence[Any], record: dict[Any, Any] | None = None, pins: bool = True
    ) -> None:
        """The features are `names`, or else those of a message, `record`."""
        self.names, self.pins = names, pins
        self.bag = Bag()
        self.scorer: Any = None
        if record is None:
            self.bag.list_names(names)
        else:
            kernel.walk(record, True)
            for index in range(kernel.bag.size):
                self.bag.add_copy(kernel.bag, index, 1.0)

    def is_pinned(self, kernel: Kernel) -> cython.bint:
        return kernel.vocabulary.pinned is self.bag

    def look_up(self, kernel: Kernel) -> cython.int:
        """Sets the row of each entry of the bag."""
        return 0 if self.is_pinned(kernel) else kernel.vocabulary.look_up(self.bag)

    def pin(self, kernel: Kernel) -> cython.int:
        """Every column counts in the vocabulary, as in scikit-learn, unless `max_features` leaves no room."""
        if self.pins and not self.is_pinned(kernel) and not 0 < kernel.max_features < self.bag.size:
            self.look_up(kernel)
            kernel.reserve_rows(self.bag)
            kernel.admit(self.bag)
            kernel.vocabulary.pin(self.bag)
            kernel.changed()
        return 0

    def unknown_among(self, uses: cython.int[::1]) -> Bag:
        """After `look_up`, the columns that have a use and no row."""
        bag = Bag()
        for index in range(self.bag.size):
            if uses[index] and self.bag.entries[index].row < 0:
                bag.add_copy(self.bag, index, 1.0)
        return bag

    def rows(self, kernel: Kernel) -> Array:
        """Each column's row in the vocabulary, or -1."""
        self.look_up(kernel)
        rows = np.empty(self.bag.size, np.intc)
        view: cython.int[::1] = rows
        for index in range(self.bag.size):
            view[index] = self.bag.entries[index].row
        return rows

    def allow_learning_at_once(self, kernel: Kernel) -> bool:
        """Forgetting and eviction act between messages, so they need a matrix to be learned row by row."""
        unknown = 0 if self.is_pinned(kernel) else self.bag.size
        has_room = self.pins and kernel.vocabulary.size + unknown <= kernel.max_features
        return kernel.growth == 1 and (has_room or not kernel.max_features)
