"""The kinds of local descriptor, which hold when an image is turned or mirrored.

layout
    How the gradients are arranged, as in SIFT: a corner, a crossing, parallel lines.
grain
    The same among neighbouring pixels.
interlevel
    How the edges and the bright and dark ridges of the ILP are arranged.
shape
    What a patch is made of: spots, lines or edges, bright or dark, faint or strong.
palette
    The value and the contrast of each colour plane or band.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, blur, scratch
from sklilp._pooling import Axis, Grid
from sklilp.texture.encoder._measures import (
    Curvatures,
    Gradients,
    Interlevel,
    measure_curvatures,
    measure_gradients,
    measure_interlevel,
)
from sklilp.texture.encoder._rings import FAINT, Field, in_standard_pose, sample_rings


class Octave(NamedTuple):
    """The descriptors of one size."""

    size: int  # pixels across each
    spacing: int  # pixels from one to the next
    weight: float  # their share in the image's distribution


# All four are told in the same words, so a zoom changes little. The coarser ones count
# less, since an image holds few independent samples of them.
_OCTAVES = (
    Octave(20, 8, 0.32),
    Octave(40, 8, 0.32),
    Octave(80, 16, 0.24),
    Octave(160, 32, 0.12),
)
_PITCHES = 2, 4, 8, 16  # pixels from one of their cells to the next
_GRAIN, _PALETTE = Octave(10, 8, 1.0), Octave(8, 4, 1.0)
_BINOMIAL = 2  # the centre of the weights [1, 2, 1]
_CELL_BLURS = 3  # A cell is then about as wide as the gap to the next one in its ring.
_LOG_CONTRAST_GAIN = np.float32(0.15)  # for the spread of a shape's other entries


class Descriptors(NamedTuple):
    """Those of one kind. The positions run through each octave's grid in turn."""

    values: FloatArray  # (entries, n, positions)
    octaves: Sequence[Octave]
    grids: Sequence[Grid]


def describe_structure(images: FloatArray) -> dict[str, Descriptors]:
    """Describe single-precision (n, h, w) images of about unit variance."""
    grids = [_grid(images.shape[1:], octave) for octave in _OCTAVES]
    fine = _grid(images.shape[1:], _GRAIN)
    pixels = _smooth(measure_gradients(images), times=2)
    grain = Gradients(*sample_rings(pixels, fine, pitch=1))
    gradients, curvatures = _gradient_rings(images, grids)
    levels = zip(measure_interlevel(images, len(grids)), grids, _PITCHES, strict=True)
    interlevel = Interlevel(*_join([_sample_cells(*level) for level in levels]))
    return {
        "grain": Descriptors(_layouts(grain), [_GRAIN], [fine]),
        "layout": Descriptors(_layouts(gradients), _OCTAVES, grids),
        "interlevel": Descriptors(_interlevel_layouts(interlevel), _OCTAVES, grids),
        "shape": Descriptors(_shapes(gradients, curvatures), _OCTAVES, grids),
    }


def describe_palette(planes: FloatArray) -> Descriptors:
    """Return each plane's local mean and contrast, of single (planes, n, h, w)."""
    grid = _grid(planes.shape[2:], _PALETTE)
    planes = _halve(planes)
    means = _smooth(planes)
    contrasts = _smooth(np.abs(planes - means), 2)
    # The odd samples lie in the middle of the grid's squares.
    middles = np.s_[..., 1 : 2 * grid.rows.size : 2, 1 : 2 * grid.cols.size : 2]
    values = np.concatenate([means[middles], np.sqrt(contrasts[middles])])
    return Descriptors(values.reshape(*values.shape[:2], -1), [_PALETTE], [grid])


def _gradient_rings(
    images: FloatArray, grids: Sequence[Grid]
) -> tuple[Gradients, Curvatures]:
    """Sample each octave of a Gaussian pyramid. Each measure is (9, n, positions)."""
    gradients, curvatures = [], []
    for grid, pitch in zip(grids, _PITCHES, strict=True):
        blurred = _smooth(images)
        cells = _halve(measure_gradients(blurred))
        gradients.append(_sample_cells(cells, grid, pitch))
        cells = _halve(measure_curvatures(images, blurred))
        curvatures.append(_sample_cells(cells, grid, pitch))
        images = np.ascontiguousarray(blurred[:, ::2, ::2])
    return Gradients(*_join(gradients)), Curvatures(*_join(curvatures))


def _layouts(rings: Gradients) -> FloatArray:
    return in_standard_pose(
        Field(order=0, reach=3, real=rings.size),
        Field(order=1, reach=2, real=rings.cos1, imag=rings.sin1),
        Field(order=2, reach=3, real=rings.cos2, imag=rings.sin2),
        Field(order=4, reach=1, real=rings.cos4, imag=rings.sin4),
    )


def _interlevel_layouts(rings: Interlevel) -> FloatArray:
    return in_standard_pose(
        Field(order=0, reach=3, real=rings.size),
        Field(order=1, reach=1, real=rings.edge_cos1, imag=rings.edge_sin1),
        Field(order=2, reach=3, real=rings.cos2, imag=rings.sin2),
        Field(order=4, reach=1, real=rings.cos4, imag=rings.sin4),
        Field(order=0, reach=1, real=rings.ridge),
        Field(order=2, reach=0, real=rings.ridge_cos2, imag=rings.ridge_sin2),
        Field(order=0, reach=0, real=rings.edginess),
        Field(order=0, reach=0, real=rings.fineness),
    )


def _shapes(gradients: Gradients, curvatures: Curvatures) -> FloatArray:
    """Return the nine cells' means as shares of their contrast, and that contrast."""
    slope = Gradients(*(measure.mean(axis=0) for measure in gradients))
    bend = Curvatures(*(measure.mean(axis=0) for measure in curvatures))
    contrast = slope.size + bend.spot / 4 + FAINT
    sizes = [
        *bend._replace(spot=bend.spot / 2, saddle=bend.saddle / 2),
        np.sqrt(slope.cos1**2 + slope.sin1**2),
        np.sqrt(slope.cos2**2 + slope.sin2**2),
        np.sqrt(slope.cos4**2 + slope.sin4**2),
        gradients.size.std(axis=0),
    ]
    strength = _LOG_CONTRAST_GAIN * np.log(contrast)
    return np.concatenate([np.array(sizes) / contrast, strength[None]])


@lru_cache(maxsize=128)
def _grid(shape: tuple[int, ...], octave: Octave) -> Grid:
    counts = (max(side // octave.spacing, 1) for side in shape)
    first = (octave.spacing + 1) / 2
    rows, cols = (Axis(count, count, octave.spacing, first) for count in counts)
    return Grid(rows, cols, reach=octave.size / 4)


def _sample_cells(measures: FloatArray, grid: Grid, pitch: int) -> FloatArray:
    return sample_rings(_smooth(measures, _CELL_BLURS), grid, pitch)


def _join(octaves: list[FloatArray]) -> FloatArray:
    return np.concatenate(octaves, axis=-1)


def _smooth(planes: FloatArray, times: int = 1) -> FloatArray:
    for _ in range(times):
        planes = blur(planes, _BINOMIAL, out=scratch(planes.shape, planes.dtype))
    return planes


def _halve(planes: FloatArray) -> FloatArray:
    """Blur (..., h, w) planes, and keep their even rows and columns."""
    rows, cols = (np.arange(0, side, 2) for side in planes.shape[-2:])
    out = scratch((*planes.shape[:-2], len(rows), len(cols)), planes.dtype)
    return blur(planes, _BINOMIAL, rows=rows, cols=cols, out=out)
