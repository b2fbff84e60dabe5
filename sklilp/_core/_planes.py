"""The planes in which an image is described: grey, opponent colours or bands."""

from typing import Any

import numpy as np

from sklilp._core._typing import FloatArray

# A range under this share of the largest pixel is three steps of single precision:
# rounding, not content.
ROUNDING = 4e-7


def is_flat(low: Any, high: Any, largest: Any = 0) -> Any:
    """Tell whether pixels from `low` to `high` differ by rounding alone.

    `largest` is the size of the pixels that they were computed from, if greater.
    """
    return high - low <= ROUNDING * np.maximum(np.maximum(high, -low), largest)


def luminance(red: FloatArray, green: FloatArray, blue: FloatArray) -> FloatArray:
    """Mix by ITU-R BT.601, arranged so that a grey pixel keeps its value exactly."""
    return green + 0.299 * (red - green) + 0.114 * (blue - green)


def opponent_planes(stack: FloatArray) -> list[FloatArray]:
    """Split axis 1 into luminance and, if it has colour, red-green and yellow-blue."""
    if stack.shape[1] == 1:
        return [stack[:, 0]]
    red, green, blue = stack.swapaxes(0, 1)
    red_green = red - green
    return [luminance(red, green, blue), red_green, red_green / 2 - (blue - green)]
