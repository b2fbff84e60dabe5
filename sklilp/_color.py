"""The colour space in which both transformers describe colour."""

from sklilp._typing import FloatArray


def opponent_planes(stack: FloatArray) -> list[FloatArray]:
    """Split axis 1 into luminance and, if it has colour, red-green and yellow-blue."""
    if stack.shape[1] == 1:
        return [stack[:, 0]]
    red, green, blue = stack.swapaxes(0, 1)
    red_green, blue_green = red - green, blue - green
    luminance = green + 0.299 * red_green + 0.114 * blue_green
    return [luminance, red_green, red_green / 2 - blue_green]
