"""A feature's own width and contrast, from how its response changes with the level.

Drawn profiles of many widths go through the same transform, and the one whose responses
are most nearly in the same proportion is taken.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sklilp._core import BoolArray, FloatArray, Table
from sklilp.ilp._product import ilp_pyramids
from sklilp.ilp.clusters._axes import is_ridge
from sklilp.ilp.clusters._field import Field, make_field, means_along

_LEVELS = (1, 2, 3, 4)  # A coarser level answers as these do, to a broader profile.
_WIDTHS = 2 ** np.arange(0, 4.6, 1 / 6)
_SIDE, _ANGLE = 96, 0.4  # of the drawings: pixels, and radians off the grid
_PIXEL_BLUR = 0.35  # the deviation of the sharpest edge that pixels can show
_RISE, _HALF_HEIGHT = 2.563, 2.355  # deviations: from 10% to 90%, and across a Gaussian
# Where the levels cannot tell, the width is the usual one, in coefficients.
_USUAL_WIDTH, _PULL_TO_USUAL = 0.6, 1e-3
_LEAST_SEEN = 0.3  # of a profile's best response: at a level with less it is not found
# Without the level above, a ridge wider than so many coefficients looks like a bar.
_WIDEST_AT_TOP = 1.0


class Profiles(NamedTuple):
    """Edges, bars and Gaussian ridges of contrast 1."""

    width: FloatArray
    is_ridge: BoolArray
    responses: FloatArray  # (n, 4), over 2**level


def measure_profiles(axes: Table, levels: Collection[int]) -> None:
    """Fill in the width and contrast of axes, from their responses at `levels`."""
    profiles = _drawn_profiles()
    for level in np.unique(axes["level"]).tolist():
        index = np.flatnonzero(axes["level"] == level)
        amplitude = axes["amplitude"][index]
        near = np.array([n for n in (level - 1, level, level + 1) if n in levels])
        found = axes["responses"][index][:, near - level + 1] / 2.0**near

        shift = max(level + 1 - _LEVELS[-1], 0)
        expected = profiles.responses[:, near - shift - 1]
        own = profiles.responses[:, level - shift - 1]
        widths, norms = profiles.width * 2**shift, np.linalg.norm(expected, axis=1)
        sizes = np.linalg.norm(found, axis=1) + 1e-300
        fit = (found / sizes[:, np.newaxis]) @ (expected.T / norms)
        fit -= _PULL_TO_USUAL * np.log2(widths / (_USUAL_WIDTH * 2**level)) ** 2
        is_seen = own > _LEAST_SEEN * np.abs(profiles.responses).max(axis=1)
        if level + 1 not in levels:
            is_seen &= ~profiles.is_ridge | (widths <= _WIDEST_AT_TOP * 2**level)
        is_possible = (
            is_ridge(amplitude)[:, np.newaxis] == profiles.is_ridge
        ) & is_seen
        best = np.where(is_possible, fit, -np.inf).argmax(axis=1)
        axes["width"][index], axes["contrast"][index] = (
            widths[best],
            sizes / norms[best],
        )


def _responses(field: Field, level: int, ends: FloatArray) -> FloatArray:
    amplitude = means_along(field, level, ends).amplitude
    return amplitude * (field.unit / 2**level)


@cache
def _drawn_profiles() -> Profiles:
    centre = (_SIDE - 1) / 2
    rows, cols = np.mgrid[:_SIDE, :_SIDE] - centre
    across = rows * np.cos(_ANGLE) + cols * np.sin(_ANGLE)
    along = _SIDE / 4 * np.array([-np.sin(_ANGLE), np.cos(_ANGLE)])
    ends = np.array([[*(centre - along), *(centre + along)]])

    widths = _WIDTHS[:, np.newaxis, np.newaxis]
    edges = ndtr(across * _RISE / widths)
    bars = ndtr((widths / 2 - np.abs(across)) / _PIXEL_BLUR)
    bumps = np.exp(-((across * _HALF_HEIGHT / widths) ** 2) / 2)
    images = np.concatenate([edges, bars, bumps], dtype=np.float32)[:, np.newaxis]
    responses = np.array(
        [
            [_responses(make_field(pyramid, n), n, ends)[0] for n in _LEVELS]
            for pyramid in ilp_pyramids(images, _LEVELS[-1], _LEVELS)
        ]
    )
    ridges = np.arange(len(images)) >= len(edges)
    signed = np.where(ridges[:, np.newaxis], responses.imag, responses.real)
    return Profiles(np.tile(_WIDTHS, 3), ridges, signed)
