"""A batch's labels and weights: checked first, and applied only once its messages are checked too."""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.batch.columns import Columns
from cython.cimports.streamnb.engine.kernels.kernel import Kernel, checked_weight
from cython.cimports.streamnb.engine.tables.classes import Classes

from streamnb.engine.arrays import Array
from streamnb.errors import BadMessage
from streamnb.limits import MAX_COUNT


class Labels:
    def __init__(
        self, kernel: Kernel, labels: Any, weights: Array | None, declared: list[Any], column_names: Any
    ) -> None:
        """`column_names` are those that the kernel is to have once the batch has begun."""
        self.kernel, self.known, self.column_names = kernel, kernel.classes.size, column_names
        self.new_labels: list[Any] = []
        self.new_codes: dict[Any, int] = {}
        self.declared: list[int] = []
        for label in declared:
            self.declared.append(self.code_for(label))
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
        self.refuse_continuous()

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
        for label in self.new_labels:
            if isinstance(label, float) and not label.is_integer():
                raise BadMessage(
                    "Unknown label type: continuous. y holds fractions, as a regression target would"
                )

    def weight(self, index: cython.Py_ssize_t) -> float:
        return self.weights[index] if self.weighted else 1.0

    def classes_up_to(self, last_code: cython.int, declared: list[Any] | None) -> Classes:
        """The kernel's classes, with new labels added in order of arrival, and with these codes declared."""
        classes = self.kernel.classes
        if last_code < classes.size and not declared:
            return classes
        arriving = self.new_labels[classes.size - self.known : max(last_code + 1 - self.known, 0)]
        labels = list(map((classes.labels + arriving).__getitem__, declared)) if declared else []
        return self.kernel.classes_with(arriving, labels)

    def begin(self, columns: Columns | None) -> cython.int:
        """Once the whole batch is known to be good, takes up its declared classes and its columns."""
        classes = self.classes_up_to(max(self.declared) if self.declared else -1, self.declared)
        if columns is not None:
            columns.pin(self.kernel)  # the last step that can fail
        self.kernel.take_classes(classes)
        self.kernel.column_names = self.column_names
        return 0

    def teach(self, index: cython.Py_ssize_t) -> cython.int:
        """Learns the kernel's bag as this lesson."""
        code = self.codes[index]
        return self.kernel.learn(self.classes_up_to(code, None), code, self.weight(index))

    def classes_after(self, first: cython.Py_ssize_t, end: cython.Py_ssize_t) -> Classes:
        """The classes that these lessons will leave, for `weigh_classes`."""
        last_code: cython.int = -1
        for index in range(first, end if self.new_labels else first):
            last_code = max(last_code, self.codes[index])
        weightless = set()
        for index in range(first, end if self.weighted else first):
            if self.weights[index] == 0:
                weightless.add(self.codes[index])
        return self.classes_up_to(last_code, list(weightless))

    def weigh_classes(self, classes: Classes, first: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """Writes what `Kernel.learn` would for these lessons, but for their counts. Not for a kernel that forgets."""
        kernel = self.kernel
        kernel.take_classes(classes)
        for index in range(first, end):
            if weight := self.weight(index):
                classes.weights[self.codes[index]] += weight * kernel.scale
                kernel.labels_learned += 1
        classes.refresh()
        return kernel.changed()
