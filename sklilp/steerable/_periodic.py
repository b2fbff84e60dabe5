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


@lru_cache(maxsize=128)
def quick_side(side: int, multiple: int) -> int:
    """Return the least `multiple` from `side` up that is quick to transform."""
    return multiple * scipy.fft.next_fast_len(math.ceil(side / multiple))


def margins(side: int, multiple: int) -> tuple[int, int]:
    """Return the pixels to add before and after a side, to reach its `quick_side`."""
    excess = quick_side(side, multiple) - side
    return excess // 2, excess - excess // 2


def periodic_spectra(images: FloatArray, multiple: int) -> ComplexArray:
    """Return the spectra of the periodic components of (n, h, w).

    Each side is first given its `margins`, by reflection. The result is moved by half
    a pixel, so that keeping every second, fourth or eighth sample picks the same places
    from an image and its mirror image.
    """
    down, across = (margins(side, multiple) for side in images.shape[1:])
    if any(down + across):
        images = np.pad(images, [(0, 0), down, across], mode="symmetric")
    spectra = spectra_of(images)
    _remove_smooth_component(
        spectra,
        scipy.fft.fft(images[:, -1] - images[:, 0]),
        scipy.fft.fft(images[:, :, -1] - images[:, :, 0]),
        *(_half_pixel_shift(size, spectra.dtype) for size in images.shape[1:]),
    )
    # The Nyquist frequency stays put: it is 0 between the pixels, and would be lost.
    _, height, width = spectra.shape
    if height % 2 == 0:
        spectra[:, height // 2] *= -1j
    if width % 2 == 0:
        spectra[:, :, width // 2] *= -1j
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
) -> None:
    """Solve Moisan's Poisson equation, then apply the shifts, in place.

    With a shift e = exp(-j w / 2) on each axis, a step between the borders has the
    factor 1 - exp(j w) = 2j Im(e) conj(e), and the Laplacian is -4 sum Im(e)^2.
    """
    n, height, width = spectra.shape
    two, tiny = np.float32(2), np.float32(1e-30)
    for i in range(n):
        for row in range(height):
            e, col_step = down[row], col_steps[i, row] * down[row]
            for col in range(width):
                f = across[col]
                row_step, z = row_steps[i, col] * f, spectra[i, row, col] * e * f
                weight = two * (e.imag * e.imag + f.imag * f.imag) + tiny
                real = (row_step.real * e.imag + col_step.real * f.imag) / weight
                imag = (row_step.imag * e.imag + col_step.imag * f.imag) / weight
                spectra[i, row, col] = complex(z.real - imag, z.imag + real)
