"""Judges each cluster against the noise and against its own surroundings.

Nothing here depends on the rest of the image. The constants were set on streets, cracks
and vessels together, so that noise has no evident cluster.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sklilp._core import BoolArray, FloatArray, Table
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._axes import AXIS_DTYPE, inside, lengths, pointing_up, vectors
from sklilp.ilp.clusters._field import Field, Means, means_along, to_pixels
from sklilp.ilp.clusters._growth import centred, grow_clusters, isolated


class Standard(NamedTuple):
    """What a level asks of a cluster. Clutter is the noise and the first two shares."""

    of_texture: float
    of_across: float  # of the subbands across the cluster
    length_exponent: float
    evident: float  # the ratio to clutter, times that power of length, of evidence 1
    uneven: float  # the ratio of texture to noise from which evidence counts in full
    in_white_noise: float  # the share of the evidence that counts in white noise


# At level 1 the response across has ended the cluster already, and counts less here.
_FINEST = Standard(
    1.27, 0.42, length_exponent=0.8, evident=3.3, uneven=1.2, in_white_noise=0.7
)
_COARSER = Standard(
    1.13, 1.0, length_exponent=0.765, evident=4.0, uneven=1.09, in_white_noise=0.87
)

_OF_PEAK = 0.03  # This share of the strongest feature nearby is clutter too.
_CHANCE = 0.65  # the ratio to clutter that a cluster grown in noise has anyway
# Only in white noise are all subbands alike. Up to this ratio of texture to noise they
# count as alike.
_EVEN = 1.06
_NOISY = 1.17  # Below this ratio, the ground is mostly noise.

# A real feature has the same phase a level down. That level's ratio to clutter is added
# with this weight, up to this multiple of the cluster's own, or else this usual share.
_SUPPORT, _MOST_SUPPORT, _USUAL_SUPPORT = 0.29, 1.5, 0.3

# The end of a strong feature rings in every direction, over about two coefficients. So
# a cluster has this share of the peak nearby, and more over its length if it is short.
_RINGING, _RINGING_OF_ENDS = 0.08, 1.45
_RINGING_OF_COARSER = 0.02  # A smooth slope has only a trace of the level above.
_MIRROR_REACH = 1.4  # coefficients from a border, in which a slope turns into a ridge

# A curve is a chain of short clusters. They lend each other a share of their evidence
# if their ends are so many coefficients apart, and angles and phases within 60 degrees.
_LENT, _MOST_LENT = 0.44, 1.0  # of the lender's, and of the borrower's
_LINK_REACH, _LINK_COSINE = 2.1, 0.5
_STRAIGHT_COSINE = 0.97
_HOPELESS = 0.25  # Evidence below this, without support or links, is not looked into.


def evident_clusters(
    pyramid: ILPPyramid,
    fields: Mapping[int, Field],
    level: int,
    threshold: float,
    max_iter: int,
) -> tuple[Table, int]:
    """Return the axes of a level's edges and ridges, and the most rounds one took."""
    standard = _FINEST if level == 1 else _COARSER
    places, n_iter = grow_clusters(fields[level], level, max_iter)
    ends = pointing_up(inside(to_pixels(places, level), pyramid.image_shape))
    ends = ends[lengths(ends) > 0]
    means = means_along(fields[level], level, ends)
    ridges, middles = centred(ends, means, fields[level], level)
    ends[ridges] = inside(middles, pyramid.image_shape)
    means.amplitude[ridges] = means_along(fields[level], level, middles).amplitude
    length, height = lengths(ends) / 2**level, np.abs(means.amplitude)
    clutter = _clutter(means, standard.of_texture, standard.of_across)
    ratio = height / np.hypot(clutter, _OF_PEAK * means.peak)
    hopeful = (
        (_evidence(ratio, length, standard) > _HOPELESS)
        & (height > _RINGING * means.peak)
        & (height * length > _RINGING_OF_ENDS * means.peak)
        & ~_is_mirrored(ends, means, pyramid.image_shape, level)
    )
    axes = np.zeros(hopeful.sum(), AXIS_DTYPE)
    axes["ends"], axes["amplitude"] = ends[hopeful], means.amplitude[hopeful]
    axes["level"], axes["is_isolated"] = level, isolated(means, level)[hopeful]
    axes["responses"][:, 1], ratio = height[hopeful], ratio[hopeful]

    support = _USUAL_SUPPORT * ratio
    if level - 1 in fields:
        finer = note_response(axes, fields, level, level - 1)
        support = axes["responses"][:, 0] / _clutter(finer, 0, standard.of_across)
    ratio += _SUPPORT * np.minimum(support, _MOST_SUPPORT * ratio)
    axes["evidence"] = _evidence(ratio, length[hopeful], standard)
    axes["evidence"] += _borrowed(axes, level)
    unevenness = means.texture[hopeful] / (means.noise[hopeful] + 1e-30)
    axes["evidence"] *= np.interp(
        unevenness, (_EVEN, standard.uneven), (standard.in_white_noise, 1)
    )
    axes["is_noisy"] = unevenness < _NOISY
    axes = axes[axes["evidence"] > threshold]
    if level + 1 in fields:
        coarser = note_response(axes, fields, level, level + 1)
        axes = axes[np.abs(axes["amplitude"]) > _RINGING_OF_COARSER * coarser.peak]
    return axes, n_iter


