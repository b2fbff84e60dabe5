"""Stage 2, propose: every place, angle and size, on a field of edge orientations.

As in LINE-2D (Hinterstoisser et al., 2012), each cell of the scene holds a byte per
orientation, so that a template is a list of offsets and its response a sum of bytes.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sklilp._core import (
    ROUNDING,
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    Tile,
    inlined,
    kernel,
    scratch,
)
from sklilp.detection.pose._edges import TINY, box_mean, gradients, spread_out
from sklilp.detection.pose._limits import Limits
from sklilp.detection.pose._model import Frame
from sklilp.detection.pose._pyramid import Grid, Pyramid
from sklilp.detection.pose._warp import Warps

_N_POINTS = 48
_ZOOM, _DRAWN_SIZES = 0.7, (16, 28)  # of a template's picture; a cell is 2x2 pixels
_MODEL_FLOOR = 0.02  # Gradients under this share of a model's range are its noise.
_CLEAREST_SHARE = 0.35  # of the model's clearest orientation, which a point needs
_SCALE_STEP = 1.16
_ANGLE_STEP = 1.1  # cells by which a typical point moves between two angles
_FEWEST_ANGLES = 24  # in a full turn
_SMALLEST_SIZE = 6  # pixels

_N_BINS = 12
_GROUP = 8  # votes whose sum fits in a byte
_RUN = 4096  # cells whose votes are summed at once, to stay in the cache
_VECTORS = 128  # bytes that the compiled loop sums in one pass
_FULL_VOTE = 255 // _GROUP
_BLANK_VOTE = 7  # of a cell without edges; an edge across the template's gives 0
_COVERED_VOTE = 15  # as of a cell in clutter
_CLEAN_EDGE = 2 / 3  # the field's length on one
_SURROUND_SHARE = 0.5  # of the power around a cell, which its own must outdo

# A peak must pass the first response. Up to the second, it must also be among the
# tile's best cells.
_RESPONSES = 0.3, 0.62
_RIVAL_SHARE = 0.87  # of a peak's votes, which another angle needs

Cover: TypeAlias = Callable[[ComplexArray], BoolArray]


class Quota(NamedTuple):
    """How many of a tile's cells count as its best, for one view at one size."""

    share: float
    least: int  # in a small tile
    n_angles: int  # at each peak: nearly symmetric objects fit at several


class Template(NamedTuple):
    """One model at one size, in all its views and at all its angles."""

    model: int
    pitch: float  # the scene's pixels in half a cell, a power of the root of 2
    extent: list[float]  # the short and long side of the object, in the scene's pixels
    turns: ComplexArray  # per angle, as in its warp
    taps: IntArray  # (n_views, n_angles, 3, n_points): orientation bin, row and column
    radius: int  # in cells
    quota: Quota = Quota(0.02, 100, 3)


class Proposals(NamedTuple):
    """Peaks of the coarse search. Every field has one entry for each."""

    models: IntArray
    views: IntArray  # A picture has only view 0.
    shifts: ComplexArray
    turns: ComplexArray
    responses: FloatArray  # 0 on a blank ground, and at most 1

    def take(self, which: Any) -> "Proposals":
        return Proposals(*(field[which] for field in self))

    @classmethod
    def concatenate(cls, parts: Iterable["Proposals"]) -> "Proposals":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def build_templates(model: int, frame: Frame, limits: Limits) -> list[Template]:
    """Return templates whose sizes and angles cover the `limits`."""
    drawn_size = float(np.clip(_ZOOM * frame.size, *_DRAWN_SIZES))
    points, orientations = _pick_points(frame, drawn_size)
    low, high = limits.scale_range
    n_sizes = max(1, math.ceil(math.log(high / low) / math.log(_SCALE_STEP)))
    sizes = frame.size * np.geomspace(low, high, 2 * n_sizes + 1)[1::2]
    templates = []
    for size in sizes[sizes >= _SMALLEST_SIZE]:
        pitch = 2 ** (round(2 * math.log2(size / drawn_size)) / 2)
        cells = points * size / (2 * pitch)
        turns, taps = build_taps(cells[None], orientations[None], limits)
        box = (frame.high - frame.low) * size
        extent, radius = sorted([box.real, box.imag]), int(np.abs(taps[:, :, 1:]).max())
        templates.append(Template(model, pitch, extent, size * turns, taps, radius))
    return templates


