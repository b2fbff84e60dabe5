"""A scene as solids are sought in it.

A solid casts a shadow and has faces of its own in shade, but keeps its hue. So its
planes are log brightness, and colour per unit of brightness, which counts for more.
"""

import numpy as np

from sklilp._core import FloatArray
from sklilp.detection.pose._edges import gradients, to_planes
from sklilp.detection.pose._pyramid import Pyramid

_DARK = 0.12  # of the scene's white, under which a ratio is mostly noise
_HUE_GAIN = 2.5  # so that a coloured solid's outline outdoes its shadow's


def to_log_planes(channels: FloatArray) -> FloatArray:
    """Turn (1 or 3, h, w) grey or RGB, near 1 for white, into the planes above."""
    planes = to_planes(channels)
    if len(planes) == 3:
        # Luminance alone would make a pure blue seem much more vivid than a yellow.
        planes[0] = (channels[0] + channels[1] + channels[2]) / 3
        planes[1:] *= _HUE_GAIN / (np.abs(channels).max(axis=0) + _DARK / 2)
    planes[0] = np.arcsinh(planes[0] / (2 * _DARK))
    return planes


def take_gradients(planes: Pyramid) -> Pyramid:
    """Take the gradients of a pyramid once, since solids read them at single points."""
    pixels = np.empty((2, planes.pixels.shape[1]), np.float32)
    for start, height, width in planes.layout.tolist():
        level = np.s_[:, start : start + height * width]
        window = planes.pixels[level].reshape(1, -1, height, width)
        pixels[level] = gradients(window).reshape(2, -1)
    return planes._replace(pixels=pixels)
