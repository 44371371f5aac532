"""The output record: a prediction, or an abstention and its reason."""

from dataclasses import dataclass
from typing import Any

import cython
import msgspec

from streamnb.records import Selector, value_at

TOO_FEW_CLASSES, NO_FIELDS, LOW_CONFIDENCE = "too_few_classes", "no_fields", "low_confidence"


class Output(msgspec.Struct, omit_defaults=True, gc=False):
    id: Any
    prediction: str | None
    confidence: float | None
    probabilities: dict[str, float]
    labels_learned: int
    source: Any
    reason: str | None = None
    message: dict | None = None
    evidence: list[dict] | None = None


@dataclass(frozen=True)
class OutputOptions:
    min_confidence: float = 0.0
    keep: tuple[str, ...] = ()
    explain: int = 0


@cython.cclass
class Answerer:
    selector: Any
    model: Any
    min_confidence: cython.double
    keep: tuple
    explain: cython.Py_ssize_t

    def __init__(self, selector: Selector, options: OutputOptions) -> None:
        self.selector, self.model = selector, selector.model
        self.min_confidence, self.explain = options.min_confidence, options.explain
        self.keep = tuple(options.keep or ())

    def predict(self, fields: dict, source: Any) -> Output:
        """The output for a decoded record. Nothing is learned."""
        return self.answer(fields, self.selector.select(fields), source)

    def answer(self, fields: dict, x: dict, source: Any) -> Output:
        probabilities = self.model.classify_one(x) if x else {}
        output = self.compose(fields, probabilities, self.model.labels_learned, source)
        if self.explain and len(probabilities) > 1:
            strongest = self.model.explain_one(x).top(self.explain)
            output.evidence = [{"feature": name, "weight": weight} for name, weight in strongest]
        return output

    def compose(self, fields: dict, probabilities: dict, labels_learned: int, source: Any) -> Output:
        output = Output(self.selector.id_of(fields), None, None, probabilities, labels_learned, source)
        if len(probabilities) < 2:
            can_choose = labels_learned and not probabilities and len(self.model.labels) > 1
            output.reason = NO_FIELDS if can_choose else TOO_FEW_CLASSES
        else:
            best = next(iter(probabilities))
            output.confidence = confidence = probabilities[best]
            if confidence >= self.min_confidence:
                output.prediction = best
            else:
                output.reason = LOW_CONFIDENCE
        if self.keep:
            output.message = fields if self.keep == ("all",) else self._kept(fields)
        return output

    def _kept(self, fields: dict) -> dict:
        return {path: value for path in self.keep if (value := value_at(fields, path)) is not None}
