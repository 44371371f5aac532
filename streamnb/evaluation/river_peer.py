"""river's nearest equivalent of a model, behind the two methods that a contender calls."""

import math
from collections import Counter
from typing import Any

from streamnb import Tokenizer
from streamnb.classifier import Classifier
from streamnb.readers.request import import_extra
from streamnb.records.values import NUMBER, TEXT

_COUNT_MODELS = ("multinomial", "bernoulli", "complement", "categorical")


class RiverPeer:
    """A textbook model is cross-checked: river gets the same tokens, and only those that it has learned,
    since it would score the others. Any other meets river as river's users set it up.
    """

    def __init__(self, model: Classifier) -> None:
        bayes = import_extra("river.naive_bayes", "river", "--against river")
        self._model = model
        self._is_twin = model.algorithm in _COUNT_MODELS
        if self._is_twin:
            self._counts = getattr(bayes, type(model).__name__)(alpha=model.get_params()["alpha"])
            self._tokens: Any = Tokenizer()
        else:
            self._counts = bayes.MultinomialNB()
            extraction = import_extra("river.feature_extraction", "river", "--against river")
            self._tokens = extraction.BagOfWords().transform_one
        self._gaussian = bayes.GaussianNB()
        self._is_categorical = model.algorithm == "categorical"
        self._known: set[Any] = set()
        self._labels: Counter[str] = Counter()

    @property
    def description(self) -> str:
        if self._is_twin:
            return f"{type(self._counts).__name__} on the same tokens"
        roles = set(self._model.fields.values())
        parts = ["BagOfWords | MultinomialNB"] * bool(roles - {NUMBER}) + ["GaussianNB"] * (NUMBER in roles)
        return " with ".join(parts)

    def classify_one(self, x: dict, label: str | None, top: int, observe: bool = False) -> dict[str, float]:
        counts, numbers = self._features(x)
        known = counts
        if self._is_twin:
            known = {key: n for key, n in counts.items() if self._identity(key, n) in self._known}
        scores = self._scores(known, numbers) if self._labels else {}
        if label is not None:
            self._learn(counts, numbers, label)
        best = max(scores.values(), default=0.0)
        ranked = sorted(scores, key=lambda label: (-scores[label], label))
        weights = {label: math.exp(scores[label] - best) for label in ranked}
        total = sum(weights.values())
        return {label: weight / total for label, weight in weights.items()}

    def learn_one(self, x: dict, label: str) -> None:
        self._learn(*self._features(x), label)

    def _identity(self, key: str, value: Any) -> Any:
        return (key, value) if self._is_categorical else key

    def _features(self, x: dict) -> tuple[dict, dict]:
        if self._is_categorical:
            return {path: str(value) for path, value in x.items()}, {}
        fields = self._model.fields
        counts: dict[str, float] = {}
        numbers: dict[str, float] = {}
        for path, value in x.items():
            items = value if isinstance(value, list) else [value]
            if fields[path] == NUMBER:
                (counts if self._is_twin else numbers)[f"{path}\0"] = value
            elif fields[path] != TEXT:
                counts.update(Counter(f"{path}\0{item}" for item in items))
            elif path == next(iter(fields)):
                counts.update(self._tokens(" ".join(items)))
            else:
                counts.update({f"{path}\0{token}": n for token, n in self._tokens(" ".join(items)).items()})
        return counts, numbers

    def _learn(self, counts: dict, numbers: dict, label: str) -> None:
        self._labels[label] += 1
        if counts or not numbers:
            self._counts.learn_one(counts, label)
        if numbers:
            self._gaussian.learn_one(numbers, label)
        if self._is_twin:
            self._known.update(self._identity(key, n) for key, n in counts.items())

    def _scores(self, counts: dict, numbers: dict) -> dict[str, float]:
        if not numbers:
            return self._counts.joint_log_likelihood(counts)
        scores = self._gaussian.joint_log_likelihood(numbers)
        words = self._counts.joint_log_likelihood(counts) if counts else {}
        if words.keys() != scores.keys():
            return scores
        # Each model has counted the prior.
        return {
            label: score + words[label] - math.log(self._labels[label]) for label, score in scores.items()
        }
