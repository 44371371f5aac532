"""Adapters for libraries that check a model's type."""

from typing import Any

from streamnb.models.base import Model


def to_river(model: Model) -> Any:
    """The model as a `river.base.Classifier`. It is wrapped, not copied: what one learns, the other knows."""
    from streamnb.compat.river_classifier import RiverClassifier

    return RiverClassifier(model)
