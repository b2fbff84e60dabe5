"""The coarse search: every place, angle and size, on a field of edge orientations.

As in LINE-2D (Hinterstoisser et al., 2012), each cell of the scene holds a byte per
orientation, so that a template is a list of offsets and its response a sum of bytes.
"""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, Tile, kernel
from sklilp.detection.pose._sampling import (
    Grid,
    Pyramid,
    box_mean,
    gradients,
    rigid_warps,
    sample,
)
from sklilp.detection.pose._views import Frame, spread_out

_N_POINTS = 48
_N_BINS = 12
_GROUP = 8  # votes whose sum fits in a byte
_FULL_VOTE = 255 // _GROUP
_BLANK_VOTE = 7  # of a cell without edges; an edge across the template's gives 0
_SCALE_STEP = 1.16
_ANGLE_STEP = 1.1  # cells by which a typical point moves between two angles
_RIVAL_ANGLE = 0.87  # the share of a peak's votes that another angle needs
_SMALLEST_SIZE = 6  # pixels
_BARS = 0.3, 0.62  # a peak's response must pass the first, and in clutter the second


class Template(NamedTuple):
    """One model at one size and all angles."""

    model: int
    level: int  # a cell is 2 * 2 ** (level / 2) pixels of the scene
    extent: list[float]  # the short and long side of the object, in those pixels
    turns: ComplexArray  # per angle, the second coefficient of its warp
    taps: IntArray  # (3, n_angles, n_points): orientation bin, row and column
    radius: int  # in cells


class Proposals(NamedTuple):
    """Peaks of the coarse search. Every field has one entry for each."""

    models: IntArray
    shifts: ComplexArray
    turns: ComplexArray
    responses: FloatArray  # 0 on a blank ground, and at most 1


def build_templates(
    model: int, frame: Frame, scale_range: tuple[float, float]
) -> list[Template]:
    """Return templates whose sizes cover `scale_range`."""
    drawn_size = float(np.clip(0.7 * frame.size, 16, 28))
    points, orientations = _pick_points(frame, drawn_size)
    low, high = scale_range
    n_sizes = max(1, math.ceil(math.log(high / low) / math.log(_SCALE_STEP)))
    sizes = frame.size * np.geomspace(low, high, 2 * n_sizes + 1)[1::2]
    templates = []
    for size in sizes[sizes >= _SMALLEST_SIZE]:
        level = round(2 * math.log2(size / drawn_size))
        cells = points * size / (2 * 2 ** (level / 2))
        spread = np.sqrt(np.mean(np.abs(cells) ** 2))
        n_angles = 4 * max(6, math.ceil(np.pi / 2 * spread / _ANGLE_STEP))
        turns = np.exp(2j * np.pi * np.arange(n_angles) / n_angles)
        moved = turns[:, None] * cells
        bins = np.angle(turns[:, None] ** 2 * orientations) * _N_BINS / (2 * np.pi)
        taps = np.round([bins, moved.imag, moved.real]).astype(np.int64)
        taps[0] %= _N_BINS
        box = (frame.high - frame.low) * size
        extent, radius = sorted([box.real, box.imag]), int(np.abs(taps[1:]).max())
        templates.append(Template(model, level, extent, size * turns, taps, radius))
    return templates


def _pick_points(frame: Frame, size: float) -> tuple[ComplexArray, ComplexArray]:
    """Return points where the model is clearly oriented, and its field there."""
    corner, pitch, shape = frame.grid(size, 8)
    parts = []
    for phase in (0, 1, 1j, 1 + 1j):  # a cell's four pixels, to place points finely
        grey = frame.draw(Grid(corner + pitch * phase, pitch, shape))[0]
        real, imag = _orientation_field(grey, 0.02)
        cells = Grid(corner + pitch * (phase + 1 + 1j), 2 * pitch, real.shape)
        mask = frame.draw(cells)[1]
        parts.append((cells.points(), (real + 1j * imag).ravel(), mask.ravel()))
    points, field, mask = map(np.concatenate, zip(*parts, strict=True))
    merit = (np.abs(field) + 1e-6) * (mask > (0.1 if frame.has_outline else 0.9))
    good = np.flatnonzero(merit >= 0.35 * merit.max())
    good = good[spread_out(points[good], merit[good] ** 3, _N_POINTS)]
    good = np.resize(good, math.ceil(len(good) / _GROUP) * _GROUP)
    return points[good], field[good]


def _orientation_field(picture: FloatArray, floor: float) -> FloatArray:
    """Return the squared gradient over its local power, as (2, h // 2, w // 2).

    Squaring makes it blind to which side of an edge is bright. It is near 0 both
    where nothing happens and where edges run every way.
    """
    gx, gy = gradients(picture[None])[0]
    xx, yy = gx * gx, gy * gy
    tensor = box_mean(np.stack([xx - yy, 2 * gx * gy, xx + yy]), 2)
    around = box_mean(box_mean(tensor[2:], 1), 1)[0]
    return tensor[:2] / (tensor[2] + 0.5 * around + np.float32(floor**2))