def note_response(
    axes: Table, fields: Mapping[int, Field], level: int, other: int
) -> Means:
    """Average the `other` level along the axes of `level`, and fill in its response."""
    means = means_along(fields[other], other, axes["ends"])
    unturn = np.exp(-1j * np.angle(axes["amplitude"]))
    axes["responses"][:, 1 + other - level] = (means.amplitude * unturn).real
    return means


def _clutter(means: Means, of_texture: float, of_across: float) -> FloatArray:
    terms = means.noise, of_texture * means.texture, of_across * means.across
    return np.sqrt(sum(term**2 for term in terms) + 1e-30)


def _evidence(ratio: FloatArray, length: FloatArray, standard: Standard) -> FloatArray:
    excess = np.maximum(ratio - _CHANCE, 0)
    return excess * length**standard.length_exponent / standard.evident


def _is_mirrored(
    ends: FloatArray, means: Means, shape: tuple[int, int], level: int
) -> BoolArray:
    """Tell the ridges that run along a border, at which the image is mirrored."""
    starts, stops = ends.T[:2], ends.T[2:]
    from_first = np.maximum(starts, stops)
    from_last = np.c_[list(shape)] - 1 - np.minimum(starts, stops)
    distance = np.minimum(*np.minimum(from_first, from_last))
    is_edge = np.abs(means.amplitude.imag) < np.abs(means.amplitude) / 2
    return ~is_edge & (distance < _MIRROR_REACH * 2**level - 0.5)


def _borrowed(axes: Table, level: int) -> FloatArray:
    """Sum what each cluster is lent by the best that goes on from either end."""
    ends, evidence = axes["ends"], axes["evidence"]
    tree = KDTree(ends.reshape(-1, 2), balanced_tree=False, compact_nodes=False)
    a, b = tree.query_pairs(_LINK_REACH * 2**level, output_type="ndarray").T
    # Direction and phase, as seen on leaving each end.
    forward = (vectors(ends) @ [1j, 1]) / lengths(ends)
    phasor = axes["amplitude"] / np.abs(axes["amplitude"])
    outward = np.column_stack([-forward, forward]).ravel()
    phase = np.column_stack([-phasor.conj(), phasor]).ravel()
    straightness = -(outward[a] * outward[b].conj()).real
    agreement = -(phase[a] * phase[b]).real
    # An outline that runs straight on may swap its bright side, as on a chessboard.
    agreement = np.where(straightness > _STRAIGHT_COSINE, np.abs(agreement), agreement)
    is_link = (a // 2 != b // 2) & (np.minimum(straightness, agreement) > _LINK_COSINE)
    a, b = a[is_link], b[is_link]
    best = np.zeros(2 * len(axes))
    np.maximum.at(best, np.append(a, b), evidence[np.append(b, a) // 2])
    return np.minimum(_LENT * best.reshape(-1, 2).T, _MOST_LENT * evidence).sum(axis=0)
