"""Constructor arguments as scikit-learn expects them: stored untouched, and checked when first used."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from streamnb.errors import BadSetting
from streamnb.tokenizer import Tokenizer


def defaults_of(model_class: type) -> dict[str, Any]:
    return defaults_in(model_class.__init__)  # type: ignore[misc]


@functools.cache
def defaults_in(constructor: Any) -> dict[str, Any]:
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    return {parameter.name: parameter.default for parameter in parameters}


class Parameters:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in defaults_of(type(self))}

    def set_params(self, **params: Any) -> Self:
        """They apply from the next call on, and what has been learned stays."""
        known = defaults_of(type(self))
        for name in params.keys() - known:
            raise BadSetting(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}")
        self._change_settings(params)
        return self

    def _change_settings(self, changes: dict[str, Any]) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        defaults = defaults_of(type(self))
        shown = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def to_json(value: Any) -> Any:
    """JSON has no tuples, and no keys but strings."""
    if isinstance(value, Tokenizer):
        return {"tokenizer": value.settings()}
    if isinstance(value, Mapping):
        return {"dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [to_json(item) for item in value]}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, set | frozenset):
        return sorted(value)
    return (
        [to_json(item) for item in value]
        if hasattr(value, "__len__") and not isinstance(value, str)
        else value
    )


def from_json(value: Any) -> Any:
    match value:
        case {"tokenizer": settings}:
            return Tokenizer(**settings)
        case {"dict": pairs}:
            return {from_json(key): from_json(item) for key, item in pairs}
        case {"tuple": items}:
            return tuple(map(from_json, items))
        case list():
            return [from_json(item) for item in value]
    return value
