"""Cuts large images into tiles, and joins the features that cross their seams."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sklilp._core import BoolArray, Table, Tile, split_into_tiles
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._axes import find_overlaps, lengths, pointing_up, vectors
from sklilp.ilp.clusters._field import BLOCK

_TILE_SIDE = 1024
_STRAIGHT = 0.5  # coefficients by which the pieces of one feature may leave its axis
_SAME_PHASE = 0.7  # a cosine


def tiles_with_margins(shape: tuple[int, int], level: int) -> list[tuple[Tile, Tile]]:
    """Return each tile alone and with its margin, for levels up to `level`.

    The margin is one block, so that every tile has the same grid of them.
    """
    margin = BLOCK * 2**level
    tiles = split_into_tiles(shape, max(_TILE_SIDE, 4 * margin), multiple=margin)
    return [(tile, tile.grown(margin, shape)) for tile in tiles]


def crop_pyramid(pyramid: ILPPyramid, tile: Tile) -> ILPPyramid:
    """Return a view of a tile, which starts on the grid of every level."""
    levels = {
        n: pyramid[n][*(slice(span.start >> n, -(-span.stop >> n)) for span in tile)]
        for n in pyramid.levels
    }
    missing = None if pyramid.missing is None else pyramid.missing[tile]
    return ILPPyramid(
        levels, tile.shape, pyramid.image_peak, missing, pyramid.image_step
    )


def placed(axes: Table, tile: Tile, grown: Tile) -> Table:
    """Move the axes of a `grown` tile into its image, but for those in its margin."""
    axes["ends"] += [grown.rows.start, grown.cols.start] * 2
    points, slack = axes["ends"].reshape(-1, 2, 2), 2.0 ** axes["level"][:, np.newaxis]
    reaches = points.max(axis=1) + slack > [span.start for span in tile]
    reaches &= points.min(axis=1) - slack < [span.stop for span in tile]
    return axes[reaches.all(axis=1)]


def joined(parts: list[Table], *, across_levels: bool) -> Table:
    """Gather the axes of all tiles, and make one of those that continue each other."""
    axes = np.concatenate(parts)
    if len(parts) == 1:
        return axes
    tile = np.repeat(range(len(parts)), [len(part) for part in parts])
    a, b, _ = find_overlaps(axes)
    same = (tile[a] != tile[b]) & (
        across_levels | (axes["level"][a] == axes["level"][b])
    )
    a, b = a[same], b[same]
    same = _continue_each_other(axes[a], axes[b])
    graph = coo_array((same[same], (a[same], b[same])), shape=(len(axes), len(axes)))
    groups = connected_components(graph, directed=False)[1]

    kept = np.bincount(groups)[groups] == 1
    pieces = np.flatnonzero(~kept)
    pieces = pieces[np.argsort(groups[pieces], kind="stable")]
    for members in np.split(pieces, np.flatnonzero(np.diff(groups[pieces])) + 1):
        if len(members) and (whole := _united(axes[members])) is not None:
            axes[members[0]], kept[members[0]] = whole, True
        else:
            kept[members] = True
    return axes[kept]


def _continue_each_other(first: Table, second: Table) -> BoolArray:
    sides = np.sign(np.sum(vectors(first["ends"]) * vectors(second["ends"]), axis=1))
    a, b = first["amplitude"], second["amplitude"]
    agreement = sides * a.real * b.real + a.imag * b.imag
    return agreement > _SAME_PHASE * np.abs(a * b)


def _united(pieces: Table) -> Table | None:
    """Stretch the longest piece over all of them, or return None if they bend."""
    whole = pieces[[lengths(pieces["ends"]).argmax()]]
    points, direction = pieces["ends"].reshape(-1, 2), vectors(whole["ends"])[0]
    along = points @ direction
    start, stop = points[along.argmin()], points[along.argmax()]
    normal = (stop - start)[::-1] * [1, -1] / np.linalg.norm(stop - start)
    if (
        np.abs((points - start) @ normal).max()
        > _STRAIGHT * 2.0 ** pieces["level"].max()
    ):
        return None
    whole["ends"] = pointing_up(np.array([[*start, *stop]]))
    if vectors(whole["ends"])[0] @ direction < 0:
        whole["amplitude"] = -whole["amplitude"].conj()
    whole["evidence"] = pieces["evidence"].max()
    return whole
