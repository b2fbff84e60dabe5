"""A query's crop, which can be read at any pose as if it were a thumbnail.

Points of a crop count from its centre. A warp takes pixels of a thumbnail to them.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter

from sklilp._core import (
    ComplexArray,
    FloatArray,
    IntArray,
    is_flat,
    present_pixels,
    scratch,
)
from sklilp._input import BadImageError
from sklilp.detection import Grid, Pyramid, Warps, build_pyramid
from sklilp.search._codes import STEP
from sklilp.search._detail import (
    PITCH,
    RIM,
    Shrunken,
    gradient,
    normalized_detail,
    shrink,
    smooth_copies,
)

MIN_SIDE = 64
_FEWEST_PIXELS = MIN_SIDE**2 // 4  # that are not missing
_DENSITY = math.sqrt(2)  # of its levels, to a thumbnail's: room for interpolation
_TRIFLE = 1.05  # Scales this near to an end of the range get no level of their own.
_OUTLIER = 25  # times the median squared gradient, which texture seldom reaches
_FAINT = 0.25  # of that median, at which a pixel counts as half textured
# In pixels of the coarsest level: the part of a window that decides its code, and the
# area that loses some of its promise with each visit.
_PLACE_SIGMA, _STALE_SIGMA = 5, 4
_STALENESS = 0.3

# A batch is a rank-1 lattice in (angle, size, row, col). Its generator was the best of
# a random search for the least distance from any pose to its nearest point.
_LATTICE = (np.outer([1, 63, 117, 35], np.arange(256)) + 0.5) / 256
_SCALES_PER_BATCH = 2  # the ratio of the largest to the smallest, roughly
# The powers of the root of x^5 = x + 1, so that each visit falls between the others.
_LATTICE_SHIFT = 1.1673039783 ** -np.arange(1.0, 5)[:, None]


def check_crop(picture: FloatArray) -> None:
    """Refuse an (h, w) crop that could never be found."""
    height, width = picture.shape
    if min(height, width) < MIN_SIDE:
        raise BadImageError(
            f"is {height}x{width} pixels, too small to search for: each side of a crop "
            f"needs at least {MIN_SIDE}. Cut a larger one."
        )
    present = present_pixels(picture)
    if present is not None and present.sum() < _FEWEST_PIXELS:
        raise BadImageError(
            f"has only {present.sum()} pixels that are not missing, too few to search "
            f"for: a crop needs at least {_FEWEST_PIXELS}. Cut a larger one."
        )
    if is_flat(np.nanmin(picture), np.nanmax(picture)):
        raise BadImageError(
            "is flat, so it has nothing to search for. Cut a crop with some detail."
        )


class Crop:
    """A crop's normalised detail, at sizes half an octave apart."""

    def __init__(
        self,
        shape: tuple[int, ...],
        copies: dict[int, Shrunken],
        scale_range: tuple[float, float],
    ) -> None:
        self.shape, self.scale_range, self._copies = shape, scale_range, copies
        self._corner = -complex(shape[1] - 1, shape[0] - 1) / 2
        self._levels = {n: self._build_level(n) for n in copies}

    @classmethod
    def of(cls, picture: FloatArray, scale_range: tuple[float, float]) -> Self:
        """Prepare an (h, w) picture, which is overwritten."""
        smallest, largest = scale_range
        ends = PITCH / np.array([largest / _TRIFLE, smallest * _TRIFLE])
        first, last = sorted(_level_for(ends).tolist())
        pyramid, copies = smooth_copies(picture, _pitch_of(last)), {}
        for level in range(first, last + 1):
            pitch = _pitch_of(level)
            height, width = (round((side - 1) / pitch) + 1 for side in picture.shape)
            copies[level] = shrink(pyramid, Grid(0j, pitch, (height, width)))
        return cls(picture.shape, _without_ramp(copies), scale_range)

    def without_strong_edges(self) -> "Crop | None":
        """Return the crop with its outstanding edges unknown, or None if it has none.

        They are the outline of whatever covers faint ground, if anything does.
        """
        copies, has_any = {}, False
        for level, copy in self._copies.items():
            power = np.square(gradient(copy)).sum(axis=0)
            usual = np.median(power[power > 0]) if power.any() else 0
            strong = binary_dilation(power > _OUTLIER * usual, np.ones((3, 3)))
            copies[level] = Shrunken(copy.pixels, copy.known & ~strong)
            has_any |= strong.any()
        return Crop(self.shape, copies, self.scale_range) if has_any else None

    def sample(self, warps: Warps, grid: Grid, n_planes: int = 2) -> FloatArray:
        """Return (n, n_planes, h, w) windows: the detail, and the known share."""
        windows = scratch((len(warps), n_planes, *grid.shape), np.float32)
        levels = _level_for(warps.size * grid.pitch)
        levels = levels.clip(min(self._levels), max(self._levels))
        for level, pyramid in self._levels.items():
            if len(which := np.flatnonzero(levels == level)):
                planes = pyramid._replace(pixels=pyramid.pixels[:n_planes])
                windows[which] = planes.sample(warps[which], grid)
        return windows

    def poses(self) -> Iterator[list[Warps]]:
        """Yield batches of windows for one place after another, without end.

        A batch fills the poses of some scales evenly. The index has a window every
        `STEP` pixels and codes can be turned by right angles, so one cell of its grid
        and a quarter of a turn are enough.
        """
        smallest, largest = self.scale_range
        n_batches = max(1, round(math.log(largest / smallest, _SCALES_PER_BATCH)))
        for visit, place in enumerate(self._places()):
            angle, size, row, col = (_LATTICE + visit * _LATTICE_SHIFT) % 1
            sizes = (np.arange(n_batches)[:, None] + size) / n_batches
            scales = smallest * (largest / smallest) ** sizes
            turns = PITCH / scales * np.exp(0.5j * np.pi * angle)
            yield [_windows_near(place, turn, col + 1j * row) for turn in turns]

    def shifted_poses(self, turn: complex, n_places: int) -> Warps:
        """Return windows of one angle and size, at each shift within a cell."""
        shifts = Grid(0j, 1 / STEP, (STEP, STEP)).points()
        places = islice(self._places(), n_places)
        return Warps.concatenate(_windows_near(x, turn, shifts) for x in places)

    def _places(self) -> Iterator[complex]:
        """Yield the place with most texture, then others as it grows stale."""
        points, promise = self._texture[0], self._texture[1].copy()
        reach = _STALE_SIGMA * _pitch_of(max(self._copies))
        while True:
            place = points[promise.argmax()]
            yield place
            distances = np.abs(points - place) / reach
            promise *= 1 - _STALENESS * np.exp(-0.5 * np.minimum(distances, 8) ** 2)

    @cached_property
    def _texture(self) -> tuple[ComplexArray, FloatArray]:
        """Return points of the crop, and how much of a window there has texture."""
        level = max(self._copies)
        power = np.square(gradient(self._copies[level])).sum(axis=0, dtype=float)
        # It saturates, or one strong edge would draw all windows to itself.
        texture = power / (power + _FAINT * np.median(power) + 1e-300)
        shares = gaussian_filter(texture, _PLACE_SIGMA, mode="constant")
        grid = Grid(self._corner, _pitch_of(level), power.shape)
        return grid.points(), shares.ravel()

    def _build_level(self, level: int) -> Pyramid:
        planes = normalized_detail(self._copies[level], _DENSITY)
        pitch = _pitch_of(level)
        corner = self._corner - RIM * pitch * (1 + 1j)
        return build_pyramid(planes, corner, pitch, coarsest=pitch)