def propose(
    pyramid: Pyramid,
    tile: Tile,
    floor: float,
    templates: list[Template],
) -> Proposals:
    """Find the peaks, in a tile, of templates of one level.

    Cells lie on one lattice for the whole scene, so each belongs to one tile.
    Gradients under `floor` count as blank.
    """
    pitch = 2 ** (templates[0].level / 2)
    sides = tile.rows.start, tile.cols.start, tile.rows.stop, tile.cols.stop
    top, left, bottom, right = (math.ceil(side / (2 * pitch)) for side in sides)
    halo = max(template.radius for template in templates) + 4
    rows, cols = (
        2 * pitch * np.arange(start - halo, stop + halo)
        for start, stop in ((top, bottom), (left, right))
    )
    grid = Grid(-1 - 1j, 1.0, (2 * len(rows), 2 * len(cols)))
    picture = sample(pyramid, rigid_warps(complex(cols[0], rows[0]), pitch), grid)[0]
    field = _orientation_field(picture, floor)
    height, width = pyramid.layout[0, 1:]
    field[:, (rows < -pitch) | (rows > height + pitch)] = 0
    field[:, :, (cols < -pitch) | (cols > width + pitch)] = 0
    votes = _vote(field.reshape(2, -1)).ravel()

    found = []
    for template in templates:
        bins, down, right_ = template.taps
        offsets = (bins * len(rows) + down) * len(cols) + right_
        blank, full = offsets.shape[1] * _BLANK_VOTE, offsets.shape[1] * _FULL_VOTE
        best = np.zeros((len(rows), len(cols)), np.uint8)
        _best_over_angles(votes, offsets, (halo - 1) * (len(cols) + 1), best.ravel())
        lowest, highest = (int(blank + bar * (full - blank)) // _GROUP for bar in _BARS)
        least = min(max(_upper_tail(best, halo), lowest), highest)
        i, j, angles, totals = _find_peaks(votes, offsets, best, halo, least).T
        models = np.full(len(i), template.model)
        responses = (totals - blank) / (full - blank)
        found.append(
            (models, cols[j] + 1j * rows[i], template.turns[angles], responses)
        )
    return Proposals(*map(np.concatenate, zip(*found, strict=True)))


@kernel
def _vote(field: FloatArray) -> IntArray:
    """Return how well each cell agrees with each orientation, as bytes."""
    votes = np.empty((_N_BINS, field.shape[1]), np.uint8)
    gain = 1.5 * (_FULL_VOTE - _BLANK_VOTE)  # a clean edge's field is about 2 / 3
    for b in range(_N_BINS):
        angle = 2 * math.pi * b / _N_BINS
        c, s = np.float32(gain * math.cos(angle)), np.float32(gain * math.sin(angle))
        for i in range(field.shape[1]):
            vote = c * field[0, i] + s * field[1, i] + np.float32(_BLANK_VOTE + 0.5)
            votes[b, i] = np.int32(
                min(max(vote, np.float32(0)), np.float32(_FULL_VOTE))
            )
    return votes


@kernel
def _best_over_angles(
    votes: IntArray, offsets: IntArray, skip: int, best: IntArray
) -> None:
    """Fill `best`, but for `skip` cells at each end, with the best angle's votes.

    Each group adds its mean, so that the total too is a byte.
    """
    total = np.empty(4096, np.uint8)  # a run of cells that stays in the cache
    total[:] = 0  # np.zeros is slow to compile
    for first in range(skip, len(best) - skip, len(total)):
        n = min(len(total), len(best) - skip - first)
        out = best[first:]
        for taps in offsets:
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


@kernel
def _upper_tail(best: IntArray, halo: int) -> int:
    """Return the value that 2% of the tile's cells reach, or 100 cells if more."""
    rows, cols = best.shape
    counts = np.empty(256, np.int64)
    counts[:] = 0
    for i in range(halo, rows - halo):
        for j in range(halo, cols - halo):
            counts[best[i, j]] += 1
    value, missing = 256, max(100, (rows - 2 * halo) * (cols - 2 * halo) // 50)
    while value > 0 and missing > 0:
        value -= 1
        missing -= counts[value]
    return value


@kernel
def _find_peaks(
    votes: IntArray, offsets: IntArray, best: IntArray, halo: int, least: int
) -> IntArray:
    """Return (row, col, angle, votes) for up to three good angles at each peak."""
    rows, cols = best.shape
    n_angles, n_points = offsets.shape
    peaks = np.empty((rows * cols, 4), np.int64)
    totals = np.empty(n_angles, np.int64)
    n = 0
    for i in range(halo, rows - halo):
        above, here, below = best[i - 1], best[i], best[i + 1]
        for j in range(halo, cols - halo):
            top = here[j]
            if top < least:
                continue
            earlier = max(above[j - 1], above[j], above[j + 1], here[j - 1])
            later = max(below[j - 1], below[j], below[j + 1], here[j + 1])
            if top <= earlier or top < later:
                continue
            for a in range(n_angles):
                total = 0
                for p in range(n_points):
                    total += votes[np.uint64(i * cols + j + offsets[a, p])]
                totals[a] = total
            for _ in range(3):  # nearly symmetric objects fit at several angles
                angle = 0
                for a in range(n_angles):
                    angle = a if totals[a] > totals[angle] else angle
                if totals[angle] < _RIVAL_ANGLE * _GROUP * top:
                    break
                peaks[n, 0], peaks[n, 1] = i, j
                peaks[n, 2], peaks[n, 3] = angle, totals[angle]
                n += 1
                for a in range(angle - 2, angle + 3):
                    totals[a % n_angles] = 0
    return peaks[:n]
