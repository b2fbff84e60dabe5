"""What `PhaseGMM` refuses, and the remedy that it names."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from sklilp._core import is_int, is_list_like
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._segments import with_neighbours

_PIPELINE = 'make_pipeline(ILPTransformer(output="coefficients"), PhaseGMM())'


def check_n_components(value: Any) -> None:
    is_count = is_int(value) and value >= 1
    is_share = isinstance(value, Real) and 0 < float(value) < 1
    if not (is_count or is_share or (isinstance(value, str) and value == "auto")):
        raise ValueError(
            "n_components must be an integer of at least 1, a share between 0 and 1, "
            f'or "auto"; got {value!r}.'
        )


def check_levels(value: Any, coarsest: float = math.inf) -> list[int]:
    """Return the levels, finest first."""
    if not (
        is_list_like(value)
        and all(is_int(level) and level >= 1 for level in value)
        and len(set(value)) == len(value) > 0
    ):
        raise ValueError(
            "levels must be a list of different integers of at least 1, such as (2,) "
            f"or (2, 3); got {value!r}."
        )
    if max(value) > coarsest:
        raise ValueError(f"levels must be at most {coarsest}; got {value!r}.")
    return sorted(map(int, value))


def check_pyramids(X: Any, levels: Sequence[int]) -> list[ILPPyramid]:
    """Return the pyramids of a list, an object array, a Series or a single column."""
    if isinstance(X, ILPPyramid):
        raise ValueError(
            "PhaseGMM takes a list with a pyramid for each image, but got a lone "
            "pyramid. Pass [pyramid]."
        )
    if getattr(X, "shape", ())[1:] == (1,):
        X = np.asarray(X)[:, 0]
    pyramids = []
    for index, sample in enumerate(X if isinstance(X, Iterable) else [X]):
        if not isinstance(sample, ILPPyramid):
            raise ValueError(
                "PhaseGMM takes ILP pyramids, not images or feature rows, but sample "
                f"{index} is of type {type(sample).__name__}. Use {_PIPELINE}."
            )
        _check_coefficients(sample, index, levels)
        pyramids.append(sample)
    if not pyramids:
        raise ValueError("X is empty: PhaseGMM needs at least one pyramid.")
    return pyramids


def _check_coefficients(pyramid: ILPPyramid, index: int, levels: Sequence[int]) -> None:
    for level in levels:
        if level not in pyramid.levels:
            raise ValueError(
                f"PhaseGMM needs level {level}, but sample {index} has levels "
                f"{pyramid.levels}. Change `levels`, or use "
                f'ILPTransformer(n_levels={max(levels)}, output="coefficients").'
            )
    for level in with_neighbours(levels, pyramid.levels):
        if not np.isfinite(pyramid[level]).all():
            raise ValueError(f"Sample {index} has NaN or infinity at level {level}.")
