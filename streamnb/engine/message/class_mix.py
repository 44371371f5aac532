"""Moves the prior from the labels' class mix to the traffic's.

The traffic's mix is the recent mean of the shifted predictions themselves: an online form of the
expectation-maximisation of Saerens, Latinne and Decaestecker (2002).
"""

import cython
import numpy as np
from cython.cimports.libc.math import log, sqrt
from cython.cimports.streamnb.engine.tables.classes import Classes

from streamnb.engine.arrays import Array, State, array_of, checked, grown, require
from streamnb.engine.message.blend import summed_by_code

MEMORY = cython.declare(cython.double, 400)
MEMORY_A_CLASS = cython.declare(cython.double, 50)
# The estimate is shrunk toward the labels' mix by this many messages a class, so no class reaches zero.
CAUTION_A_CLASS = cython.declare(cython.double, 10)
LEAST_SHIFT = cython.declare(cython.double, 0.2)


class ClassMix:
    """`traffic` sums recent predictions, and `lessons` counts the labels that the blend lately learned from."""

    def __init__(self) -> None:
        self.traffic, self.lessons, self.shifts = np.zeros((3, 2))
        self.classes, self.observations = 0, 0.0

    def reserve(self, classes: cython.int) -> cython.int:
        if classes > self.shifts.shape[0]:
            self.traffic, self.lessons, self.shifts = (
                grown(self.traffic, classes),
                grown(self.lessons, classes),
                grown(self.shifts, classes),
            )
        return 0

    def memory(self) -> float:
        return MEMORY + MEMORY_A_CLASS * self.classes

    def note_label(self, code: cython.int, trusted: cython.bint) -> cython.int:
        """Labels age the traffic too, so that a shift does not outlive the observing."""
        kept = 1 - 1 / self.memory()
        if trusted:
            for other in range(self.classes):
                self.lessons[other] = faded(self.lessons[other], kept)
            self.lessons[code] += 1
        if self.observations > 0:
            kept = kept if self.observations > 0.5 else 0.0
            for other in range(self.classes):
                self.traffic[other] = faded(self.traffic[other], kept)
            self.observations *= kept
        return 0

    def note_traffic(self, probabilities: cython.double[::1]) -> cython.int:
        # The first predictions were made under the wrong prior, so the memory starts short.
        self.observations = min(self.observations + 1, 2 * self.memory())
        kept = 1 - 1 / min(10 + self.observations / 2, self.memory())
        for code in range(self.classes):
            self.traffic[code] = faded(self.traffic[code], kept) + probabilities[code]
        return 0

    def write_shifts(self, classes: Classes, scale: float) -> cython.int:
        """Sets `shifts` to the log of each class's share of the traffic over its share of the labels."""
        caution = CAUTION_A_CLASS * self.classes
        observed: float = caution
        taught: float = caution
        roots: float = 0
        for code in range(self.classes):
            observed += self.traffic[code]
            taught += self.lessons[code]
            roots += sqrt(classes.weights[code])
        for code in range(self.classes):
            # The blend expects the mix of its recent labels. With none, as after a sorted file, its
            # prior has half weight, so it expects the root of the labels' mix.
            share = (self.lessons[code] + caution * sqrt(classes.weights[code]) / roots) / taught
            shift = log((self.traffic[code] / max(share, 1e-6) + caution) / observed)
            # A small shift is more likely noise, which a weak model would feed on until it was large.
            noise = LEAST_SHIFT + 1 / sqrt(classes.weights[code] / scale + 1)
            self.shifts[code] = shift - noise * noise / shift if abs(shift) > noise else 0.0
        return 0

    def by_class(self) -> dict[str, Array]:
        return {
            "traffic": array_of(self.traffic)[: self.classes],
            "lessons": array_of(self.lessons)[: self.classes],
        }

    def export(self) -> State:
        return {name: sums.copy() for name, sums in self.by_class().items()} | {
            "observations": self.observations
        }

    def absorb(self, state: State, codes: Array) -> None:
        require(isinstance(state["observations"], float) and state["observations"] >= 0, "observations")
        self.observations += state["observations"]
        for name, ours in self.by_class().items():
            ours += summed_by_code(checked(state, name, float, codes.shape, high=1e100), codes, self.classes)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def faded(weight: float, kept: float) -> float:
    """It ends at zero, since arithmetic on the tiniest numbers is slow."""
    return weight * kept if weight > 1e-9 else 0.0
