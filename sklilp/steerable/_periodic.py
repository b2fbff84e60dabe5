"""The spectrum of an image's periodic component.

A Fourier transform joins opposite borders, and the step between them looks like a
strong edge. L. Moisan ("Periodic plus smooth image decomposition", 2011) removes the
smoothest image that has those steps.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft

from sklilp._core import ComplexArray, FloatArray, kernel
from sklilp.steerable._fft import spectra_of


def periodic_spectra(
    images: FloatArray, gain: FloatArray, multiple: int
) -> ComplexArray:
    """Return the spectra of the periodic components of (n, h, w), times `gain` (n,).

    Each side is first padded at both ends, by reflection, to a `multiple` that is quick
    to transform. The result is moved by half a pixel, so that keeping every second,
    fourth or eighth sample picks the same places from an image and its mirror image.
    """
    excess = [
        multiple * scipy.fft.next_fast_len(math.ceil(size / multiple)) - size
        for size in images.shape[1:]
    ]
    if any(excess):
        margins = [(count // 2, count - count // 2) for count in excess]
        images = np.pad(images, [(0, 0), *margins], mode="symmetric")
    spectra = spectra_of(images)
    _remove_smooth_component(
        spectra,
        scipy.fft.fft(images[:, -1] - images[:, 0]),
        scipy.fft.fft(images[:, :, -1] - images[:, :, 0]),
        *(_half_pixel_shift(size, spectra.dtype) for size in images.shape[1:]),
        gain.astype(images.dtype),
    )
    return spectra


@lru_cache(maxsize=128)
def _half_pixel_shift(size: int, dtype: Any) -> ComplexArray:
    return np.exp(-1j * np.pi * np.fft.fftfreq(size)).astype(dtype)


@kernel
def _remove_smooth_component(
    spectra: ComplexArray,
    row_steps: ComplexArray,
    col_steps: ComplexArray,
    down: ComplexArray,
    across: ComplexArray,
    gain: FloatArray,
) -> None:
    """Solve Moisan's Poisson equation, then apply the shifts and the gain, in place.

    With a shift e = exp(-j w / 2) on each axis, a step between the borders has the
    factor 1 - exp(j w) = 2j Im(e) conj(e), and the Laplacian is -4 sum Im(e)^2.
    """
    n, height, width = spectra.shape
    two, tiny = gain.dtype.type(2), gain.dtype.type(1e-30)
    for i in range(n):
        for row in range(height):
            e, col_step = down[row], col_steps[i, row] * down[row]
            factor = gain[i]
            for col in range(width):
                f = across[col]
                row_step, z = row_steps[i, col] * f, spectra[i, row, col] * e * f
                weight = two * (e.imag * e.imag + f.imag * f.imag) + tiny
                real = (row_step.real * e.imag + col_step.real * f.imag) / weight
                imag = (row_step.imag * e.imag + col_step.imag * f.imag) / weight
                spectra[i, row, col] = complex(
                    (z.real - imag) * factor, (z.imag + real) * factor
                )
