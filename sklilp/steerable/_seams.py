"""Mends the step between a texture's opposite borders, and keeps its colours.

The periodic component of `_periodic` would take slow changes of colour away with the
step, and alter an image that has none. Here the correction fades away from the borders,
and an image that tiles, such as a synthesis, is left as it is.
"""

import numpy as np
import scipy.fft

from sklilp._core import FloatArray
from sklilp.steerable._color import covariance_of, recolor
from sklilp.steerable._pyramid import pad_images

_RUN = 8  # pixels along a border: their mean shows a step that fine grain would hide
_USUAL = 95  # the percentile of the steps between lines that counts as a usual edge
_SEAM = 1.5  # A step with this many times the energy of that edge is a seam.
_REACH = 1 / 12  # of the side, over which the correction falls to 1 / e


def tile_shape(shape: tuple[int, ...], n_scales: int) -> tuple[int, int]:
    """Return the most of a shape that needs no padding, whose end is a seam too."""
    height, width = (side - side % 2**n_scales or side for side in shape)
    return height, width


def without_seams(images: FloatArray, n_scales: int) -> FloatArray:
    """Cut (n, channels, h, w) to their `tile_shape`, and make opposite borders join."""
    height, width = tile_shape(images.shape[2:], n_scales)
    tiles = pad_images(images[..., :height, :width], n_scales)  # if they are tiny
    return np.array([_mend(*pair) for pair in zip(tiles, images, strict=True)])


def _mend(tile: FloatArray, image: FloatArray) -> FloatArray:
    """Spread out the seams of a tile (c, h, w), and give it its image's colours."""
    pixels = tile.astype(float)
    steps = np.zeros_like(pixels)
    for lines, out in (pixels, steps), (pixels.swapaxes(1, 2), steps.swapaxes(1, 2)):
        if _has_seam(lines):
            out[:, 0] += lines[:, -1] - lines[:, 0]
            out[:, -1] -= lines[:, -1] - lines[:, 0]
    if not steps.any():
        return tile
    mended = recolor(pixels + _spread(steps), covariance_of(image))
    mended += image.mean(axis=(1, 2), keepdims=True, dtype=float)
    low, high = (f(image, axis=(1, 2), keepdims=True) for f in (np.min, np.max))
    return mended.clip(low, high).astype(image.dtype)


def _has_seam(image: FloatArray) -> bool:
    """Tell whether the step from the last row of (c, h, w) to the first stands out."""
    runs = np.add.reduceat(image, np.arange(0, image.shape[2], _RUN), axis=2)
    energies = np.square(runs - np.roll(runs, 1, axis=1)).sum(axis=(0, 2))
    return bool(energies[0] > _SEAM * np.percentile(energies[1:], _USUAL))


def _spread(steps: FloatArray) -> FloatArray:
    """Solve the screened Poisson equation for sources (c, h, w), wrapping around."""
    shape = steps.shape[1:]
    down, across = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    laplacian = 4 * (np.sin(np.pi * down) ** 2 + np.sin(np.pi * across) ** 2)
    screening = (_REACH * min(shape)) ** -2
    return scipy.fft.irfft2(scipy.fft.rfft2(steps) / (laplacian + screening), shape)
