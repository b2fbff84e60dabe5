"""Judges each cluster against the noise and against its own surroundings.

Nothing here depends on the rest of the image. The constants were set on streets, cracks
and vessels together, so that noise has no evident cluster; see docs/benchmarks/lines.md.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from sklilp._core import BoolArray, FloatArray, Table
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._axes import AXIS_DTYPE, inside, lengths, pointing_up, vectors
from sklilp.ilp.clusters._field import Field, Means, means_along, to_pixels
from sklilp.ilp.clusters._growth import grow_clusters

# Clutter is the noise, with these shares of the texture, of the subbands across the
# cluster, and of the strongest feature nearby.
_OF_TEXTURE, _OF_ACROSS, _OF_PEAK = 1.25, 1.0, 0.05
_CHANCE = 0.68  # the ratio to clutter that a cluster grown in noise has anyway
_LENGTH_EXPONENT = 0.83
_EVIDENT = (4.4, 4.1, 3.8)  # at level 1, 2 and above

# A real feature has the same phase a level down and a level up. By the difference in
# level: the weight of that support, and its usual ratio, for when the level is absent.
_SUPPORT = {-1: (0.25, 0.3), 1: (0.05, 0.5)}
_MOST_SUPPORT = 1.5  # times the cluster's own ratio

# The end of a strong feature rings in every direction, over about two coefficients. So
# a cluster has this share of the peak nearby, and more over its length if it is short.
_RINGING, _RINGING_OF_ENDS = 0.08, 1.2
_RINGING_OF_COARSER = 0.02  # A smooth slope has only a trace of the level above.
_MIRROR_REACH = 1.0  # coefficients from a border, in which a slope turns into a ridge

# A curve is a chain of short clusters, which lend each other a share of their evidence,
# if their ends are so many coefficients apart, and angles and phases agree to 60 degrees.
_LENT, _MOST_LENT = 0.4, 0.6  # of the lender's, and of the borrower's
_LINK_REACH, _LINK_COSINE = 2.0, 0.5
_HOPELESS = 0.25  # Evidence below this, without support or links, is not looked into.


def judged_clusters(
    pyramid: ILPPyramid, fields: Mapping[int, Field], level: int, max_iter: int
) -> tuple[Table, int]:
    """Return a level's clusters as axes, and the most rounds that one took.

    Their evidence passes 1 if they are edges or ridges.
    """
    places, n_iter = grow_clusters(fields[level], max_iter)
    ends = pointing_up(inside(to_pixels(places, level), pyramid.image_shape))
    means = means_along(fields[level], level, ends)
    length, height = lengths(ends) / 2**level, np.abs(means.amplitude)
    ratio = height / np.hypot(_clutter(means, _OF_TEXTURE), _OF_PEAK * means.peak)
    hopeful = (
        (_evidence(ratio, length, level) > _HOPELESS)
        & (height > _RINGING * means.peak)
        & (height * length > _RINGING_OF_ENDS * means.peak)
        & ~_is_mirrored(ends, means, pyramid.image_shape, level)
    )
    axes = np.zeros(hopeful.sum(), AXIS_DTYPE)
    axes["ends"], axes["amplitude"] = ends[hopeful], means.amplitude[hopeful]
    axes["level"] = level
    near = means_near(axes, fields, level)
    ratio = ratio[hopeful] + _support(axes, ratio[hopeful], near)
    axes["evidence"] = _evidence(ratio, length[hopeful], level)
    if 1 in near:
        axes = axes[height[hopeful] > _RINGING_OF_COARSER * near[1].peak]
    axes["evidence"] += _borrowed(axes, level)
    return axes, n_iter


def means_near(
    axes: Table, fields: Mapping[int, Field], level: int
) -> dict[int, Means]:
    """Average the levels -1 and 1 from that of `axes`, and fill in their responses."""
    ends, amplitude = axes["ends"], axes["amplitude"]
    near = {
        offset: means_along(fields[level + offset], level + offset, ends)
        for offset in (-1, 1)
        if level + offset in fields
    }
    height = axes["responses"][:, 1] = np.abs(amplitude)
    for offset, means in near.items():
        projection = (means.amplitude * amplitude.conj()).real
        axes["responses"][:, 1 + offset] = projection / height
    return near


def _clutter(means: Means, of_texture: float) -> FloatArray:
    terms = means.noise, of_texture * means.texture, _OF_ACROSS * means.across
    return np.sqrt(sum(term**2 for term in terms) + 1e-30)


def _evidence(ratio: FloatArray, length: FloatArray, level: int) -> FloatArray:
    evident = _EVIDENT[min(level, len(_EVIDENT)) - 1]
    return np.maximum(ratio - _CHANCE, 0) * length**_LENGTH_EXPONENT / evident


def _is_mirrored(
    ends: FloatArray, means: Means, shape: tuple[int, int], level: int
) -> BoolArray:
    """Tell the ridges that run along a border, where the transform mirrors the image."""
    starts, stops = ends.T[:2], ends.T[2:]
    from_first = np.maximum(starts, stops)
    from_last = np.c_[list(shape)] - 1 - np.minimum(starts, stops)
    distance = np.minimum(*np.minimum(from_first, from_last))
    is_ridge = np.abs(means.amplitude.imag) > np.abs(means.amplitude.real)
    return is_ridge & (distance < _MIRROR_REACH * 2**level - 0.5)


def _support(axes: Table, ratio: FloatArray, near: Mapping[int, Means]) -> FloatArray:
    total = np.zeros(len(axes))
    for offset, (weight, usual) in _SUPPORT.items():
        if offset in near:
            support = axes["responses"][:, 1 + offset] / _clutter(near[offset], 0)
            total += weight * np.minimum(support, _MOST_SUPPORT * ratio)
        else:
            total += weight * usual * ratio
    return total


def _borrowed(axes: Table, level: int) -> FloatArray:
    """Sum what each cluster is lent by the best that goes on from either of its ends."""
    ends, evidence = axes["ends"], axes["evidence"]
    tree = KDTree(ends.reshape(-1, 2), balanced_tree=False, compact_nodes=False)
    a, b = tree.query_pairs(_LINK_REACH * 2**level, output_type="ndarray").T
    # Direction and phase, as seen on leaving each end.
    forward = (vectors(ends) @ [1j, 1]) / lengths(ends)
    phasor = axes["amplitude"] / np.abs(axes["amplitude"])
    outward = np.column_stack([-forward, forward]).ravel()
    phase = np.column_stack([-phasor.conj(), phasor]).ravel()
    is_link = (a // 2 != b // 2) & (
        -(outward[a] * outward[b].conj()).real > _LINK_COSINE
    )
    is_link &= -(phase[a] * phase[b]).real > _LINK_COSINE
    a, b = a[is_link], b[is_link]
    best = np.zeros(2 * len(axes))
    np.maximum.at(best, np.append(a, b), evidence[np.append(b, a) // 2])
    return np.minimum(_LENT * best.reshape(-1, 2).T, _MOST_LENT * evidence).sum(axis=0)
