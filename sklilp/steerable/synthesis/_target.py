"""What the search aims at: statistics, brought to planes of mean 0 and variance 1."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray
from sklilp.steerable._layout import Statistics
from sklilp.steerable.synthesis._gamut import Gamut
from sklilp.steerable.synthesis._model import Model
from sklilp.steerable.synthesis._noise import colored_noise

FAINT = 1e-4  # a share of the pixels' variance that can hardly be seen


class Target(NamedTuple):
    model: Model
    row: FloatArray  # a full row
    octaves: FloatArray  # (planes, N + 2): variances of the highpass, scales, lowpass
    shares: FloatArray  # (planes,): of the variance, before each plane's was made 1
    gamut: Gamut | None = None
    tiles: bool = False  # whether the source had no step between opposite borders


def estimate_variances(
    wanted: Statistics, model: Model, constraints: Collection[str]
) -> tuple[float, FloatArray]:
    """Return a plane's variance and each octave's share, as far as they are known.

    They only set the units, the start and the step sizes, so a rough guess will do.
    """
    gains, (_, variance, *_) = model.gains(), wanted.pixel
    if "raw_correlation" in constraints:
        octaves = -np.diff(wanted.lowpass[:, 0] / gains, append=0)
    elif "magnitude" in constraints:
        bands = wanted.auto[:, :, 0].sum(axis=1) / gains[:-1]
        octaves = np.r_[bands, bands[-1]]
    elif "marginal" in constraints:
        octaves = np.full(len(gains), variance / len(gains))
    else:
        products = np.abs(wanted.phase).sum(axis=(1, 2)) / gains[:-2]
        octaves = np.full(len(gains), products.max())
    octaves = np.abs(np.r_[wanted.highpass[0] or octaves[0] / 2, octaves])
    variance = variance if "marginal" in constraints else octaves.sum()
    return variance, octaves / (octaves.sum() or 1) + FAINT


def make_target(
    row: FloatArray,
    model: Model,
    constraints: Collection[str],
    variances: FloatArray,
    octaves: FloatArray,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Target:
    """Change a row's units, and let noise stand in for the constraints left out.

    The stand-ins are not imposed. They tell the natural size of the other statistics.
    """
    unit = row.astype(float)
    pixel, _, _, *covariances = model.by_plane(unit)
    pixel[:, 4:] = (pixel[:, 4:] - pixel[:, :1]) / np.sqrt(variances)[:, None]
    pixel[:, :2] = 0, 1
    for group in covariances:
        group.T[:] /= variances
    relations = model.relations(unit)
    relations.covariance[:] = relations.gamut[:] = 0  # Both were of other planes.
    for group in relations.covariances:
        group.T[:] /= model.pair_products(np.sqrt(variances))
    missing = ~np.isin(model.owners(), list(constraints))
    unit[missing] = model.measure(colored_noise(octaves, shape, rng))[missing]
    return Target(model, unit, octaves, variances / variances.sum())
