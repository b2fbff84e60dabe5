"""A bar on plain ground is one ridge, although fine levels see only its outline."""

from collections.abc import Mapping, Sequence

import numpy as np

from sklilp._core import Table
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._axes import find_overlaps, inside, is_bar, lengths, vectors
from sklilp.ilp.clusters._evidence import evident_clusters
from sklilp.ilp.clusters._field import Field

_FINE = 2  # Up to this level, ends are placed to a pixel or two.
_LEAST_FLANK = 0.12  # of the stretched bar: a shorter axis is the ringing of a corner
_DOUBT = 3.0  # coefficients by which a coarser level may misplace them


def broad_bars(
    axes: Table,
    pyramid: ILPPyramid,
    fields: Mapping[int, Field],
    levels: Sequence[int],
    threshold: float,
    max_iter: int,
) -> Table:
    """Find the bars one level above `levels`, if some of `axes` may be their flanks."""
    above = max(levels) + 1
    if above not in fields or not axes["is_isolated"].any():
        return axes[:0]
    found, _ = evident_clusters(pyramid, fields, above, threshold, max_iter)
    return found[is_bar(found)]


def fit_bars(axes: Table, shape: tuple[int, int]) -> None:
    """Give coarse bars the ends of their flanks, which finer levels place better."""
    index = np.flatnonzero(is_bar(axes) & (axes["level"] > _FINE))
    if len(index) == 0:
        return
    fine, bars = axes[axes["level"] <= _FINE], axes[index]
    fine["evidence"] = bars["evidence"] = 1  # so that neither is the other's ringing
    ends = bars["ends"].copy()
    # The doubt about each end, as a vector: it may go this far in or out.
    share = np.minimum(_DOUBT * 2.0 ** bars["level"] / lengths(ends), 1 / 3)[:, None]
    doubt = share * vectors(ends)
    bars["ends"] += np.hstack([-doubt, doubt])

    later, earlier, span = find_overlaps(np.concatenate([fine, bars]))
    is_flank = (later >= len(fine)) & (earlier < len(fine))
    is_flank &= span[:, 1] - span[:, 0] > _LEAST_FLANK
    bare = np.ones((len(bars), 2))  # the share without a flank, from either end
    np.minimum.at(bare, later[is_flank] - len(fine), np.abs(span[is_flank] - [0, 1]))
    inward = bare * (1 + 2 * share) / share - 1
    inward[np.abs(inward) >= 1 - 1e-6] = 0
    ends += np.hstack([inward[:, :1] * doubt, -inward[:, 1:] * doubt])
    axes["ends"][index] = inside(ends, shape)