def build_taps(
    cells: ComplexArray, orientations: ComplexArray, limits: Limits
) -> tuple[ComplexArray, IntArray]:
    """Return a template's unit turns and its taps, for (n_views, n_points) points.

    An orientation is the square of a normal.
    """
    turns = _turns(np.sqrt(np.mean(np.abs(cells) ** 2)), *limits.angle_range)
    moved = turns[:, None] * cells[:, None]
    doubled = np.angle(orientations)[:, None] + 2 * np.angle(turns)[:, None]
    bins = np.round(doubled * _N_BINS / (2 * np.pi)).astype(np.int16) % _N_BINS
    taps = np.stack([bins, moved.imag.round(), moved.real.round()], axis=2)
    return turns, taps.astype(np.int16)


def _turns(radius: float, first: float, last: float) -> ComplexArray:
    """Return unit turns that cover some degrees, for points at a `radius` in cells."""
    per_quarter = math.ceil(np.pi / 2 * radius / _ANGLE_STEP)
    step = 360 / max(_FEWEST_ANGLES, 4 * per_quarter)
    if last - first >= 360:
        angles = step * np.arange(round(360 / step))
    else:
        count = max(1, math.ceil((last - first) / step))
        angles = np.linspace(first, last, 2 * count + 1)[1::2]
    return np.exp(-1j * np.radians(angles))


def _pick_points(frame: Frame, size: float) -> tuple[ComplexArray, ComplexArray]:
    """Return points where the model is clearly oriented, and its field there."""
    corner, pitch, shape = frame.grid(size, 8)
    parts = []
    for phase in (0, 1, 1j, 1 + 1j):  # a cell's four pixels, to place points finely
        planes = frame.draw(Grid(corner + pitch * phase, pitch, shape)).planes
        real, imag = _orientation_field(planes, _MODEL_FLOOR)
        cells = Grid(corner + pitch * (phase + 1 + 1j), 2 * pitch, real.shape)
        mask = frame.draw(cells).mask
        parts.append((cells.points(), (real + 1j * imag).ravel(), mask.ravel()))
    points, field, mask = map(np.concatenate, zip(*parts, strict=True))
    # An outline is an edge to be found, but a crop's border is none.
    merit = (np.abs(field) + 1e-6) * (mask > (0.1 if frame.has_outline else 0.9))
    good = np.flatnonzero(merit >= _CLEAREST_SHARE * merit.max())
    good = good[spread_out(points[good], merit[good] ** 3, _N_POINTS)]
    good = np.resize(good, math.ceil(len(good) / _GROUP) * _GROUP)
    return points[good], field[good]


