"""The geometry of straight axes, as rows of ``row0, col0, row1, col1``."""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import (
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    Table,
    inlined,
    kernel,
)

# What is known of a cluster before it is given the form that users see.
AXIS_DTYPE = np.dtype(
    [
        ("ends", np.float64, 4),  # in pixels, and pointing from 0 up to 180 degrees
        ("level", np.int64),
        ("amplitude", np.complex128),
        ("evidence", np.float64),
        ("is_isolated", np.bool_),  # far above the texture of its surroundings
        ("is_noisy", np.bool_),  # on ground where all subbands are about alike
        ("responses", np.float64, 3),  # in its phase: a level down, at its own, and up
        ("width", np.float64),
        ("contrast", np.float64),
    ]
)

_PARALLEL = math.cos(math.radians(28))
# An axis is of the same feature as a parallel one within this many of its own
# coefficients, or within so many of a coarser one's: a ridge takes in its two flanks.
_REACH, _REACH_OF_COARSE_EDGE, _REACH_OF_COARSE_RIDGE = 0.6, 0.33, 0.7
# An axis with under these shares of another's contrast, or of its evidence, is that
# one's ringing, at any angle, within so many coefficients of it.
_REMNANT_CONTRAST, _REMNANT_EVIDENCE, _REMNANT_REACH = 0.28, 0.16, 1.65
# Above level 1 it may have more evidence: a finer level would find a true neighbour.
_REMNANT_OF_BLURRED = 0.5
# A strong parent magnifies its children's noise to this share, as far as it reaches.
_MAGNIFIED_NOISE = 0.13
_MOST_COVERED = 0.55
_PARTS = 32  # in which an axis's cover is counted
# A bar's outline, at any angle, is within so many of its coefficients and pixels.
_REACH_OF_BAR, _OUTLINE_PIXELS = 0.6, 4
_REACH_OF_ISOLATED = 1.25  # in place of _REACH: on plain ground, ringing is evident
_BAR_SINE = 0.85  # of the phase, at least
# The columns of an axis's traits.
_STEP, _CONTRAST, _EVIDENCE, _IS_RIDGE, _IS_BAR, _IS_ISOLATED, _LEVEL = range(7)


class Overlaps(NamedTuple):
    """Pairs of axes that run along each other, ordered by the later of the two."""

    later: IntArray
    earlier: IntArray
    span: FloatArray  # (n, 2): the shares of the later one between which they do


def vectors(ends: FloatArray) -> FloatArray:
    return ends[:, 2:] - ends[:, :2]


def lengths(ends: FloatArray) -> FloatArray:
    return np.hypot(*vectors(ends).T)


def angles(ends: FloatArray) -> FloatArray:
    """Return degrees from -180 to 180, counter-clockwise as displayed."""
    down, right = vectors(ends).T
    return np.degrees(np.arctan2(0.0 - down, right))


def is_ridge(amplitudes: ComplexArray) -> BoolArray:
    """Tell which phases are nearer a ridge's than an edge's."""
    return np.abs(amplitudes.imag) > np.abs(amplitudes.real)


def is_bar(axes: Table) -> BoolArray:
    """Tell the isolated ridges with the same ground on both sides."""
    amplitude = axes["amplitude"]
    is_even = np.abs(amplitude.imag) > _BAR_SINE * np.abs(amplitude)
    return axes["is_isolated"] & is_even


def pointing_up(ends: FloatArray) -> FloatArray:
    """Swap the ends where needed, for angles from 0 up to 180 degrees."""
    angle = angles(ends)[:, np.newaxis]
    return np.where((angle < 0) | (angle == 180), ends[:, [2, 3, 0, 1]], ends)


def inside(ends: FloatArray, shape: tuple[int, int]) -> FloatArray:
    """Shorten axes to an image of `shape`, and move any that miss it on to its rim."""
    start, vector, last = ends[:, :2].T, vectors(ends).T, np.c_[list(shape)] - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = (-0.5 - start) / vector, (last + 0.5 - start) / vector
    enter = np.fmax(*np.fmin(first, second)).clip(0, 1)
    leave = np.fmin(*np.fmax(first, second)).clip(enter, 1)
    return np.vstack([(start + t * vector).clip(0, last) for t in (enter, leave)]).T


def find_overlaps(axes: Table) -> Overlaps:
    """Find the axes that lie along earlier ones, in time that goes as their length."""
    steps = 2.0 ** axes["level"]
    cell = (_REMNANT_REACH + 1) * steps.max(initial=2)  # wider than any reach
    ends = np.ascontiguousarray(axes["ends"] / cell)
    ridges = is_ridge(axes["amplitude"])
    traits = np.column_stack(
        [
            steps / cell,
            np.abs(axes["amplitude"]) / steps,
            axes["evidence"],
            ridges,
            is_bar(axes),
            axes["is_isolated"],
            axes["level"],
        ]
    )
    ends -= ends.min(initial=0) - 1  # A margin of cells is left around them all.
    shape = tuple(int(ends[:, k::2].max(initial=0)) + 2 for k in (0, 1))
    n_points = (2 * lengths(ends)).astype(np.int64) + 2
    heads = np.full(shape, -1, np.int32)
    pairs = np.empty((4 * len(axes), 4))
    while (count := _overlaps(ends, traits, n_points, heads, pairs)) > len(pairs):
        heads.fill(-1)
        pairs = np.empty((count, 4))
    later, earlier = pairs[:count, :2].T.astype(np.int64, order="C")
    return Overlaps(later, earlier, pairs[:count, 2:].copy())


