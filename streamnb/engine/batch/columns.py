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
        self.pinned_at = -1
        self.scorer: Any = None
        if record is None:
            self.bag.list_names(names)
        else:
            kernel.changed()
            kernel.walk(record, True)
            for index in range(kernel.bag.size):
                self.bag.add_copy(kernel.bag, index, 1.0)

    def pin(self, kernel: Kernel) -> None:
        """Every column counts in the vocabulary, as in scikit-learn, unless `max_features` leaves no room."""
        if self.pins and self.pinned_at != kernel.numbering and not 0 < kernel.max_features < self.bag.size:
            kernel.vocabulary.reserve(self.bag.size - np.count_nonzero(self.rows(kernel) >= 0), 0)
            kernel.admit(self.bag)
            for index in range(self.bag.size):
                kernel.vocabulary.pin(self.bag.entries[index].row)
            self.pinned_at = kernel.numbering
            kernel.changed()

    def admit_used(self, kernel: Kernel, used: Array) -> None:
        """For columns that are not pinned: gives rows to those at these places."""
        bag = Bag()
        for index in used.tolist():
            bag.add_copy(self.bag, index, 1.0)
        kernel.vocabulary.look_up(bag)
        kernel.admit(bag)
        kernel.vocabulary.look_up(self.bag)

    def rows(self, kernel: Kernel) -> Array:
        """Each column's row in the vocabulary, or -1."""
        if self.pinned_at != kernel.numbering:
            kernel.vocabulary.look_up(self.bag)
        rows = np.empty(self.bag.size, np.intc)
        view: cython.int[::1] = rows
        for index in range(self.bag.size):
            view[index] = self.bag.entries[index].row
        return rows

    def allow_learning_at_once(self, kernel: Kernel) -> bool:
        """Forgetting and eviction act between messages, so they need a matrix to be learned row by row."""
        unknown = 0 if self.pinned_at == kernel.numbering else self.bag.size
        has_room = self.pins and kernel.vocabulary.size + unknown <= kernel.max_features
        return kernel.growth == 1 and (has_room or not kernel.max_features)