def _without_ramp(copies: dict[int, Shrunken]) -> dict[int, Shrunken]:
    """Subtract the median gradient: uneven light would make an edge of the border."""
    coarsest = copies[max(copies)]
    steps = gradient(coarsest)[:, :-1, :-1][:, coarsest.known[:-1, :-1]]
    if not steps.size:
        return copies
    down, right = (float(np.median(x)) / _pitch_of(max(copies)) for x in steps)
    flattened = {}
    for level, (pixels, known) in copies.items():
        rows, cols = (np.arange(side, dtype=np.float32) for side in known.shape)
        ramp = _pitch_of(level) * (down * rows[:, None] + right * cols)
        flattened[level] = Shrunken(pixels - ramp, known)
    return flattened


def _level_for(pitches: FloatArray) -> IntArray:
    """Return the level for windows whose pixels lie some pitches apart in the crop."""
    return np.rint(2 * np.log2(pitches / _DENSITY)).astype(int)


def _pitch_of(level: int) -> float:
    return 2 ** (level / 2)


def _windows_near(place: complex, turn: Any, within_cell: ComplexArray) -> Warps:
    """Return the windows nearest to a place that lie at given shares of a cell."""
    cells = np.round(place / (STEP * turn) - within_cell)
    return Warps.rigid((cells + within_cell) * STEP * turn, turn)