def _orientation_field(planes: FloatArray, floor: FloatArray | float) -> FloatArray:
    """Return the squared gradient over its local power, as (2, h // 2, w // 2).

    Squaring makes it blind to which side of an edge is bright. It is near 0 both
    where edges run every way and where gradients stay under `floor`.
    """
    _, height, width = planes.shape
    tensor = scratch((3, height // 2, width // 2), np.float32)
    _pool_tensor(gradients(planes[None])[0], tensor)
    around = box_mean(box_mean(tensor[2:]))[0]
    tensor[:2] /= tensor[2] + _SURROUND_SHARE * around + (floor**2 + TINY)
    return tensor[:2]


@kernel
def _pool_tensor(gradient: FloatArray, tensor: FloatArray) -> None:
    """Average xx - yy, 2xy and xx + yy over 3x3 pixels, at every odd row and column."""
    _, height, width = gradient.shape
    sums = np.empty((3, width + 1), np.float32)
    for i in range(height // 2):
        sums[:] = 0
        for row in range(2 * i, min(2 * i + 3, height)):
            for j in range(width):
                x, y = gradient[0, row, j], gradient[1, row, j]
                sums[0, j] += x * x - y * y
                sums[1, j] += x * y + x * y
                sums[2, j] += x * x + y * y
        for part in range(3):
            for j in range(width // 2):
                total = (
                    sums[part, 2 * j] + sums[part, 2 * j + 1] + sums[part, 2 * j + 2]
                )
                tensor[part, i, j] = total / np.float32(9)


def propose(
    pyramid: Pyramid,
    tile: Tile,
    templates: list[Template],
    noise: float = 0.0,
    covered: Cover | None = None,
) -> Proposals:
    """Find the peaks of the templates in a tile.

    Gradients under `noise` hardly count, and places that are `covered` count neither
    for a template nor against it.
    """
    found = []
    for pitch in sorted({template.pitch for template in templates}):
        alike = [template for template in templates if template.pitch == pitch]
        found += _propose_at(pyramid, tile, pitch, alike, noise, covered)
    return Proposals.concatenate(found)


def _propose_at(
    pyramid: Pyramid,
    tile: Tile,
    pitch: float,
    templates: list[Template],
    noise: float,
    covered: Cover | None,
) -> list[Proposals]:
    # Cells lie on one lattice for the whole scene, so each belongs to one tile.
    sides = tile.rows.start, tile.cols.start, tile.rows.stop, tile.cols.stop
    top, left, bottom, right = (math.ceil(side / (2 * pitch)) for side in sides)
    halo = max(template.radius for template in templates) + 4
    rows, cols = (
        2 * pitch * np.arange(start - halo, stop + halo)
        for start, stop in ((top, bottom), (left, right))
    )
    grid = Grid(-1 - 1j, 1.0, (2 * len(rows), 2 * len(cols)))
    planes = pyramid.sample(Warps.rigid(complex(cols[0], rows[0]), pitch), grid)[0]
    # By default no floor but rounding's: one taken from the scene's contrast would let
    # a glint blank out all the rest.
    field = _orientation_field(planes, noise or ROUNDING * planes[0, 1::2, 1::2])
    height, width = np.multiply(pyramid.grid.shape, pyramid.grid.pitch)
    field[:, (rows < -pitch) | (rows > height + pitch)] = 0
    field[:, :, (cols < -pitch) | (cols > width + pitch)] = 0
    n_spare = math.ceil(_VECTORS / field[0].size)
    votes = scratch((_N_BINS + n_spare, len(rows), len(cols)), np.uint8)
    _vote(field.reshape(2, -1), votes.reshape(len(votes), -1))
    if covered is not None:
        votes[:, covered(cols + 1j * rows[:, None])] = _COVERED_VOTE

    found = []
    n_cells = (bottom - top) * (right - left)
    for model, _, _, turns, taps, _, quota in templates:
        n_best = max(quota.least, int(quota.share * n_cells))
        peaks = _find_peaks(votes, taps, halo, n_best, quota.n_angles)
        views, angles, i, j, totals = peaks.T
        responses = (totals / taps.shape[-1] - _BLANK_VOTE) / (_FULL_VOTE - _BLANK_VOTE)
        models, shifts = np.full(len(i), model), cols[j] + 1j * rows[i]
        found.append(Proposals(models, views, shifts, turns[angles], responses))
    return found


@kernel
def _vote(field: FloatArray, votes: IntArray) -> None:
    """Fill in how well each cell agrees with each orientation, as bytes."""
    gain = (_FULL_VOTE - _BLANK_VOTE) / _CLEAN_EDGE
    for b in range(_N_BINS):
        angle = 2 * math.pi * b / _N_BINS
        c, s = np.float32(gain * math.cos(angle)), np.float32(gain * math.sin(angle))
        for i in range(field.shape[1]):
            vote = c * field[0, i] + s * field[1, i] + np.float32(_BLANK_VOTE + 0.5)
            votes[b, i] = np.int32(
                min(max(vote, np.float32(0)), np.float32(_FULL_VOTE))
            )


@kernel
def _find_peaks(
    votes: IntArray, taps: IntArray, halo: int, n_best: int, n_rivals: int
) -> IntArray:
    """Return (view, angle, row, col, votes) for a few good angles at each peak."""
    (_, rows, cols), (n_views, n_angles, _, n_points) = votes.shape, taps.shape
    flat = votes.reshape(votes.size)
    offsets = np.empty((n_points, n_angles), np.int32)
    best, run = np.empty(rows * cols + _RUN, np.uint8), np.empty(_RUN, np.uint8)
    counts, totals = np.empty(256, np.int32), np.empty(n_angles, np.int32)
    peaks, n = np.empty((_RUN, 5), np.int32), 0
    blank, span = n_points * _BLANK_VOTE, n_points * (_FULL_VOTE - _BLANK_VOTE)
    low = int(blank + _RESPONSES[0] * span) // _GROUP
    high = int(blank + _RESPONSES[1] * span) // _GROUP
    for view in range(n_views):
        for a in range(n_angles):
            for p in range(n_points):
                row = taps[view, a, 0, p] * rows + taps[view, a, 1, p]
                offsets[p, a] = row * cols + taps[view, a, 2, p]
        _best_over_angles(
            flat, offsets, (halo - 1) * (cols + 1), rows * cols, run, best
        )
        least = min(max(_upper_tail(best, rows, cols, halo, n_best, counts), low), high)
        for i in range(halo, rows - halo):
            for at in range(i * cols + halo, (i + 1) * cols - halo):
                top = best[np.uint64(at)]
                if top < least or not _is_peak(best, at, cols):
                    continue
                if n + n_rivals > len(peaks):
                    full, peaks = peaks, np.empty((2 * len(peaks), 5), np.int32)
                    for k in range(n):
                        for column in range(5):
                            peaks[k, column] = full[k, column]
                for a in range(n_angles):
                    totals[a] = 0
                for p in range(n_points):
                    for a in range(n_angles):
                        totals[a] += flat[np.uint64(at + offsets[p, a])]
                for _ in range(n_rivals):
                    angle = 0
                    for a in range(n_angles):
                        angle = a if totals[a] > totals[angle] else angle
                    if totals[angle] < _RIVAL_SHARE * _GROUP * top:
                        break
                    peaks[n, 0], peaks[n, 1], peaks[n, 2] = view, angle, i
                    peaks[n, 3], peaks[n, 4] = at - i * cols, totals[angle]
                    n += 1
                    for a in range(angle - 2, angle + 3):
                        totals[a % n_angles] = 0
    return peaks[:n]


@inlined
def _best_over_angles(
    votes: IntArray,
    offsets: IntArray,
    skip: int,
    n_cells: int,
    total: IntArray,
    best: IntArray,
) -> None:
    """Fill `best`, but for `skip` cells at each end, with the best angle's votes.

    Each group adds its mean, so that the total too is a byte.
    """
    for first in range(skip, n_cells - skip, _RUN):
        # Whole vectors only: their excess reads the spare votes, and is never used.
        n = min(_RUN, (n_cells - skip - first + _VECTORS - 1) // _VECTORS * _VECTORS)
        out = best[first:]
        for i in range(n):
            out[i] = total[i] = 0
        for angle in range(offsets.shape[1]):
            taps = offsets[:, angle]
            for p in range(0, len(taps), _GROUP):
                a, b = votes[first + taps[p] :], votes[first + taps[p + 1] :]
                c, d = votes[first + taps[p + 2] :], votes[first + taps[p + 3] :]
                e, f = votes[first + taps[p + 4] :], votes[first + taps[p + 5] :]
                g, h = votes[first + taps[p + 6] :], votes[first + taps[p + 7] :]
                for i in range(n):
                    group = a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i]
                    total[i] += np.uint8(group) // np.uint8(_GROUP)
            for i in range(n):
                out[i] = max(out[i], total[i])
                total[i] = 0


@inlined
def _upper_tail(
    best: IntArray, rows: int, cols: int, halo: int, n_best: int, counts: IntArray
) -> int:
    """Return the value that the tile's `n_best` cells reach."""
    for value in range(256):
        counts[value] = 0
    for i in range(halo, rows - halo):
        for at in range(i * cols + halo, (i + 1) * cols - halo):
            counts[best[np.uint64(at)]] += 1
    value = 256
    while value > 0 and n_best > 0:
        value -= 1
        n_best -= counts[value]
    return value


@inlined
def _is_peak(best: IntArray, at: int, cols: int) -> bool:
    """Tell whether a cell is the first highest of the nine around it."""
    for apart in (1, cols - 1, cols, cols + 1):
        if best[at] <= best[at - apart] or best[at] < best[at + apart]:
            return False
    return True
