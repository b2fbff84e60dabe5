"""Reads pixels at a fraction of their resolution, without converting them all first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray, FloatArray


def read_blocks(
    pixels: NDArray[Any], missing: BoolArray | None, white: float, side: int = 1
) -> FloatArray:
    """Return the means of square blocks of (h, w, channels), as `Raster.read` would.

    They are new (channels, h / side, w / side) floats, in which 1 is white. A block is
    NaN if most of it is missing.
    """
    if missing is None:
        means = _means(pixels, side)
    else:
        present = ~missing[..., None]
        shares = _means(present, side)
        shares[shares < 0.5] = np.nan
        means = _means(np.where(present, pixels, 0), side) / shares
    with np.errstate(over="ignore"):
        means /= white
    return means


def _means(pixels: NDArray[Any], side: int) -> FloatArray:
    precision = np.result_type(pixels.dtype, np.float32)
    if side > 1:
        # Bytes add up fastest as short integers, which hold 257 of them.
        total = np.uint16 if pixels.dtype == np.uint8 and side <= 257 else precision
        rows = pixels[::side].astype(total)
        for first in range(1, side):
            rows += pixels[first::side]
        pixels = rows
    channels = np.moveaxis(pixels, -1, 0)
    sums = channels[..., ::side].astype(precision, order="C")
    for first in range(1, side):
        sums += channels[..., first::side]
    sums *= 1 / side**2
    return sums
