"""Growing the arrays behind the tables, and checking the ones that come from a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamnb.errors import BadModelFile

Array = np.ndarray[Any, np.dtype[Any]]
State = dict[str, Any]
"""What a table or kernel has learned: arrays and JSON values by name. It shares no memory with them."""


def struct_type(*fields: tuple[str, str]) -> np.dtype[Any]:
    """The dtype of a struct in a .pxd file. Its items have attributes, which mypy denies to numpy's `void`."""
    return np.dtype(list(fields), align=True)


def array_of(view: Any) -> Array:
    """The array behind a memoryview.

    `np.asarray` would hide what goes wrong meanwhile: it turns Ctrl-C into a ValueError as it parses a struct's
    format, and short of memory it returns a copy. So that is only for a view of part of an array.
    """
    return view.base if view.base.size == view.size else np.asarray(view)


def grown(view: Any, *least: int) -> Array:
    """A zero-padded copy of at least that shape. An axis that must grow doubles, so growth is amortised.

    Arrays that must keep one length are replaced in one assignment, so that if one fails to grow, none has.
    """
    old = array_of(view)
    shape = [
        has if has >= needs else max(needs, 2 * has) for has, needs in zip(old.shape, least, strict=True)
    ]
    new = np.zeros(shape, old.dtype)
    new[tuple(map(slice, old.shape))] = old
    return new


def zeroed(view: Any) -> Array:
    """Zeros of the same shape and type. Unlike `np.zeros_like`, it touches no page until that is used."""
    old = array_of(view)
    return np.zeros(old.shape, old.dtype)


def is_masked(value: Any) -> bool:
    """Whether it is one of numpy's masked arrays or values. Naming `np.ma` would import it, which is slow."""
    return isinstance(value, np.ndarray) and hasattr(value, "mask")


def bytes_in(*views: Any) -> int:
    return sum(view.nbytes for view in views)


def require(condition: Any, what: str) -> None:
    if not condition:
        raise BadModelFile(f"its {what} are not consistent")


def checked(
    state: Mapping[str, Any],
    name: str,
    dtype: Any,
    shape: tuple[int, ...],
    low: float = 0,
    high: float = 1e300,
) -> Array:
    """One array of a state. Compiled loops index with these, so nothing about them is taken on trust."""
    array = state[name]
    require(isinstance(array, np.ndarray) and array.shape == shape, name)
    require(np.can_cast(array.dtype, dtype, "same_kind"), name)
    require(array.size == 0 or (low <= array.min().item() and array.max().item() <= high), name)
    return np.require(array, dtype, ["C", "A"])


def part(state: Mapping[str, Any], name: str) -> State:
    """The state of one table, out of its kernel's."""
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}


def as_part(state: State, name: str) -> State:
    return {f"{name}.{key}": value for key, value in state.items()}
