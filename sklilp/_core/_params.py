"""Parameter checks whose errors name the parameter, what it takes and what it got."""

import math
from collections.abc import Callable, Collection
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from sklilp._core._typing import FloatArray

Params = ParamSpec("Params")
Result = TypeVar("Result")


def with_python_integers(
    function: Callable[Params, Result],
) -> Callable[Params, Result]:
    """Convert the NumPy integers among a function's arguments, which could overflow."""

    def plain(value: Any) -> Any:
        if is_ordered(value) and all(isinstance(x, np.integer) for x in value):
            return tuple(map(int, value)) if len(value) else value
        return int(value) if isinstance(value, np.integer) else value

    @wraps(function)
    def call(*args: Any, **options: Any) -> Result:
        return function(*map(plain, args), **{k: plain(v) for k, v in options.items()})

    return call


def is_int(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_ordered(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, list | tuple | range)


def is_list_like(value: Any) -> bool:
    return is_ordered(value) or isinstance(value, set | frozenset)


def check_int(
    name: str, value: Any, minimum: float = -math.inf, maximum: float = math.inf
) -> int:
    """Return the value as a Python integer, which unlike NumPy's cannot overflow."""
    if not (is_int(value) and minimum <= int(value) <= maximum):
        raise _refusal(name, "an integer" + _bounds(minimum, maximum), value)
    return int(value)


def check_real(
    name: str, value: Any, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_real and math.isfinite(value) and minimum <= float(value) <= maximum):
        raise _refusal(name, "a number" + _bounds(minimum, maximum), value)
    return float(value)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise _refusal(name, "True or False", value)


def check_choice(name: str, value: Any, options: Collection[Any]) -> None:
    if not _is_among(value, options):
        raise _refusal(name, f"one of {list(options)}", value)


def check_subset(name: str, value: Any, options: Collection[Any]) -> None:
    if not (
        is_list_like(value)
        and all(_is_among(item, options) for item in value)
        and len(set(value)) == len(value) > 0
    ):
        expected = f"a list of one or more of {list(options)}, each named once"
        raise _refusal(name, expected, value)


def check_sample_weight(sample_weight: Any, n_samples: int) -> FloatArray:
    """Return a weight for each sample, all equal if none are given."""
    if sample_weight is None:
        return np.ones(n_samples)
    weights = np.asarray(sample_weight, dtype=float)
    usable = np.isfinite(weights) & (weights >= 0)
    if weights.shape != (n_samples,) or not usable.all() or not weights.any():
        expected = f"{n_samples} numbers, one for each image, none negative"
        raise _refusal("sample_weight", f"{expected} and not all 0", sample_weight)
    return weights


def _is_among(value: Any, options: Collection[Any]) -> bool:
    return (value is None or isinstance(value, str) or is_int(value)) and (
        value in options
    )


def _bounds(minimum: float, maximum: float) -> str:
    if maximum < math.inf:
        return f" from {minimum} to {maximum}"
    return f" of at least {minimum}" if minimum > -math.inf else ""


def _refusal(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {expected}; got {value!r:.200}.")
