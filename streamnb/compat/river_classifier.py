"""Importing this imports river."""

from collections.abc import Iterator
from typing import Any, Self

from river import base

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

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """river would copy the model with all that it has learned, where a clone should start afresh."""
        if not include_attributes:
            new_params = {"model": type(self.model)(**self.model.get_params()), **(new_params or {})}
        return super().clone(new_params, include_attributes)

    @property
    def _multiclass(self) -> bool:
        return True

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT} if self.model.algorithm in ("multinomial", "complement") else set()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": MultinomialNB()}
