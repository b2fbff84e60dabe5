"""The form in which pictures are compared: shrunken, band-passed, of even contrast."""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import BoolArray, FloatArray, blur, fill_missing, present_pixels
from sklilp.detection import Grid, Pyramid, Warps, build_pyramid

# Pixels of an image to one of its thumbnail. Finer detail seldom survives noise and
# blur, and at this pitch an index takes a sixth of a byte for each pixel.
PITCH = 3.5

# Standard deviations, in pixels of a thumbnail. Contrast is measured closely, so that a
# strong edge does not silence the faint texture beside it.
_CONTRAST_SIGMA = 1.5
_FINE_SIGMA, _COARSE_SIGMA = 0.65, 2.0
_COARSE_WEIGHT = 3.5  # restores the low frequencies that the Laplacian has taken
RIM = 6  # pixels around a picture, in which its detail fades away
REACH = 12  # pixels of a thumbnail that these filters and the pyramid's see
_ROUNDING = 1e-5  # of a pixel's value: what interpolation leaves on a flat area
_TINY = np.float32(1e-30)


class Shrunken(NamedTuple):
    """A small copy of a picture."""

    pixels: FloatArray  # (h, w)
    known: BoolArray  # false where most of what lay there was missing


def smooth_copies(picture: FloatArray, coarsest: float) -> Pyramid:
    """Return the pyramid of an (h, w) picture, which is overwritten.

    If any pixels are missing, a second plane holds the share that is present.
    """
    planes = picture[None]
    if (present := present_pixels(planes)) is not None:
        fill_missing(planes)
    # Single precision then serves any offset and unit. A glint hardly moves a median.
    planes -= np.median(planes[0, ::8, ::8])
    planes /= max(planes.max(), -planes.min()) or 1
    if present is not None:
        planes = np.stack([planes[0], present])
    return build_pyramid(planes.astype(np.float32, copy=False), coarsest=coarsest)


def shrink(pyramid: Pyramid, grid: Grid) -> Shrunken:
    """Read the points of a grid from the result of `smooth_copies`."""
    pixels, *shares = pyramid.sample(Warps.rigid(0j, 1), grid)[0]
    return Shrunken(pixels, shares[0] > 0.5 if shares else np.ones(grid.shape, bool))


def gradient(picture: Shrunken) -> FloatArray:
    """Return (2, h, w) differences to the next row and column, 0 at unknown pixels."""
    pixels, known = picture
    down, right = steps = np.zeros((2, *pixels.shape), np.float32)
    down[:-1] = (pixels[1:] - pixels[:-1]) * (known[1:] & known[:-1])
    right[:, :-1] = (pixels[:, 1:] - pixels[:, :-1]) * (known[:, 1:] & known[:, :-1])
    return steps


def smooth(planes: FloatArray, variance: float) -> FloatArray:
    """Blur (..., h, w) planes nearly as a Gaussian would, in several passes."""
    n_passes = math.ceil(1.5 * variance)  # [1, 1, 1] has a variance of 2/3.
    rows, cols = map(np.arange, planes.shape[-2:])
    for _ in range(n_passes):
        planes = blur(planes, 2 * n_passes / variance - 2, rows=rows, cols=cols)
    return planes


def normalized_detail(picture: Shrunken, density: float = 1.0) -> FloatArray:
    """Return (2, h + 2 RIM, w + 2 RIM): a picture's detail, and 1 where it is known.

    The gradient is divided by its local RMS, and its divergence is blurred. Light,
    contrast and gamma then play almost no part, and the result has an RMS of about 1.
    `density` is the number of the picture's pixels to one of a thumbnail.
    """
    height, width = picture.known.shape
    planes = np.zeros((2, height + 2 * RIM, width + 2 * RIM), np.float32)
    inner, known = planes[0, RIM:-RIM, RIM:-RIM], planes[1, RIM:-RIM, RIM:-RIM]

    down, right = gradient(picture)
    inner[:], known[:] = down**2 + right**2, picture.known
    power, share = smooth(planes, (_CONTRAST_SIGMA * density) ** 2)[
        :, RIM:-RIM, RIM:-RIM
    ]
    contrast = np.sqrt(
        power / (share + _TINY) + (_ROUNDING * picture.pixels) ** 2 + _TINY
    )
    down[:-1] /= np.maximum(contrast[:-1], contrast[1:])
    right[:, :-1] /= np.maximum(contrast[:, :-1], contrast[:, 1:])

    inner[:] = down + right
    inner[1:] -= down[:-1]
    inner[:, 1:] -= right[:, :-1]
    fine = smooth(planes[0], (_FINE_SIGMA * density) ** 2)
    coarse = smooth(fine, (_COARSE_SIGMA**2 - _FINE_SIGMA**2) * density**2)
    planes[0] = -density * (fine + _COARSE_WEIGHT * coarse)
    return planes
