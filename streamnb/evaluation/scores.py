"""Running totals of a stream's predictions. Their size depends on the classes, not on the stream's length."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

BINS = 10
_SMALLEST_PROBABILITY = 1e-15
_CURVE_POINTS = 400


class Scores:
    def __init__(self) -> None:
        self.messages = self.correct = 0
        self.confusion: Counter[tuple[str, str | None]] = Counter()  # (label, prediction)
        self.unforeseeable = 0  # messages of a class that the model had not met
        self.curve: list[tuple[int, int]] = []  # (messages, correct), at even steps
        self._step = 1
        self._loss = 0.0
        self._bins = [[0, 0.0, 0] for _ in range(BINS)]  # messages, summed confidence, correct

    def add(self, probabilities: dict[str, float], label: str) -> str | None:
        """Scores one message, and returns its prediction."""
        prediction = next(iter(probabilities), None)
        is_right = prediction == label
        self.messages += 1
        self.correct += is_right
        self.confusion[label, prediction] += 1
        if label in probabilities:
            self._loss -= math.log(max(probabilities[label], _SMALLEST_PROBABILITY))
        else:
            self.unforeseeable += 1
        if prediction is not None:
            confidence = probabilities[prediction]
            totals = self._bins[min(int(confidence * BINS), BINS - 1)]
            totals[0] += 1
            totals[1] += confidence
            totals[2] += is_right
        if self.messages % self._step == 0:
            self.curve.append((self.messages, self.correct))
            if len(self.curve) == _CURVE_POINTS:
                self.curve, self._step = self.curve[1::2], 2 * self._step
        return prediction

    def summary(self) -> dict[str, Any]:
        per_class = self._per_class()
        bins = [
            {"from": i / BINS, "messages": count, "confidence": confidence / count, "accuracy": right / count}
            for i, (count, confidence, right) in enumerate(self._bins)
            if count
        ]
        gap = sum(each["messages"] * abs(each["confidence"] - each["accuracy"]) for each in bins)
        answered, foreseeable = sum(each["messages"] for each in bins), self.messages - self.unforeseeable
        confusion: dict[str, dict[str, int]] = {label: {} for label in per_class}
        for (label, prediction), count in self.confusion.most_common():
            if prediction is not None:
                confusion[label][prediction] = count
        return {
            "messages": self.messages,
            "accuracy": self.correct / self.messages,
            "classes": list(per_class),
            "macro_f1": sum(figures["f1"] for figures in per_class.values()) / len(per_class),
            "log_loss": self._loss / foreseeable if foreseeable else None,
            "calibration_error": gap / answered if answered else None,
            "unforeseeable": self.unforeseeable,
            "per_class": per_class,
            "confusion": confusion,
            "reliability": bins,
        }

    def _per_class(self) -> dict[str, dict[str, float]]:
        actual: Counter[str] = Counter()
        predicted: Counter[str] = Counter()
        for (label, prediction), count in self.confusion.items():
            actual[label] += count
            if prediction is not None:
                predicted[prediction] += count
        return {
            label: {
                "messages": actual[label],
                "precision": self.confusion[label, label] / max(predicted[label], 1),
                "recall": self.confusion[label, label] / max(actual[label], 1),
                "f1": 2 * self.confusion[label, label] / (actual[label] + predicted[label]),
            }
            for label in sorted(actual.keys() | predicted.keys())
        }


class LabelOrder:
    """What the labels alone give away: the baselines, and whether they come in runs."""

    def __init__(self, delay: int = 0) -> None:
        self.counts: Counter[str] = Counter()
        self.changes = 0
        self._repeats = 0
        self._delay = delay
        self._recent: list[str] = []

    def add(self, labels: Iterable[str]) -> None:
        start, lag = len(self._recent), self._delay + 1
        seen = [*self._recent, *labels]
        self.counts.update(seen[start:])
        self.changes += sum(seen[i] != seen[i - 1] for i in range(max(start, 1), len(seen)))
        self._repeats += sum(seen[i] == seen[i - lag] for i in range(max(start, lag), len(seen)))
        self._recent = seen[-lag:]

    def baselines(self) -> dict[str, float]:
        """The accuracy of always naming the commonest class, and of naming the last label that has come."""
        total = self.counts.total()
        return {"majority": max(self.counts.values()) / total, "last_label": self._repeats / total}

    def is_sorted(self) -> bool:
        """Each class comes in one or two stretches, or nearly, where chance would have mixed them."""
        total = self.counts.total()
        by_chance = total - sum(count * count for count in self.counts.values()) / total
        is_grouped = self.changes < 2 * len(self.counts) and 3 * self.changes < by_chance
        return by_chance >= 8 and (is_grouped or 20 * self.changes < by_chance)
