"""One pass over a stream, and the report on it."""

from typing import Any

from streamnb.classifier import Classifier
from streamnb.errors import BadMessage
from streamnb.evaluation.contenders import Contender
from streamnb.evaluation.scores import LabelOrder, Scores
from streamnb.evaluation.suspicions import Giveaways, label_warnings
from streamnb.records.paths import listing


class Trial:
    """Test-then-train with labels `delay` messages late; or, where that is None, a test on held-out data."""

    def __init__(self, model: Classifier, delay: int | None = 0, river: Any = None) -> None:
        self.scores, self.river_scores = Scores(), Scores()
        self._ours = Contender(model, delay)
        self._river: Any = river and Contender(river, delay)
        self._agreements = 0
        self._order = LabelOrder(delay or 0)
        self._giveaways = Giveaways()

    def add(self, xs: list[dict], labels: list[str]) -> dict[int, BadMessage]:
        """Returns the messages that the model refused, by position. They count for nothing."""
        answers: list[Any] = self._ours.answer(xs, labels)
        refused = {i: answer for i, answer in enumerate(answers) if isinstance(answer, BadMessage)}
        if refused:
            xs, labels, answers = (_without(refused, column) for column in (xs, labels, answers))
        predictions = list(map(self.scores.add, answers, labels, strict=True))
        if self._river:
            answers = self._river.answer(xs, labels)
            theirs = map(self.river_scores.add, answers, labels, strict=True)
            self._agreements += sum(a == b for a, b in zip(predictions, theirs, strict=True))
        if xs:
            self._order.add(labels)
            self._giveaways.add(xs, labels)
        return refused

    def report(self) -> dict[str, Any]:
        model, messages = self._ours.model, self.scores.messages
        report = self.scores.summary() | {
            "algorithm": model.algorithm,
            "fields": dict(model.fields),
            "delay": self._ours.delay,
            "baselines": self._order.baselines(),
            "messages_per_second": messages / self._ours.seconds,
            "sorted_by_class": self._order.is_sorted(),
            "giveaway_fields": self._giveaways.fields(model.fields),
        }
        if self._river:
            theirs = self.river_scores.summary()
            report["river"] = {
                "model": self._river.model.description,
                "agreement": self._agreements / messages,
                "messages_per_second": messages / self._river.seconds,
                **{name: theirs[name] for name in ("accuracy", "macro_f1", "log_loss", "calibration_error")},
            }
        return report | {"warnings": self._warnings(report)}

    def _warnings(self, report: dict[str, Any]) -> list[str]:
        warnings = label_warnings(sorted(self._order.counts), report["messages"])
        if report["sorted_by_class"] and report["delay"] is not None:
            warnings.append(
                "The file is sorted by class, so these figures say little about a real stream. Add --shuffle."
            )
        warnings += [
            f"The field {listing([path])} alone gives {share:.1%} of the labels. If it is not known until "
            "the label is, leave it out with --fields."
            for path, share in list(report["giveaway_fields"].items())[:10]
        ]
        if report["delay"] is None and (new := sorted(self._order.counts.keys() - self._ours.model.labels)):
            warnings.append(f"The model has never learned {listing(new)}, so those messages count as wrong.")
        return warnings


def _without(positions: dict[int, Any], values: list) -> list:
    return [value for position, value in enumerate(values) if position not in positions]
