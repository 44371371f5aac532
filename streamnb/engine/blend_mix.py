"""Moves the prior from the labels' class mix to the traffic's.

The traffic's mix is the recent mean of the shifted predictions themselves: an online form of the
expectation-maximisation of Saerens, Latinne and Decaestecker (2002).
"""

import cython
import numpy as np
from cython.cimports.libc.math import log, sqrt
from cython.cimports.streamnb.engine.classes import Classes

from streamnb.engine.arrays import Array, State, checked, grown
from streamnb.engine.blend import summed_by_code

MEMORY = cython.declare(cython.double, 400)
MEMORY_A_CLASS = cython.declare(cython.double, 50)
# The estimate is shrunk toward the labels' mix by this many messages a class, so no class reaches zero.
CAUTION_A_CLASS = cython.declare(cython.double, 10)
LEAST_SHIFT = cython.declare(cython.double, 0.15)


class ClassMix:
    """`traffic` sums recent predictions, to `observed`. `lessons` counts the blend's recent labels, to `taught`."""

    def __init__(self) -> None:
        self.traffic, self.lessons, self.shifts = np.zeros((3, 2))
        self.observed, self.taught, self.observations = 0.0, 0.0, 0.0

    def widen(self, classes: cython.int) -> cython.int:
        self.classes = classes
        if classes > self.shifts.shape[0]:
            self.traffic, self.lessons = grown(self.traffic, classes), grown(self.lessons, classes)
            self.shifts = grown(self.shifts, classes)
        return 0

    def memory(self) -> float:
        return MEMORY + MEMORY_A_CLASS * self.classes

    def note_label(self, code: cython.int, trusted: cython.bint) -> cython.int:
        """Labels age the traffic too, so that a shift does not outlive the observing."""
        kept = 1 - 1 / self.memory()
        if trusted:
            for other in range(self.classes):
                self.lessons[other] *= kept
            self.lessons[code] += 1
            self.taught = self.taught * kept + 1
        if self.observed > 0:
            kept = kept if self.observed > 0.5 else 0.0
            for other in range(self.classes):
                self.traffic[other] *= kept
            self.observed *= kept
            self.observations *= kept
        return 0

    def note_traffic(self, probabilities: cython.double[::1]) -> cython.int:
        # The first predictions were made under the wrong prior, so the memory starts short.
        self.observations += 1
        kept = 1 - 1 / min(10 + self.observations / 2, self.memory())
        for code in range(self.classes):
            self.traffic[code] = self.traffic[code] * kept + probabilities[code]
        self.observed = self.observed * kept + 1
        return 0

    def write_shifts(self, classes: Classes, scale: float) -> cython.int:
        """Sets `shifts` to the log of each class's share of the traffic over its share of the labels."""
        caution, memory = CAUTION_A_CLASS * self.classes, self.memory()
        overall = (memory - self.taught + caution) / classes.total
        for code in range(self.classes):
            # The biases follow recent labels, and the counts all of them.
            share = (self.lessons[code] + overall * classes.weights[code]) / (memory + caution)
            shift = log((self.traffic[code] / max(share, 1e-6) + caution) / (self.observed + caution))
            # A small shift is more likely noise, which a weak model would feed on until it was large.
            noise = LEAST_SHIFT + 1 / sqrt(classes.weights[code] / scale + 1)
            self.shifts[code] = shift - noise * noise / shift if abs(shift) > noise else 0.0
        return 0

    def export(self) -> State:
        return {
            "traffic": np.array(self.traffic)[: self.classes],
            "lessons": np.array(self.lessons)[: self.classes],
            "totals": np.array([self.observed, self.taught, self.observations]),
        }

    def absorb(self, state: State, codes: Array) -> None:
        observed, taught, observations = checked(state, "totals", float, (3,), high=1e100)
        self.observed += observed
        self.taught += taught
        self.observations += observations
        for name, view in (("traffic", self.traffic), ("lessons", self.lessons)):
            theirs = checked(state, name, float, codes.shape, high=1e100)
            np.asarray(view)[: self.classes] += summed_by_code(theirs, codes, self.classes)
        if self.taught > self.memory():
            np.asarray(self.lessons)[:] *= self.memory() / self.taught
            self.taught = self.memory()
