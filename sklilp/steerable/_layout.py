"""Where each entry stands in the raw vector of joint statistics, and its name."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklilp._core import IntArray, check_int, check_subset
from sklilp.steerable._pyramid import check_pyramid

CONSTRAINTS = ("marginal", "raw_correlation", "magnitude", "phase")
PIXEL_STATISTICS = ("mean", "variance", "skew", "kurtosis", "min", "max")


class Statistics(NamedTuple):
    """The parts of the raw vector, in its order. N scales have K orientations each."""

    pixel: Any  # as in PIXEL_STATISTICS
    skew: Any  # (N + 1,), of each lowpass image
    kurtosis: Any  # (N + 1,)
    highpass: Any  # (1,): its variance
    lowpass: Any  # (N + 1, lags): autocovariances
    auto: Any  # (N, K, lags): autocovariances of the magnitudes
    cross: Any  # (N, pairs of orientations)
    parent: Any  # (N - 1, K, K)
    phase: Any  # (N - 1, K, 2 K): with the parents' real parts, then the imaginary


class _Part(NamedTuple):
    constraint: str
    name: str  # a template, filled with a label from each axis
    axes: list[Sequence[Any]]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))


class _Column(NamedTuple):
    constraint: str
    scale: int
    name: str


class Layout(NamedTuple):
    """The three sizes that define a raw vector."""

    n_scales: int
    n_orientations: int
    neighborhood: int

    def split(self, rows: NDArray[Any]) -> Statistics:
        """Return views of the parts of (..., n_statistics) rows of full width."""
        views, start = [], 0
        for part in _parts(self):
            values = rows[..., start : (start := start + math.prod(part.shape))]
            views.append(values.reshape(*rows.shape[:-1], *part.shape))
        return Statistics(*views)

    def owners(self) -> NDArray[np.str_]:
        """Name the constraint of each column."""
        parts = _parts(self)
        widths = [math.prod(part.shape) for part in parts]
        return np.repeat([part.constraint for part in parts], widths)


@lru_cache(maxsize=16)
def _parts(layout: Layout) -> Statistics:
    lowpasses, scales, children = (range(layout.n_scales + k) for k in (1, 0, -1))
    bands = range(layout.n_orientations)
    shifts = [f"dy{dy}_dx{dx}" for dy, dx in lags(layout.neighborhood)]
    pairs = [f"o{k}_o{j}" for k, j in combinations(bands, 2)]
    parents = list(product(("real", "imag"), bands))
    return Statistics(
        pixel=_Part("marginal", "pixel_{0}", [PIXEL_STATISTICS]),
        skew=_Part("marginal", "lowpass_skew_s{0}", [lowpasses]),
        kurtosis=_Part("marginal", "lowpass_kurtosis_s{0}", [lowpasses]),
        highpass=_Part("marginal", "highpass_{0}", [["variance"]]),
        lowpass=_Part("raw_correlation", "s{0}_{1}", [lowpasses, shifts]),
        auto=_Part("magnitude", "auto_s{0}_o{1}_{2}", [scales, bands, shifts]),
        cross=_Part("magnitude", "cross_s{0}_{1}", [scales, pairs]),
        parent=_Part("magnitude", "parent_s{0}_o{1}_o{2}", [children, bands, bands]),
        phase=_Part("phase", "{2[0]}_s{0}_o{1}_o{2[1]}", [children, bands, parents]),
    )


def check_layout(
    n_scales: int, n_orientations: int, neighborhood: int, constraints: Collection[str]
) -> Layout:
    sizes = check_pyramid(n_scales, n_orientations)
    layout = Layout(*sizes, check_int("neighborhood", neighborhood, 3, 31))
    if neighborhood % 2 == 0:
        raise ValueError(f"neighborhood must be odd; got {neighborhood}.")
    check_subset("constraints", constraints, CONSTRAINTS)
    if n_scales == 1 and set(constraints) == {"phase"}:
        raise ValueError('The "phase" constraint alone needs n_scales of 2 or more.')
    return layout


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
    layout = check_layout(n_scales, n_orientations, neighborhood, constraints)
    return [x for x in _every_column(layout) if x.constraint in constraints]


def _every_column(layout: Layout) -> Iterator[_Column]:
    for part in _parts(layout):
        for labels in product(*part.axes):
            scale = labels[0] if "s{0}" in part.name else 0
            yield _Column(part.constraint, scale, part.name.format(*labels))
