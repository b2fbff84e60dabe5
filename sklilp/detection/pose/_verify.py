"""Verification: the joint statistics of the upright, masked window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray
from sklilp.detection.pose._sampling import Grid, Pyramid, box_mean, sample
from sklilp.detection.pose._views import Frame
from sklilp.steerable import constraint_similarity, joint_statistics

_SIDE = 48  # of the window, in pixels


class Reference(NamedTuple):
    """A model's window, and the statistics of what it shows there."""

    grid: Grid
    mask: FloatArray  # it fades out before the outline, so the ground plays no part
    statistics: FloatArray


def build_reference(frame: Frame, n_scales: int) -> Reference:
    """Return what `compare_statistics` needs of a model."""
    extent = frame.high - frame.low
    pitch = max(extent.real, extent.imag) / (_SIDE - 4)
    corner = (frame.high + frame.low - (_SIDE - 1) * pitch * (1 + 1j)) / 2
    grid = Grid(corner, pitch, (_SIDE, _SIDE))
    grey, mask = frame.draw(grid)
    mask = box_mean(mask[None], 1)[0] ** 4
    statistics = joint_statistics(_standardize(grey[None], mask), n_scales)[0]
    return Reference(grid, mask, statistics)


def compare_statistics(
    pyramid: Pyramid, fits: Sequence[tuple[Reference, ComplexArray]], n_scales: int
) -> FloatArray:
    """Return the four constraints' similarities for each warp of each fit, as (n, 4).

    Each is the mean over the scales, lest the coarsest hide the others. A
    constraint that has no scale is NaN.
    """
    windows = [_standardize(sample(pyramid, w, ref.grid), ref.mask) for ref, w in fits]
    wanted = np.repeat(
        [ref.statistics for ref, _ in fits], [len(w) for _, w in fits], 0
    )
    found = joint_statistics(np.concatenate(windows), n_scales)
    parts = constraint_similarity(found, wanted, n_scales=n_scales, per_scale=True)
    missing = np.full(len(found), np.nan)
    return np.column_stack(
        [p.mean(axis=1) if p.size else missing for p in parts.values()]
    )


def _standardize(windows: FloatArray, mask: FloatArray) -> FloatArray:
    """Mask the windows, at mean 0 and variance 1 unless the object is nearly even."""
    weights = mask / (mask.sum() + 1e-12)
    centred = windows - (windows * weights).sum(axis=(1, 2), keepdims=True)
    variance = (centred**2 * weights).sum(axis=(1, 2), keepdims=True)
    floor = 0.01 * windows.var(axis=(1, 2), keepdims=True) + 1e-12
    return centred * mask / np.sqrt(variance + floor)
