"""What the search aims at: a row of statistics, brought to mean 0 and variance 1."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray
from sklilp.steerable._layout import Statistics
from sklilp.steerable.synthesis._model import Model
from sklilp.steerable.synthesis._noise import colored_noise

FAINT = 1e-4  # a share of the pixels' variance that can hardly be seen


class Target(NamedTuple):
    model: Model
    row: FloatArray  # of full width
    octaves: FloatArray  # the variance of the highpass, each scale and the lowpass


def estimate_variances(
    wanted: Statistics, model: Model, constraints: Collection[str]
) -> tuple[float, FloatArray]:
    """Return the pixels' variance and each octave's share, as far as they are known.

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
    variance: float,
    octaves: FloatArray,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Target:
    """Change a row's units, and let noise stand in for the constraints left out.

    The stand-ins are not imposed. They tell the natural size of the other statistics.
    """
    unit = row.astype(float)
    pixel, _, _, *covariances = model.split(unit)
    pixel[:2], pixel[4:] = (0, 1), (pixel[4:] - pixel[0]) / np.sqrt(variance)
    for group in covariances:
        group /= variance
    missing = ~np.isin(model.owners(), list(constraints))
    unit[missing] = model.measure(colored_noise(octaves, shape, rng))[missing]
    return Target(model, unit, octaves)