def distinct(axes: Table) -> BoolArray:
    """Keep each axis unless those kept before it cover most of it."""
    kept = np.ones(len(axes), bool)
    _drop_covered(*find_overlaps(axes), kept)
    return kept


@kernel
def _overlaps(
    ends: FloatArray,
    traits: FloatArray,
    n_points: IntArray,
    heads: IntArray,
    pairs: FloatArray,
) -> int:
    """Count the pairs, and fill `pairs` as far as it goes. Lengths are in cells.

    Each cell has a linked list, from `heads`, of the axes that pass through it.
    """
    room = 0
    for n in n_points:
        room += n
    owners, links = np.empty(room, np.int32), np.empty(room, np.int32)
    last_met = np.zeros(len(ends), np.int64)
    count = n_entries = 0
    for a in range(len(ends)):
        last_met[a], visited = a, (-1, -1)
        for k in range(n_points[a]):
            share = k / (n_points[a] - 1)
            row = int(ends[a, 0] + share * (ends[a, 2] - ends[a, 0]))
            col = int(ends[a, 1] + share * (ends[a, 3] - ends[a, 1]))
            if (row, col) == visited:
                continue
            visited = row, col
            for near in range(9):
                entry = heads[row + near // 3 - 1, col + near % 3 - 1]
                while entry >= 0:
                    b, entry = owners[entry], links[entry]
                    if last_met[b] == a:
                        continue
                    last_met[b] = a
                    low, high = _span(ends, traits, a, b)
                    if low < high and count < len(pairs):
                        pairs[count, 0], pairs[count, 1] = a, b
                        pairs[count, 2], pairs[count, 3] = low, high
                    count += low < high
            owners[n_entries], links[n_entries] = a, heads[row, col]
            heads[row, col] = n_entries
            n_entries += 1
    return count


@inlined
def _span(ends: FloatArray, traits: FloatArray, a: int, b: int) -> tuple[float, float]:
    """Return the shares of axis `a` between which it runs along axis `b`."""
    down, right = ends[a, 2] - ends[a, 0], ends[a, 3] - ends[a, 1]
    y, x = ends[b, 2] - ends[b, 0], ends[b, 3] - ends[b, 1]
    along, square = down * y + right * x, y * y + x * x
    step, other_step, length = traits[a, _STEP], traits[b, _STEP], math.sqrt(square)
    is_blurred = step == other_step and traits[a, _LEVEL] > 1
    share = _REMNANT_OF_BLURRED if is_blurred else _REMNANT_EVIDENCE
    is_faint = traits[a, _CONTRAST] < _REMNANT_CONTRAST * traits[b, _CONTRAST]
    is_outline = traits[b, _IS_BAR] > 0 and other_step > step
    if is_faint or traits[a, _EVIDENCE] < share * traits[b, _EVIDENCE]:
        reach = beyond = _REMNANT_REACH * step * length
        if traits[a, _CONTRAST] < _MAGNIFIED_NOISE * traits[b, _CONTRAST]:
            reach = beyond = _REMNANT_REACH * max(step, other_step) * length
    elif is_outline or along**2 > _PARALLEL**2 * square * (down * down + right * right):
        share = _REACH_OF_ISOLATED if traits[b, _IS_ISOLATED] else _REACH
        reach, beyond = share * step * length, 0.0
    else:
        return 0.0, 0.0
    if other_step > step:
        share = (
            _REACH_OF_COARSE_RIDGE if traits[b, _IS_RIDGE] else _REACH_OF_COARSE_EDGE
        )
        reach = max(reach, share * other_step * length)
    if is_outline:
        pixel = step / 2 ** traits[a, _LEVEL]
        outline = (_REACH_OF_BAR * other_step + _OUTLINE_PIXELS * pixel) * length
        reach, beyond = max(reach, outline), max(beyond, outline)
    row, col = ends[a, 0] - ends[b, 0], ends[a, 1] - ends[b, 1]
    low, high = _between(row * y + col * x, along, -beyond, square + beyond)
    enter, leave = _between(row * x - col * y, down * x - right * y, -reach, reach)
    return max(low, enter, 0.0), min(high, leave, 1.0)


@inlined
def _between(start: float, rate: float, low: float, high: float) -> tuple[float, float]:
    """Solve ``low <= start + rate * t <= high`` for t."""
    rate = rate if rate != 0 else 1e-30
    first, second = (low - start) / rate, (high - start) / rate
    return min(first, second), max(first, second)


@kernel
def _drop_covered(
    later: IntArray, earlier: IntArray, span: FloatArray, kept: BoolArray
) -> None:
    covered = count = 0
    for p in range(len(later)):
        if p > 0 and later[p] != later[p - 1]:
            covered = count = 0
        if kept[earlier[p]]:
            for part in range(round(span[p, 0] * _PARTS), round(span[p, 1] * _PARTS)):
                count += 1 - (covered >> part & 1)
                covered |= 1 << part
            kept[later[p]] = count <= _MOST_COVERED * _PARTS
