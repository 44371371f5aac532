"""The labels that a model knows, their weights, and the prior that follows from them."""

import bisect
import math
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import log

from streamnb.engine.arrays import Array, array_of, grown
from streamnb.engine.features.names import quoted
from streamnb.errors import BadMessage, BadMessageType, BadSetting
from streamnb.limits import MAX_CLASSES


class Classes:
    """A class's code is its place in order of arrival. `order` lists the codes by sorted label.

    Its labels never change: adding some makes a new `Classes`, which a kernel takes up with the lesson. They
    share `codes`, which is costly to copy, so a code from `size` up is that of a class which was never taken up.
    """

    def __init__(self) -> None:
        self.labels: list[Any] = []
        self.codes: dict[Any, int] = {}
        self.declared: set[Any] = set()  # these stay even when their weight is zero
        self.array: Any = None
        self.size = 0
        self.total = 0.0
        self.order = np.zeros(0, np.intc)
        self.weights = np.zeros(2)
        self.log_weights = np.zeros(2)
        self.set_prior(None, True)

    def find(self, label: Any) -> cython.int:
        try:
            code: cython.int = self.codes.get(label, -1)
        except TypeError:
            return -1
        return code if code < self.size else -1

    def check_new(self, label: Any, others_new: list[Any]) -> Any:
        """The label as it would be stored, if it can become a class after `others_new` have."""
        label = label.item() if isinstance(label, np.generic) else label
        if not isinstance(label, str | int | float):
            raise BadMessageType(f"a label must be a string or a number, not {type(label).__name__}")
        if isinstance(label, float) and not math.isfinite(label):
            raise BadMessage(
                f"Input y contains {'NaN' if math.isnan(label) else 'infinity'}, which is no label"
            )
        for other in (self.labels or others_new)[:1]:
            if isinstance(other, str) != isinstance(label, str):
                raise BadMessage(f"labels cannot mix text and numbers: {quoted(label)} after {quoted(other)}")
        classes = self.size + len(others_new)
        if classes >= MAX_CLASSES:
            raise BadMessage(f"more than {MAX_CLASSES:,} classes: the label field is probably an id")
        if isinstance(self.prior, dict) and label not in self.prior:
            raise BadMessage(f"the label {quoted(label)} has no prior")
        if isinstance(self.prior, list) and classes >= len(self.prior):
            raise BadMessage(
                f"Number of priors must match number of classes: {quoted(label)} is one more than {classes}"
            )
        return label

    def extended(self, new_labels: list[Any], declared: list[Any]) -> Classes:
        """A copy that also has these checked labels, and declares those. If nothing is new, it is this one."""
        if not new_labels and self.declared.issuperset(declared):
            return self
        while len(self.codes) > self.size:
            self.codes.popitem()
        other: Classes = Classes.__new__(Classes)
        other.labels, other.codes = self.labels.copy(), self.codes
        other.size, other.total, other.order = self.size, self.total, self.order
        other.weights, other.log_weights = array_of(self.weights).copy(), array_of(self.log_weights).copy()
        for label in new_labels:
            other.admit(label)
        other.declared = self.declared.union(declared)
        other.set_prior(self.prior, self.fit_prior)
        return other

    def admit(self, label: Any) -> cython.int:
        code = self.size
        order = array_of(self.order)
        rank = bisect.bisect(order, label, key=self.labels.__getitem__)
        self.order = np.concatenate((order[:rank], [code], order[rank:]), dtype=np.intc)
        if code == self.weights.shape[0]:
            self.weights, self.log_weights = grown(self.weights, code + 1), grown(self.log_weights, code + 1)
        self.labels.append(label)
        self.codes[label] = code
        self.size += 1
        return self.set_weight(code, 0.0)

    def set_weight(self, code: cython.int, weight: float) -> cython.int:
        self.weights[code] = weight
        self.log_weights[code] = log(weight)
        total = 0.0
        for other in range(self.size):
            total += self.weights[other]
        self.total = total
        return 0

    def refresh(self) -> cython.int:
        """After `weights` were written directly."""
        for code in range(1, self.size):
            self.log_weights[code] = log(self.weights[code])
        return self.set_weight(0, self.weights[0])

    def rescale(self, factor: float) -> cython.int:
        for code in range(self.size):
            self.weights[code] *= factor
        return self.refresh()

    def set_prior(self, prior: list[float] | dict[Any, float] | None, fit_prior: bool) -> None:
        """A list applies once as many classes have appeared as it has shares."""
        if isinstance(prior, list) and len(prior) < self.size:
            raise BadSetting(f"Number of priors must match number of classes: {len(prior)} for {self.size}")
        if isinstance(prior, dict) and (left_out := set(self.labels).difference(prior)):
            raise BadSetting(f"the class {quoted(min(left_out))} has no prior")
        shares = np.full(self.size, 0.0 if fit_prior else 1.0)
        if isinstance(prior, dict):
            shares[:] = list(map(prior.__getitem__, self.labels))
        elif prior is not None and len(prior) == self.size:
            shares[array_of(self.order)] = prior
        is_fixed: cython.bint = shares.any()
        if is_fixed:
            shares /= shares.sum()
            self.fixed_log_prior = np.log(shares, out=np.full(self.size, -np.inf), where=shares > 0)
        self.prior, self.fit_prior, self.prior_is_fixed = prior, fit_prior, is_fixed

    def write_log_prior(self, scores: cython.double[::1]) -> cython.int:
        log_total = log(self.total)
        for code in range(self.size):
            scores[code] = (
                self.fixed_log_prior[code] if self.prior_is_fixed else self.log_weights[code] - log_total
            )
        return 0

    def code_of(self, label: Any) -> int:
        if (code := self.find(label)) < 0:
            raise BadMessage(f"the model has no class {quoted(label)}")
        return code

    def sorted_codes(self) -> Array:
        return array_of(self.order).copy()

    def sorted_labels(self) -> list[Any]:
        return list(map(self.labels.__getitem__, array_of(self.order).tolist()))

    def sorted_array(self) -> Array:
        """It is kept, so callers copy what they give out."""
        if self.array is None:
            is_plain = {str, int, float, bool}.issuperset(map(type, self.labels))
            self.array = np.array(self.sorted_labels(), None if is_plain else object)
        return self.array

    def stored_weights(self) -> Array:
        return array_of(self.weights)[: self.size].copy()

    def set_weights(self, weights: Array) -> None:
        array_of(self.weights)[: self.size] = weights
        self.refresh()

    def log_prior(self) -> Array:
        scores = np.empty(self.size)
        self.write_log_prior(scores)
        return scores
