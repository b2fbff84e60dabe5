"""How an image's planes go together, at each pixel and in each band."""

from collections.abc import Collection

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel
from sklilp.steerable._layout import MOMENT_ORDER, Layout, Relations, moment_powers
from sklilp.steerable._products import correlate
from sklilp.steerable._pyramid import Scale

BLOCK = 256  # pixels whose powers stay in the fastest cache

_GAUSSIAN_MOMENTS = np.array([1, 0, 1, 0, 3, 0, 15])


def relate_pixels(planes: FloatArray, layout: Layout, out: Relations) -> None:
    """Fill in the covariances and moments of (n * n_planes, h, w), which have mean 0.

    A flat plane counts as independent Gaussian noise, as in its skew and kurtosis.
    """
    by_image = planes.reshape(-1, layout.n_planes, planes[0].size)
    covariances = correlate(by_image)
    out.covariance[:] = covariances[:, *np.transpose(layout.pairs)]
    powers = moment_powers(layout.n_planes)
    for image, variances, found in zip(
        by_image, covariances.diagonal(axis1=1, axis2=2), out.moments, strict=True
    ):
        is_flat = variances == 0
        gains = np.where(is_flat, 1, variances) ** -0.5
        found[:] = _mixed_moments(image, gains, powers * ~is_flat)
        found *= _GAUSSIAN_MOMENTS[powers * is_flat].prod(axis=1)


def relate_spectra(
    scales: list[Scale], layout: Layout, wanted: Collection[str], out: Relations
) -> None:
    """Fill in the covariances of the highpass and of the bands."""
    if "marginal" in wanted:
        highpass = _covariances(scales[0], scales[0].masks.highpass, layout)
        out.highpass[:] = highpass[:, :, 0, 0]
    if "raw_correlation" in wanted:
        for s, scale in enumerate(scales):
            out.bands[:, :, s] = _covariances(scale, scale.masks.bands, layout)


def _covariances(scale: Scale, masks: FloatArray, layout: Layout) -> FloatArray:
    """Return both parts (n, pairs, k, 2) of the mean of ``a * conj(b)``, once filtered.

    By Parseval's theorem they need no inverse transform.
    """
    size = masks[0].size
    spectra = scale.spectra.reshape(-1, layout.n_planes, size)
    sums = np.zeros((len(spectra), len(layout.pairs), len(masks), 2))
    _add_cross_spectra(spectra, np.array(layout.pairs), masks.reshape(-1, size), sums)
    return sums / size**2


@kernel
def _add_cross_spectra(
    spectra: ComplexArray, pairs: IntArray, masks: FloatArray, sums: FloatArray
) -> None:
    n, _, size = spectra.shape
    zero = masks.dtype.type(0)
    reals, imags = np.empty(BLOCK, masks.dtype), np.empty(BLOCK, masks.dtype)
    for i in range(n):
        for start in range(0, size, BLOCK):
            at, count = np.uintp(start), np.uintp(min(BLOCK, size - start))
            for pair in range(len(pairs)):
                first, second = pairs[pair, 0], pairs[pair, 1]
                for p in range(count):
                    a, b = spectra[i, first, at + p], spectra[i, second, at + p]
                    reals[p] = a.real * b.real + a.imag * b.imag
                    imags[p] = a.imag * b.real - a.real * b.imag
                for k in range(len(masks)):
                    real = imag = zero
                    for p in range(count):
                        power = masks[k, at + p] * masks[k, at + p]
                        real += power * reals[p]
                        imag += power * imags[p]
                    sums[i, pair, k, 0] += real
                    sums[i, pair, k, 1] += imag


@kernel
def _mixed_moments(
    planes: FloatArray, gains: FloatArray, powers: IntArray
) -> FloatArray:
    """Return the mean product of flat ``planes * gains``, at each of `powers`."""
    size = planes.shape[1]
    table = np.ones((3, MOMENT_ORDER + 1, BLOCK), planes.dtype)
    sums = np.zeros(len(powers))
    for start in range(0, size, BLOCK):
        count = fill_powers(planes, gains, start, table)
        for m in range(len(powers)):
            a, b, c = three_powers(powers, m)
            total = planes.dtype.type(0)
            for p in range(count):
                total += table[0, a, p] * table[1, b, p] * table[2, c, p]
            sums[m] += total
    return sums / size


@kernel(_nrt=False)
def fill_powers(
    planes: FloatArray, gains: FloatArray, start: int, table: FloatArray
) -> np.uintp:
    """Fill (planes, powers, BLOCK) from pixel `start` on; return how many pixels."""
    at, count = np.uintp(start), np.uintp(min(BLOCK, planes.shape[1] - start))
    for plane in range(len(planes)):
        gain = table.dtype.type(gains[plane])
        for p in range(count):
            value = power = gain * planes[plane, at + p]
            for order in range(1, MOMENT_ORDER + 1):
                table[plane, order, p] = power
                power *= value
    return count


@kernel(inline="always")
def three_powers(powers: IntArray, m: int) -> tuple[int, int, int]:
    """Return row `m` of the powers of two or three planes, filled up with 0."""
    return powers[m, 0], powers[m, 1], powers[m, 2] if powers.shape[1] > 2 else 0
