"""Turns several kinds of per-class evidence into calibrated scores: a weight a term, and a bias a class.

Each label moves them before the counts learn it, so they see evidence only as good as a new message gets.
"""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.libc.math import exp, log, sqrt

from streamnb.engine.arrays import Array, State, array_of, checked, grown, require

# How unsure each weight is at first, and how much less sure each label leaves it, so that it follows drift.
VARIANCE = cython.declare(cython.double, 0.0625)
WANDER = cython.declare(cython.double, 6e-6)
BIAS_RATE = cython.declare(cython.double, 0.2)
# The share of labels taken to be random. It bounds the harm that one wrong label does.
LABEL_NOISE = cython.declare(cython.double, 0.01)
LEAST_CURVATURE = cython.declare(cython.double, 0.2)
HEAVIEST_LESSON = cython.declare(cython.double, 100)
# A class's first lessons are always a surprise, and in a sorted file they are all that the blend would see.
CLASS_WARM_UP = cython.declare(cython.double, 3)
# A run of one label that chance would give once in e ** 14 times means that the stream is sorted.
SORTED_SURPRISE = cython.declare(cython.double, 14)
SETTLING = cython.declare(cython.double, 20_000)
DOUBT = cython.declare(cython.double, 0.02)


class Blend:
    """A kernel zeroes `speakers`, calls `speak` for each row of `evidence` that it fills, then `combine`."""

    def __init__(self, starts: Sequence[float], floors: Sequence[float]) -> None:
        self.terms = len(starts)
        self.starts, self.weights, self.settled_weights = np.array([starts] * 3)
        self.floors = np.array(floors)
        self.covariance = VARIANCE * np.eye(self.terms)
        self.margins, self.gains = np.zeros((2, self.terms))
        self.spoken = np.zeros(self.terms, np.intc)
        self.evidence = np.zeros((self.terms, 2))
        self.logits, self.rivals, self.biases, self.energies, self.settled_biases = np.zeros((5, 2))
        self.classes, self.speakers, self.steps, self.settled_steps = 0, 0, 0.0, 0.0
        self.run_class, self.run_surprise, self.repeat_surprise = -1, 0.0, 0.0

    def reserve(self, classes: cython.int) -> cython.int:
        if classes > self.logits.shape[0]:
            self.evidence, self.logits, self.rivals, self.biases, self.energies, self.settled_biases = (
                grown(self.evidence, self.terms, classes),
                grown(self.logits, classes),
                grown(self.rivals, classes),
                grown(self.biases, classes),
                grown(self.energies, classes),
                grown(self.settled_biases, classes),
            )
        return 0

    def speak(self, term: cython.int) -> cython.int:
        self.spoken[self.speakers] = term
        self.speakers += 1
        return term

    def combine(self) -> cython.int:
        for code in range(self.classes):
            self.logits[code] = self.biases[code]
        for speaker in range(self.speakers):
            term = self.spoken[speaker]
            weight = self.weights[term]
            for code in range(self.classes):
                self.logits[code] += weight * self.evidence[term, code]
        return 0

    def trusts(self, code: cython.int, seen: float, total: float) -> cython.bint:
        """Notes the next label, whose class has had `seen` of `total` lessons. Says whether to learn from it.

        A file sorted by class would teach the blend that the last label always wins.
        """
        if code == self.run_class:
            self.run_surprise += self.repeat_surprise
        else:
            self.run_class, self.run_surprise, self.repeat_surprise = code, 0, log((total + 2) / (seen + 1))
        settled_in = seen >= min(CLASS_WARM_UP, total / self.classes / 4)
        return total > seen > 0 and settled_in and self.run_surprise < SORTED_SURPRISE

    def weigh_rivals(self, code: cython.int) -> float:
        """Returns the class's probability, and sets `rivals` to each other class's share of the rest."""
        own, self.logits[code] = self.logits[code], -1e300
        best = -1e300
        for other in range(self.classes):
            best = max(best, self.logits[other])
        total = 0.0
        for other in range(self.classes):
            behind = self.logits[other] - best
            self.rivals[other] = 1.0 if behind == 0 else exp(behind) if behind > -8 else 0.0
            total += self.rivals[other]
        self.logits[code] = own
        for other in range(self.classes):
            self.rivals[other] *= 1 / total
        return 1 / (1 + total * exp(min(best - own, 100.0)))

    def learn(self, code: cython.int, weight: float) -> cython.int:
        """After `combine`, takes a step on the log loss of this class against the rest."""
        probability = self.weigh_rivals(code)
        credit = min(weight, HEAVIEST_LESSON) * probability / (probability + LABEL_NOISE / self.classes)
        slope = credit * (1 - probability)
        self.steps += 1
        self.settle(probability * probability)
        for speaker in range(self.speakers):
            term = self.spoken[speaker]
            self.margins[speaker] = self.evidence[term, code]
            if self.covariance[term, term] < VARIANCE:
                self.covariance[term, term] += WANDER
        if slope < 1e-4:
            return 0
        for other in range(self.classes):
            share = self.rivals[other]
            if share > 0 or other == code:
                for speaker in range(self.speakers):
                    self.margins[speaker] -= share * self.evidence[self.spoken[speaker], other]
                push = slope if other == code else -slope * share
                self.energies[other] += push * push
                self.biases[other] += BIAS_RATE * push / sqrt(1 + self.energies[other])
        return self.step_weights(slope, slope * max(probability, LEAST_CURVATURE))

    def step_weights(self, slope: float, curvature: float) -> cython.int:
        """An online Newton step along `margins`, in the form of a Kalman filter's."""
        for term in range(self.terms):
            self.gains[term] = 0.0
        for speaker in range(self.speakers):
            source, margin = self.spoken[speaker], self.margins[speaker]
            for term in range(self.terms):
                self.gains[term] += margin * self.covariance[source, term]
        spread = 0.0
        for speaker in range(self.speakers):
            spread += self.margins[speaker] * self.gains[self.spoken[speaker]]
        damping = 1 / (1 + curvature * abs(spread))
        for term in range(self.terms):
            gain = self.gains[term]
            if gain != 0:
                self.weights[term] += slope * damping * gain
                for other in range(self.terms):
                    self.covariance[term, other] -= (curvature * damping) * (gain * self.gains[other])
        # A weight that sank below its floor is raised, and the ones that it stood in for give way.
        for term in range(self.terms):
            if self.weights[term] < self.floors[term]:
                lift = (self.floors[term] - self.weights[term]) / max(self.covariance[term, term], WANDER)
                for other in range(self.terms):
                    self.weights[other] += lift * self.covariance[term, other]
        for term in range(self.terms):
            self.weights[term] = max(self.weights[term], self.floors[term])
        return 0

    def settle(self, credit: float) -> cython.int:
        """Keeps a long average of the weights and biases, over the times when they agreed with the labels."""
        self.settled_steps = min(self.settled_steps + credit, SETTLING)
        share = min(2 * credit / (self.settled_steps + 10), 1.0)
        for term in range(self.terms):
            self.settled_weights[term] += share * (self.weights[term] - self.settled_weights[term])
        for code in range(self.classes):
            self.settled_biases[code] += share * (self.biases[code] - self.settled_biases[code])
        return 0

    def doubt(self, code: cython.int) -> cython.int:
        """After `combine`, for a lesson taken back. The blend returns to its average, the more so the less the
        lesson fits the rest. The average returns to the start, by the lesson's share in it."""
        misfit = DOUBT * (1 - self.weigh_rivals(code))
        share = 2 / (self.steps + 10)
        self.steps = self.steps - 1 if self.steps > 1 else self.steps
        for term in range(self.terms):
            self.settled_weights[term] += share * (self.starts[term] - self.settled_weights[term])
            self.weights[term] += max(misfit, share) * (self.settled_weights[term] - self.weights[term])
        for other in range(self.classes):
            self.settled_biases[other] *= 1 - share
            self.biases[other] += max(misfit, share) * (self.settled_biases[other] - self.biases[other])
        return 0

    def restart_terms(self, first: cython.int) -> cython.int:
        """Forgets what it knew of this term and the later ones."""
        for term in range(first, self.terms):
            for other in range(self.terms):
                self.covariance[term, other] = self.covariance[other, term] = 0.0
            self.covariance[term, term] = VARIANCE
            self.weights[term] = self.settled_weights[term] = self.starts[term]
        return 0

    def by_term(self) -> dict[str, Array]:
        views = {
            "weights": self.weights,
            "settled_weights": self.settled_weights,
            "covariance": self.covariance,
        }
        return {name: array_of(view) for name, view in views.items()}

    def by_class(self) -> dict[str, Array]:
        views = {"biases": self.biases, "settled_biases": self.settled_biases, "energies": self.energies}
        return {name: array_of(view)[: self.classes] for name, view in views.items()}

    def export(self) -> State:
        progress = np.array([self.steps, self.settled_steps, self.run_surprise, self.repeat_surprise])
        arrays = {name: array.copy() for name, array in (self.by_term() | self.by_class()).items()}
        return arrays | {"progress": progress, "run_class": self.run_class}

    def absorb(self, state: State, codes: Array) -> None:
        """Averages a state in, by how many steps each has taken. Its classes go to `codes`, or -1."""
        steps, settled_steps, self.run_surprise, self.repeat_surprise = checked(
            state, "progress", float, (4,)
        )
        require(type(state["run_class"]) is int and -1 <= state["run_class"] < len(codes), "run_class")
        self.run_class = int(codes[state["run_class"]]) if state["run_class"] >= 0 else -1
        self.steps += steps
        self.settled_steps += settled_steps
        share = steps / self.steps if steps else 0.0
        for name, ours in self.by_term().items():
            ours[:] = (1 - share) * ours + share * checked(state, name, float, ours.shape, -1e9, 1e9)
        members = np.maximum(summed_by_code(np.ones(len(codes)), codes, self.classes), 1)
        for name, ours in self.by_class().items():
            theirs = checked(state, name, float, codes.shape, 0 if name == "energies" else -1e100, 1e100)
            ours[:] = (1 - share) * ours + share * summed_by_code(theirs, codes, self.classes) / members


def summed_by_code(values: Array, codes: Array, classes: int) -> Array:
    """A state's per-class values, summed under the codes that its classes have here."""
    return np.bincount(codes[codes >= 0], values[codes >= 0], classes)
