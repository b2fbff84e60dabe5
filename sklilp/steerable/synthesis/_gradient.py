"""The gradient of a weighted sum of the joint statistics with respect to the pixels.

This is the chain rule through `_statistics`, from the coarsest scale to the finest.
Complex slopes are kept conjugate, so that the adjoint of the pyramid's inverse FFT is
that same inverse FFT.
"""

import numpy as np
import scipy.fft

from sklilp._core import ComplexArray, FloatArray
from sklilp.steerable._fft import filter_spectra
from sklilp.steerable._layout import Statistics
from sklilp.steerable._masks import band_phase
from sklilp.steerable._products import split_bands
from sklilp.steerable._pyramid import Scale, pad_images
from sklilp.steerable._statistics import EMPTY_LOWPASS, moments
from sklilp.steerable.synthesis._adjoints import (
    add_mixtures,
    band_slopes,
    lagged_slopes,
    parent_slopes,
    polar_parts,
)
from sklilp.steerable.synthesis._model import Model


def statistics_gradient(
    image: FloatArray, weights: FloatArray, model: Model
) -> FloatArray:
    """Differentiate ``weights @ statistics`` at a float32 image of about unit contrast.

    The weights of the pixels' minimum and maximum are not used.
    """
    groups = model.split(weights.astype(np.float32))
    pixels = pad_images(image[None], model.n_scales)
    pixels = pixels - pixels.mean()
    scales = [Scale(scipy.fft.fft2(pixels), model.n_orientations)]
    for _ in range(model.n_scales):
        scales.append(scales[-1].coarser())

    reach, floor = model.neighborhood // 2, EMPTY_LOWPASS * float(pixels.var())
    slopes = [
        _through_lowpass(x, groups, s, reach, floor) for s, x in enumerate(scales)
    ]
    of_products = groups.auto, groups.cross, groups.parent, groups.phase
    needs_bands = any(group.any() for group in of_products)
    for s in reversed(range(model.n_scales)):
        if needs_bands:
            coarser = scales[s + 1] if s < model.n_scales - 1 else None
            of_bands, of_parents = _through_bands(scales[s], coarser, groups, s, reach)
            slopes[s] += _through_masks(of_bands, scales[s])
            if of_parents is not None:
                slopes[s + 1] += _through_masks(of_parents, scales[s + 1])
        rows, cols = (
            np.fft.ifftshift(np.arange(n) - n // 2) for n in slopes[s + 1].shape
        )
        slopes[s][rows[:, None], cols] += slopes[s + 1]

    highpass = (1 - scales[0].masks.lowpass[0]) * (2 * groups.highpass / pixels.size**2)
    slopes[0] += highpass * scales[0].spectra[0].conj()
    gradient = scipy.fft.fft2(slopes[0]).real
    of_mean, of_variance, of_skew, of_kurtosis, _, _ = groups.pixel
    of_pixels = _through_moments(pixels, of_variance, of_skew, of_kurtosis, 0, ddof=1)
    gradient += of_pixels[0]
    gradient += of_mean / pixels.size - gradient.mean()
    return _through_padding(gradient, image.shape)


def _through_moments(
    plane: FloatArray,
    of_variance: float,
    of_skew: float,
    of_kurtosis: float,
    floor: float,
    ddof: int = 0,
) -> FloatArray:
    """Return the slopes of a plane (1, h, w) with mean 0."""
    variance, skew, kurtosis = (x.item() for x in moments(plane, floor, ddof))
    if variance <= floor:
        return np.zeros_like(plane)
    of_variance -= (1.5 * skew * of_skew + 2 * kurtosis * of_kurtosis) / variance
    linear = float(2 * of_variance / (plane.size - ddof))
    square = 3 * float(of_skew) / variance**1.5 / plane.size
    cube = 4 * float(of_kurtosis) / variance**2 / plane.size
    return plane * (linear + plane * (square + plane * cube))


def _through_lowpass(
    scale: Scale, groups: Statistics, s: int, reach: int, floor: float
) -> ComplexArray:
    """Return the slopes (h, w) of a scale's spectrum that come by its lowpass image."""
    lowpass = scale.lowpass()
    slopes = lagged_slopes(lowpass, groups.lowpass[s, None] / lowpass.size, reach)
    slopes += _through_moments(lowpass, 0, groups.skew[s], groups.kurtosis[s], floor)
    return _inverse_fft(slopes.astype(np.complex64))[0] * scale.masks.lowpass[0]


def _through_bands(
    scale: Scale, coarser: Scale | None, groups: Statistics, s: int, reach: int
) -> tuple[ComplexArray, ComplexArray | None]:
    """Return the slopes (k, h, w) of a scale's bands, and of their parents if any."""
    bands = scale.bands()[0]
    k, size = len(bands), bands[0].size
    magnitudes, reals = np.empty((2, k, size), np.float32)
    split_bands(bands.reshape(1, k, size), 0, magnitudes[None], reals[None])

    of_magnitudes = lagged_slopes(
        magnitudes.reshape(bands.shape), groups.auto[s] / size, reach
    ).reshape(k, size)
    of_reals = np.zeros_like(reals)
    cross = np.zeros((k, k), np.float32)
    cross[np.triu_indices(k, 1)] = groups.cross[s] / size
    add_mixtures(magnitudes, cross + cross.T, of_magnitudes)

    of_parents = None
    if coarser is not None:
        parents = coarser.bands(scale.shape).ravel()
        parts = polar_parts(parents).reshape(3 * k, size)
        of_parts = np.zeros_like(parts)
        for children, of_children, weights, kind in (
            (magnitudes, of_magnitudes, groups.parent[s] / size, slice(k)),
            (reals, of_reals, groups.phase[s] / size, slice(k, None)),
        ):
            add_mixtures(parts[kind], weights, of_children)
            add_mixtures(children, weights.T.copy(), of_parts[kind])
        of_parents = parent_slopes(parents, of_parts.reshape(3, -1))
        of_parents = of_parents.reshape(bands.shape)

    of_magnitudes -= of_magnitudes.mean(axis=1, keepdims=True)
    of_bands = band_slopes(bands.ravel(), of_magnitudes.ravel(), of_reals.ravel())
    return of_bands.reshape(bands.shape), of_parents


def _through_masks(of_bands: ComplexArray, scale: Scale) -> ComplexArray:
    """Return the slopes (h, w) of a scale's spectrum, from those of its bands."""
    spectra = _inverse_fft(of_bands, band_phase(scale.n_orientations))
    if spectra.shape[1:] != scale.shape:  # parents, which were interpolated
        spectra = Scale(spectra, scale.n_orientations).coarser().spectra
    spectra *= scale.masks.bands
    return spectra.sum(axis=0)


def _inverse_fft(planes: ComplexArray, gain: complex = 1) -> ComplexArray:
    keep_all = np.ones((1, *planes.shape[1:]), np.float32)
    return filter_spectra(planes, keep_all, gain=gain)[:, 0]


def _through_padding(slopes: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Add the slope of each reflected pixel to that of its original."""
    for size in shape:
        originals = np.pad(np.arange(size), (0, len(slopes) - size), mode="symmetric")
        np.add.at(slopes, originals[size:], slopes[size:].copy())
        slopes = slopes[:size].T
    return np.ascontiguousarray(slopes)
