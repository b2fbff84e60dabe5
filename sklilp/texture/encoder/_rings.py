"""Describes a cell and the ring of eight around it, however they are turned.

Each measure is expanded in harmonics around the ring. A turn of the image multiplies
each term by a known phase, so it can be undone without resampling anything.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy.fft

from sklilp._core import FloatArray, IntArray, scratch
from sklilp._pooling import Grid

# The centre, then the ring from the right onwards through below, in cells.
_OFFSETS = np.array(
    [(0, 0), (0, 3), (2, 2), (3, 0), (2, -2), (0, -3), (-2, -2), (-3, 0), (-2, 2)]
)
FAINT = np.float32(0.01)  # Contrast under this share of the image's fades out.
# A sign fades to 0 below this, so that rounding never flips a descriptor.
_UNDECIDED = np.float32(0.02)
_RING_VOTE = np.float32(np.sqrt(2))  # for the main axis, beside the centre's


class Field(NamedTuple):
    """A measure, as (9, n, positions), whose phase turns `order` times as the image."""

    order: int
    reach: int  # the highest harmonic around the ring that is kept
    real: FloatArray
    imag: Any = np.float32(0)


def sample_rings(cells: FloatArray, grid: Grid, pitch: int) -> FloatArray:
    """Pick (measures, 9, n, positions) from (measures, n, h, w) cells of a `pitch`."""
    places = _places(grid, cells.shape[2:], pitch)
    return cells.reshape(*cells.shape[:2], -1).take(places, axis=2).swapaxes(1, 2)


@lru_cache(maxsize=32)
def _places(grid: Grid, shape: tuple[int, ...], pitch: int) -> IntArray:
    rows, cols = ((axis.centres() // pitch).astype(np.intp) for axis in grid[:2])
    rows = rows[:, None] + _OFFSETS[:, 0, None, None]
    cols = cols + _OFFSETS[:, 1, None, None]
    return np.ravel_multi_index((rows, cols), shape, mode="clip").reshape(9, -1)


def in_standard_pose(
    contrast: Field, side: Field, axis: Field, *others: Field
) -> FloatArray:
    """Return (entries, n, positions): the harmonics of the fields, over the contrast.

    The patch is turned so that its main `axis` (of order 2) is level, and its bright
    `side` (of order 1) comes first. It is then mirrored so that its stronger half does.
    """
    fields = contrast, side, axis, *others
    strength = contrast.real + FAINT
    # As in RootSIFT, a cell counts by the square root of its share of the contrast.
    gain = 1 / np.sqrt(strength * strength.mean(axis=0))
    values = scratch((len(fields), *gain.shape), np.complex64)
    for field, out in zip(fields, values, strict=True):
        np.multiply(strength if field is contrast else field.real, gain, out=out.real)
        np.multiply(field.imag, gain, out=out.imag)
    centres = values[:, 0]
    rings = scipy.fft.ifft(values[:, 1:], axis=1, norm="ortho", overwrite_x=True)

    angle = np.angle(centres[2] + _RING_VOTE * rings[2, 0]) / 2
    back = np.cos(angle) - 1j * np.sin(angle)
    half_turn = _sign((centres[1] * back).real)
    mirror = _sign((rings[0, 1] * back).imag * half_turn)
    powers = [np.ones_like(back)]
    while len(powers) <= max(field.order + field.reach for field in fields):
        powers.append(powers[-1] * back)
    turns = {k: x * half_turn if k % 2 else x for k, x in enumerate(powers)}
    turns[-1] = turns[1].conj()

    entries = []
    for field, centre, ring in zip(fields, centres, rings, strict=True):
        # The negative harmonics of a real field repeat the positive ones.
        harmonics = range(-field.reach if field.order else 0, field.reach + 1)
        for k, term in [(0, centre), *((k, ring[k]) for k in harmonics)]:
            if field.order == k == 0:
                entries.append(term.real)
            else:
                turned = term * turns[field.order + k]
                entries += [turned.real, turned.imag * mirror]
    return np.array(entries)


def _sign(values: FloatArray) -> FloatArray:
    return values / np.sqrt(values * values + _UNDECIDED**2)
