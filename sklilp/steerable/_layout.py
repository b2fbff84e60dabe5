"""Where each entry stands in the raw vector of joint statistics, and its name."""

from collections.abc import Collection, Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from sklilp._core import IntArray, check_int, check_subset
from sklilp.steerable._pyramid import check_pyramid

CONSTRAINTS = ("marginal", "raw_correlation", "magnitude", "phase")
PIXEL_STATISTICS = ("mean", "variance", "skew", "kurtosis", "min", "max")


class _Column(NamedTuple):
    constraint: str
    scale: int
    name: str


def check_layout(
    n_scales: int, n_orientations: int, neighborhood: int, constraints: Collection[str]
) -> None:
    check_pyramid(n_scales, n_orientations)
    check_int("neighborhood", neighborhood, 3, 31)
    if neighborhood % 2 == 0:
        raise ValueError(f"neighborhood must be odd; got {neighborhood}.")
    check_subset("constraints", constraints, CONSTRAINTS)
    if n_scales == 1 and set(constraints) == {"phase"}:
        raise ValueError('The "phase" constraint alone needs n_scales of 2 or more.')


def lags(neighborhood: int) -> list[tuple[int, int]]:
    """List the (dy, dx) of an autocovariance: one of each opposite pair, 0 first."""
    reach = neighborhood // 2
    return list(product(range(reach + 1), range(-reach, reach + 1)))[reach:]


def constraint_slices(
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
) -> dict[str, slice]:
    """Find each constraint in the rows of :func:`joint_statistics`.

    Parameters
    ----------
    n_scales, n_orientations, neighborhood, constraints
        As in :func:`joint_statistics`.

    Returns
    -------
    dict of str to slice

    Examples
    --------
    >>> from sklilp.steerable import constraint_slices
    >>> constraint_slices()["magnitude"]
    slice(142, 614, None)
    """
    columns = _columns(n_scales, n_orientations, neighborhood, constraints)
    owners = [column.constraint for column in columns]
    slices, start = {}, 0
    for name in (name for name in CONSTRAINTS if name in constraints):
        slices[name] = slice(start, start := start + owners.count(name))
    return slices


def statistic_names(
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
) -> list[str]:
    """Name the columns of :func:`joint_statistics`.

    Parameters
    ----------
    n_scales, n_orientations, neighborhood, constraints
        As in :func:`joint_statistics`.

    Returns
    -------
    list of str
        Each starts with its constraint; s is the scale and o the orientation.

    Examples
    --------
    >>> from sklilp.steerable import statistic_names
    >>> statistic_names()[150]
    'magnitude_auto_s0_o0_dy1_dx1'
    """
    columns = _columns(n_scales, n_orientations, neighborhood, constraints)
    return [f"{column.constraint}_{column.name}" for column in columns]


def statistic_scales(
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
) -> IntArray:
    """Tell the scale of each column of :func:`joint_statistics`.

    Parameters
    ----------
    n_scales, n_orientations, neighborhood, constraints
        As in :func:`joint_statistics`.

    Returns
    -------
    ndarray of int
        0 is the finest and `n_scales` the lowpass residue. A product with a parent has
        the child's scale. Statistics of the pixels and of the highpass have 0.

    Examples
    --------
    >>> from sklilp.steerable import statistic_scales
    >>> statistic_scales(n_scales=2, constraints=["marginal"])
    array([0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 1, 2, 0])
    """
    columns = _columns(n_scales, n_orientations, neighborhood, constraints)
    return np.array([column.scale for column in columns], int)


def _columns(
    n_scales: int, n_orientations: int, neighborhood: int, constraints: Collection[str]
) -> list[_Column]:
    check_layout(n_scales, n_orientations, neighborhood, constraints)
    columns = _every_column(n_scales, range(n_orientations), lags(neighborhood))
    return [column for column in columns if column.constraint in constraints]


def _every_column(
    n_scales: int, bands: range, shifts: list[tuple[int, int]]
) -> Iterator[_Column]:
    lowpasses, scales, children = (range(n_scales + extra) for extra in (1, 0, -1))
    for name in PIXEL_STATISTICS:
        yield _Column("marginal", 0, f"pixel_{name}")
    for name, s in product(("skew", "kurtosis"), lowpasses):
        yield _Column("marginal", s, f"lowpass_{name}_s{s}")
    yield _Column("marginal", 0, "highpass_variance")
    for s, (dy, dx) in product(lowpasses, shifts):
        yield _Column("raw_correlation", s, f"s{s}_dy{dy}_dx{dx}")
    for s, k, (dy, dx) in product(scales, bands, shifts):
        yield _Column("magnitude", s, f"auto_s{s}_o{k}_dy{dy}_dx{dx}")
    for s, (k, j) in product(scales, combinations(bands, 2)):
        yield _Column("magnitude", s, f"cross_s{s}_o{k}_o{j}")
    for s, k, j in product(children, bands, bands):
        yield _Column("magnitude", s, f"parent_s{s}_o{k}_o{j}")
    for s, k, part, j in product(children, bands, ("real", "imag"), bands):
        yield _Column("phase", s, f"{part}_s{s}_o{k}_o{j}")
