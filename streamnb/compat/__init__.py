"""Adapters for libraries that check a model's type."""

from typing import Any


def to_river(model: Any) -> Any:
    """The model as a `river.base.Classifier`. It is wrapped, not copied: what one learns, the other knows."""
    from streamnb.compat.river_classifier import RiverClassifier

    return RiverClassifier(model)
