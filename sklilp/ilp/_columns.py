"""The feature columns: ratios of means, on scales that suit a linear classifier.

Logarithms and arcsinh tame heavy tails, so that a few extreme images do not squeeze
the rest together when the columns are standardised. Every mean is (levels, pools), or
(levels, 6, pools) for the subbands, and every statistic is (levels, pools).
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import FloatArray
from sklilp.ilp._local import Contrast, Orientation, PhaseStep, Product, Shape
from sklilp.ilp._pyramid import SUBBAND_ANGLES

# Each of these is added to a quantity that is 0 in flat or periodic images, and is
# small beside its value in any real texture.
_LEAST_FINENESS_VARIANCE = 1e-3
_LEAST_HARMONIC = 2e-3
_LEAST_RELATIVE_VARIANCE = 1e-2
_LEAST_SHAPE_POWER = 1e-2

# Each of these brings a signed statistic's usual size to about 1, where arcsinh
# turns from a line into a logarithm.
_DIRECTION_GAIN = 12
_RIDGE_GAIN = 10
_SPOT_MEAN_GAIN = 100
_SPOT_GAIN = 20

_LEVEL, _DIAGONAL, _UPRIGHT = np.s_[0::5, 1::3, 2:4]  # pairs of subbands


class PlaneMeans(NamedTuple):
    """One plane's pooled measures, of which those not asked for are None."""

    scale: FloatArray  # by which the plane was divided
    contrast: Contrast
    orientation: Orientation
    product: Product
    shape: Shape
    step_down: PhaseStep
    step_across: PhaseStep


class Group(NamedTuple):
    """Statistics that come from one formula."""

    name: str
    statistics: tuple[str, ...]
    formula: Callable[[PlaneMeans], list[FloatArray]]
    needs: str = "product"  # in `Plan.wanted`; the product brings the contrast with it
    is_oriented: bool = False
    of_bands: bool = False  # whether each band has it too, and not only their mean
    levels: tuple[int, ...] = ()  # at which it is taken, once they are chosen


def _contrast(means: PlaneMeans) -> list[FloatArray]:
    """The harmonic, the plain and the quartic mean."""
    powers = means.contrast
    sizes = 1 / powers.inverse, powers.plain, np.sqrt(np.sqrt(powers.fourth_power))
    return [np.log(means.scale * size) for size in sizes]


def _fineness(means: PlaneMeans) -> list[FloatArray]:
    mean = means.contrast.fineness
    variance = means.contrast.fineness_squared - mean**2
    return [mean, np.log(variance + _LEAST_FINENESS_VARIANCE)]


def _harmonic(means: PlaneMeans, order: int) -> tuple[FloatArray, FloatArray]:
    """Return the two parts of a circular harmonic of the subbands' shares."""
    shares = means.orientation.share
    cos, sin = _waves(order, shares.dtype)
    return _over_subbands(shares * cos), _over_subbands(shares * sin)


@cache
def _waves(order: int, dtype: Any) -> FloatArray:
    # An orientation repeats every half turn, so its angle is doubled.
    angles = np.radians(2 * order * np.array(SUBBAND_ANGLES))[:, None]
    return np.array([np.cos(angles), np.sin(angles)], dtype)


def _anisotropy(means: PlaneMeans) -> list[FloatArray]:
    sizes = (_length(*_harmonic(means, order)) for order in (1, 2))
    return [np.sqrt(size + _LEAST_HARMONIC) for size in sizes]


def _direction(means: PlaneMeans) -> list[FloatArray]:
    (horizontal, diagonal), (axes, _) = _harmonic(means, 1), _harmonic(means, 2)
    return [np.arcsinh(_DIRECTION_GAIN * x) for x in (horizontal, diagonal, axes)]


def _cooccurrence(means: PlaneMeans) -> list[FloatArray]:
    """Covariances of magnitudes, each relative to its mean, over their variance."""
    bands = means.orientation
    twice_round = np.concatenate([bands.magnitude] * 2, axis=1)
    variance, *covariances = (
        _over_subbands(products / (bands.magnitude * twice_round[:, k : k + 6])) - 1
        for k, products in enumerate(
            [bands.times_0, bands.times_30, bands.times_60, bands.times_90]
        )
    )
    return [each / (variance + _LEAST_RELATIVE_VARIANCE) for each in covariances]


def _product(means: PlaneMeans) -> list[FloatArray]:
    chi = means.product
    variance = _over_subbands(chi.power) / _over_subbands(chi.magnitude) ** 2 - 1
    return [
        np.log(variance + _LEAST_RELATIVE_VARIANCE),
        np.arcsinh(_RIDGE_GAIN * _over_subbands(chi.ridge / chi.magnitude)),
        _over_subbands(chi.edginess),
    ]


def _spot(means: PlaneMeans) -> list[FloatArray]:
    shape, least = means.shape, _LEAST_SHAPE_POWER
    power, slope, saddle = (
        x + least for x in (shape.spot_squared, shape.slope, shape.saddle)
    )
    size = np.sqrt(power)
    return [
        np.arcsinh(_SPOT_MEAN_GAIN * shape.spot / size),
        np.arcsinh(_SPOT_GAIN * shape.spot_cubed / (size * power)),
        np.arcsinh(_SPOT_GAIN * shape.spot_on_slope / (size * slope)),
        np.arcsinh(_SPOT_GAIN * shape.spot_on_saddle / (size * saddle)),
        np.log((shape.spot_squared_on_slope + least**2) / (power * slope)),
        np.log((shape.spot_squared_on_saddle + least**2) / (power * saddle)),
    ]


def _regularity(means: PlaneMeans) -> list[FloatArray]:
    """How constant the phase's step is: the length of its mean, from 0 to 1."""
    down, across = _length(*means.step_down), _length(*means.step_across)
    return [
        _over_subbands(across[:, _LEVEL] + down[:, _UPRIGHT]) / 2,
        _over_subbands(down[:, _LEVEL] + across[:, _UPRIGHT]) / 2,
        _over_subbands(down[:, _DIAGONAL] + across[:, _DIAGONAL]) / 2,
    ]


def _over_subbands(values: FloatArray) -> FloatArray:
    return np.add.reduce(values, axis=1) / values.shape[1]


def _length(x: FloatArray, y: FloatArray) -> FloatArray:
    return np.sqrt(x * x + y * y)  # many times faster than np.hypot


_SPOT = "mean", "skew", "on_slope", "on_saddle", "with_slope", "with_saddle"
GROUPS = (
    Group("contrast", ("low", "mean", "high"), _contrast),
    Group("fineness", ("mean", "spread"), _fineness, of_bands=True),
    Group("anisotropy", ("lines", "grid"), _anisotropy, "orientation", of_bands=True),
    Group(
        "cooccurrence", ("30", "60", "90"), _cooccurrence, "orientation", of_bands=True
    ),
    Group("product", ("sparsity", "ridge", "edginess"), _product, of_bands=True),
    Group("spot", _SPOT, _spot, needs="shape"),
    Group(
        "direction",
        ("horizontal", "diagonal", "axes"),
        _direction,
        needs="orientation",
        is_oriented=True,
        of_bands=True,
    ),
    Group(
        "regularity",
        ("along", "across", "diagonal"),
        _regularity,
        needs="phase_step",
        is_oriented=True,
    ),
)
