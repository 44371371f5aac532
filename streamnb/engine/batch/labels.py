"""A batch's labels and weights: checked first, and applied only once its messages are checked too."""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.kernels.kernel import Kernel, checked_weight

from streamnb.engine.arrays import Array
from streamnb.errors import BadMessage
from streamnb.limits import MAX_COUNT


class Labels:
    def __init__(self, kernel: Kernel, labels: Any, weights: Array | None, declared: list[Any]) -> None:
        self.kernel, self.known = kernel, kernel.classes.size
        self.new_labels: list[Any] = []
        self.new_codes: dict[Any, int] = {}
        self.declared = [self.code_for(label) for label in declared]
        self.codes = np.empty(len(labels), np.intc)
        if type(labels) is list:
            self.code_labels(labels)
        elif len(labels) > 100 and labels.dtype.kind in "biuf":
            self.code_numbers(labels)
        else:
            self.code_labels(labels.tolist())
        self.weighted = weights is not None
        if weights is not None:
            self.weights = weights
            for row in np.flatnonzero(~((weights >= 0) & (weights <= MAX_COUNT)))[:1].tolist():
                try:
                    checked_weight(float(weights[row]))
                except BadMessage as error:
                    raise error.at(row) from None

    def code_for(self, label: Any) -> cython.int:
        """The code that the label has, or will have."""
        code = self.kernel.classes.find(label)
        if code >= 0:
            return code
        if type(label).__hash__ is None or label not in self.new_codes:
            stored = self.kernel.classes.check_new(label, self.new_labels)
            self.new_codes[stored] = self.known + len(self.new_labels)
            self.new_labels.append(stored)
        return self.new_codes[label]

    def code_labels(self, labels: list[Any]) -> None:
        row: cython.Py_ssize_t = 0
        try:
            for row in range(len(labels)):
                self.codes[row] = self.code_for(labels[row])
        except BadMessage as error:
            raise error.at(row) from None

    def code_numbers(self, labels: Array) -> None:
        """Makes a Python object only of a number that it has not met lately."""
        bits: cython.const[cython.ulonglong][::1]
        bits = np.ascontiguousarray(labels, float if labels.dtype.kind == "f" else np.int64).view(np.uint64)
        recent_bits: cython.ulonglong[::1] = np.zeros(4096, np.uint64)
        recent_codes: cython.int[::1] = np.full(4096, -1, np.intc)
        row: cython.Py_ssize_t = 0
        try:
            for row in range(bits.shape[0]):
                slot: cython.int = (bits[row] ^ bits[row] >> 44) & 4095
                if recent_bits[slot] != bits[row] or recent_codes[slot] < 0:
                    recent_bits[slot], recent_codes[slot] = bits[row], self.code_for(labels[row].item())
                self.codes[row] = recent_codes[slot]
        except BadMessage as error:
            raise error.at(row) from None

    def refuse_continuous(self) -> None:
        if any([isinstance(label, float) and not label.is_integer() for label in self.new_labels]):  # noqa: C419
            raise BadMessage(
                "Unknown label type: continuous. y holds fractions, as a regression target would"
            )

    def weight(self, index: cython.Py_ssize_t) -> float:
        return self.weights[index] if self.weighted else 1.0

    def add_classes(self, count: cython.int) -> cython.int:
        """Adds new labels, in order of arrival, until the kernel has this many classes."""
        while self.kernel.classes.size < count:
            self.kernel.add_class(self.new_labels[self.kernel.classes.size - self.known])
        return 0

    def begin(self) -> None:
        """Call it once the whole batch is known to be good."""
        for code in self.declared:
            self.add_classes(code + 1)
            self.kernel.classes.declared.add(self.kernel.classes.labels[code])

    def teach(self, index: cython.Py_ssize_t) -> cython.int:
        """Learns the kernel's bag as this lesson."""
        self.add_classes(self.codes[index] + 1)
        return self.kernel.learn(self.codes[index], self.weight(index))

    def weigh_classes(self) -> None:
        """Does for the whole batch what `Kernel.learn` does besides counting. Not for a kernel that forgets."""
        classes = self.kernel.classes
        self.add_classes(self.known + len(self.new_labels))
        for index in range(self.codes.shape[0]):
            if weight := self.weight(index):
                classes.weights[self.codes[index]] += weight * self.kernel.scale
                self.kernel.labels_learned += 1
            else:
                classes.declared.add(classes.labels[self.codes[index]])
        classes.refresh()
        self.kernel.changed()
