"""The output record: a prediction, or an abstention and its reason."""

from dataclasses import dataclass
from typing import Any

import cython
import msgspec
from cython.cimports.streamnb.records.selector import Selector

from streamnb.records import value_at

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


class Answerer:
    def __init__(self, selector: Selector, options: OutputOptions) -> None:
        self.selector, self.model = selector, selector.model
        self.min_confidence, self.explain = options.min_confidence, options.explain
        self.keep = tuple(options.keep or ())

    def predict(self, fields: dict, source: Any) -> Output:
        """The output for a decoded record. Nothing is learned."""
        return self.answer(fields, self.selector.select(fields), source)

    def answer(self, fields: dict, x: dict, source: Any) -> Any:
        probabilities = self.model.classify_one(x) if x else {}
        output = self.compose(fields, probabilities, self.model.labels_learned, source)
        if self.explain and len(probabilities) > 1:
            strongest = self.model.explain_one(x).top(self.explain)
            output.evidence = [{"feature": name, "weight": weight} for name, weight in strongest]
        return output

    def compose(self, fields: dict, probabilities: dict, labels_learned: Any, source: Any) -> Any:
        prediction = confidence = reason = None
        if len(probabilities) < 2:
            can_choose = labels_learned and not probabilities and len(self.model.labels) > 1
            reason = NO_FIELDS if can_choose else TOO_FEW_CLASSES
        else:
            for prediction, confidence in probabilities.items():  # noqa: B007
                break
            if cython.cast(cython.double, confidence) < self.min_confidence:
                prediction, reason = None, LOW_CONFIDENCE
        id = self.selector.id_of(fields)
        output = Output(id, prediction, confidence, probabilities, labels_learned, source, reason)
        if self.keep:
            output.message = fields if self.keep == ("all",) else self._kept(fields)
        return output

    def _kept(self, fields: dict) -> dict:
        return {path: value for path in self.keep if (value := value_at(fields, path)) is not None}
