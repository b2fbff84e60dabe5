"""How much an error in each statistic counts."""

import numpy as np

from sklilp._core import FloatArray
from sklilp.steerable._layout import lags
from sklilp.steerable.synthesis._target import FAINT, Target

_RIDGE = 0.03  # limits how far whitening stretches an error


def natural_sizes(target: Target) -> FloatArray:
    """Return the size against which each statistic's error is judged.

    For a covariance, that is the product of the two standard deviations. Floors keep
    empty bands, and the constant magnitudes of a grating, from counting without limit.
    """
    model, sizes = target.model, np.ones_like(target.row)
    wanted, size, gains = model.split(target.row), model.split(sizes), model.gains()

    # Any flaw in a periodic pattern leaks into the empty octaves below it.
    doublings = 2.0 ** np.arange(len(gains))
    leaks = np.maximum.accumulate(target.octaves[:-1] * doublings) / doublings
    faint = gains * (0.1 * leaks + FAINT)

    # Higher moments vary more under heavy tails, and mean little in a faint image.
    tails = np.maximum(np.r_[wanted.pixel[3], wanted.kurtosis], 1)
    lowpass = np.abs(wanted.lowpass[:, 0])
    fading = np.r_[1, 1 + 0.1 * faint / (lowpass + 1e-12)]
    skew, kurtosis = fading * np.sqrt(tails / 2), fading * 0.75 * tails
    size.pixel[:4] = 0.5, 0.5, skew[0], kurtosis[0]
    size.skew[:], size.kurtosis[:] = skew[1:], kurtosis[1:]
    size.highpass[:] = np.abs(wanted.highpass) + FAINT
    size.lowpass[:] = (lowpass + faint)[:, None]

    variances = np.abs(wanted.auto[:, :, 0])
    nearby = np.convolve(target.octaves, [0.0025, 0.2, 0.01], "valid")
    floors = 0.05 * variances.mean(axis=1) + gains[:-1] * nearby + faint[:-1]
    spreads = np.sqrt(variances + floors[:, None])
    first, second = np.triu_indices(model.n_orientations, 1)
    size.auto[:] = spreads[:, :, None] ** 2
    size.cross[:] = spreads[:, first] * spreads[:, second]
    # Interpolation takes a parent down to its child's gain.
    size.parent[:] = spreads[:-1, :, None] * spreads[1:, None, :] / 4
    size.phase[:] = np.tile(size.parent, 2)
    return sizes


def whiteners(covariances: FloatArray, neighborhood: int) -> FloatArray:
    """Return matrices (..., n_lags, n_lags) that decorrelate errors at nearby lags.

    Nearby lags rise and fall together, and fine detail lies in their small differences.
    Bartlett's formula gives their covariance from the squared power spectrum.
    """
    shifts = np.array(lags(neighborhood))
    side = 2 * neighborhood
    taper = np.cos(np.pi * shifts / (neighborhood + 2)).prod(axis=1)
    plane = np.zeros((*covariances.shape[:-1], side, side))
    for rows, cols in (shifts.T, -shifts.T):
        plane[..., rows, cols] = covariances * taper
    power = np.maximum(np.fft.fft2(plane).real, 1e-3)
    twice = np.fft.ifft2(power**2).real
    apart, summed = (shifts[:, None] + sign * shifts for sign in (-1, 1))
    joint = sum(twice[..., pairs[..., 0], pairs[..., 1]] for pairs in (apart, summed))
    joint = joint / (2 * twice[..., :1, :1])
    return np.linalg.inv(joint + _RIDGE * np.eye(len(shifts)))
