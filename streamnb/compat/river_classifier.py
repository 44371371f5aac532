"""Importing this imports river."""

from collections.abc import Iterator
from typing import Any, Self

from river import base
from river.utils.dataframe import into_frame, to_native_frame, to_native_series

from streamnb.models.base import Model
from streamnb.models.multinomial import MultinomialNB


class RiverClassifier(base.Classifier):
    """A streamnb model, for river's pipelines, ensembles and evaluation."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        self.model.learn_one(x, y, w)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        return self.model.predict_one(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        return self.model.predict_proba_one(x)

    def learn_many(self, X: Any, y: Any) -> None:
        self.model.partial_fit(X, y)

    def predict_many(self, X: Any) -> Any:
        labels = self.model.predict(X) if self.model.labels_learned else [None] * len(X)
        return to_native_series(labels, name=None, like=into_frame(X))

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of X's kind, with a column for each class."""
        shares: Any = self.model.predict_proba(X).T if self.model.labels_learned else []
        return to_native_frame(dict(zip(self.model.labels, shares, strict=False)), like=into_frame(X))

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """river would copy the model with all that it has learned, where a clone should start afresh."""
        if not include_attributes:
            new_params = {"model": self.model.__sklearn_clone__(), **(new_params or {})}
        return super().clone(new_params, include_attributes)

    @property
    def _multiclass(self) -> bool:
        return True

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT} if self.model.algorithm in ("multinomial", "complement") else set()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": MultinomialNB()}
