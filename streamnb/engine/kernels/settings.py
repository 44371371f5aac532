"""Checks of the parameters that kernels share."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from streamnb.engine.features.names import quoted
from streamnb.errors import BadSetting

LEAST_SMOOTHING = 1e-30  # stands in for zero, which would make probabilities infinite


def number(name: str, value: Any, low: float, high: float = 1e30) -> float:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise BadSetting(f"{name} must be a number from {low:g} to {high:g}, not {quoted(value)}")
    return float(value)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise BadSetting(f"{name} must be a whole number from {low:,} to {high:,}, not {quoted(value)}")
    return int(value)


def smoothing(name: str, value: Any) -> float:
    return max(number(name, value, 0), LEAST_SMOOTHING)


def growth(half_life: Any) -> float:
    """How much more each label weighs than the one before."""
    return 1.0 if half_life is None else 2 ** (1 / number("half_life", half_life, 0.01, math.inf))


def feature_limit(max_features: Any) -> int:
    return 0 if max_features is None else whole_number("max_features", max_features, 1, 10**9)


def prior(name: str, value: Any) -> list[float] | dict[Any, float] | None:
    """Class probabilities: by label, or in the order of the sorted labels."""
    if value is None:
        return None
    if not hasattr(value, "__len__"):
        raise BadSetting(f"{name} must be a list or dict of probabilities, not {quoted(value)}")
    named = isinstance(value, Mapping)
    shares = [number(f"each of {name}", share, 0, 1) for share in (value.values() if named else value)]
    if not math.isclose(sum(shares), 1, abs_tol=1e-5):
        raise BadSetting(f"The sum of {name} should be 1, not {sum(shares):g}")
    return dict(zip(value, shares, strict=True)) if named else shares
