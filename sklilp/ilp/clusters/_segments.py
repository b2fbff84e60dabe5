"""From the clusters of several levels to a list of features, each named once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sklilp._core import Table, Tile, map_items
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._axes import AXIS_DTYPE, distinct, inside, lengths, pointing_up
from sklilp.ilp.clusters._evidence import evident_clusters, note_response
from sklilp.ilp.clusters._field import Field, make_field, means_along
from sklilp.ilp.clusters._gaussians import descending
from sklilp.ilp.clusters._profiles import measure_profiles
from sklilp.ilp.clusters._seams import joined, placed, tiles_with_margins
from sklilp.ilp.clusters._table import kinds

_END_FIELDS = ("row0", "col0", "row1", "col1")
SEGMENT_DTYPE = np.dtype(
    [
        *((name, np.float64) for name in (*_END_FIELDS, "width", "phase")),
        ("kind", "U5"),
        ("contrast", np.float64),
        ("level", np.int64),
    ]
)

# Of the clusters along one feature, the one of highest weighted contrast stands for it.
# With these weights for levels 1, 2 and above, a sharp bar is a ridge up to 4 pixels
# wide, and then two edges. A coarse edge weighs less again: it only blurs a fine one.
_LEVEL_WEIGHTS, _EDGE_WEIGHT = (1.0, 1.1, 0.55), 0.6
_LENGTH_EXPONENT = 0.3
_SURE = 1.5  # Below this evidence, noise has broken a cluster up, and it counts less.


class Search(NamedTuple):
    """What "auto" looks for."""

    levels: Sequence[int]
    threshold: float
    max_iter: int


class Found(NamedTuple):
    """The evident clusters of an image, in order of precedence."""

    axes: Table
    n_iter: int


def with_neighbours(levels: Collection[int], available: Collection[int]) -> list[int]:
    """Add the levels next to `levels`, which confirm a cluster and tell its width."""
    return [n for n in available if {n - 1, n, n + 1} & set(levels)]


def find_axes(
    read: Callable[[Tile], ILPPyramid],
    shape: tuple[int, int],
    search: Search,
    *,
    merge_levels: bool,
    n_jobs: int | None,
    verbose: int,
) -> Found:
    """Find an image's evident clusters, from a function that gives a tile's pyramid.

    Each feature comes once at each level, or once in all if it is to `merge_levels`.
    """
    tiles = tiles_with_margins(shape, max(search.levels))
    work = partial(_in_tile, read, search, merge_levels)
    found = list(map_items(work, tiles, n_jobs=n_jobs, verbose=verbose))
    axes = joined([part.axes for part in found], across_levels=merge_levels)
    if len(tiles) > 1:
        axes = _each_once(axes, merge_levels)
    return Found(axes, max(part.n_iter for part in found))


def axes_of_clusters(clusters: Table, pyramid: ILPPyramid) -> Table:
    """Measure the dominant rows of a table of clusters, and keep each feature once."""
    clusters = clusters[clusters["dominant"]]
    angle, half = np.radians(clusters["angle"]), clusters["length"] / 2
    centre = np.column_stack([clusters["row"], clusters["col"]])
    reach = np.column_stack([-half * np.sin(angle), half * np.cos(angle)])
    axes = np.zeros(len(clusters), AXIS_DTYPE)
    ends = inside(np.hstack([centre - reach, centre + reach]), pyramid.image_shape)
    axes["ends"], axes["level"] = pointing_up(ends), clusters["level"]
    axes["evidence"] = 1
    fields = {level: make_field(pyramid, level) for level in pyramid.levels}
    parts = []
    for level, field in fields.items():
        part = axes[(axes["level"] == level) & (lengths(ends) > 0)]
        part["amplitude"] = means_along(field, level, part["ends"]).amplitude
        part = part[part["amplitude"] != 0]
        for other in {level - 1, level, level + 1} & set(fields):
            note_response(part, fields, level, other)
        parts.append(part)
    return _measured(np.concatenate(parts), fields, merge_levels=True)


def make_segment_table(axes: Table) -> Table:
    """Tabulate axes for users, by falling length times contrast."""
    axes = axes[descending(lengths(axes["ends"]) * axes["contrast"])]
    table = np.empty(len(axes), SEGMENT_DTYPE)
    for name, column in zip(_END_FIELDS, axes["ends"].T, strict=True):
        table[name] = column
    for name in ("width", "contrast", "level"):
        table[name] = axes[name]
    table["phase"] = np.angle(axes["amplitude"], deg=True)
    table["kind"] = kinds(table["phase"])
    return table


def _in_tile(
    read: Callable[[Tile], ILPPyramid],
    search: Search,
    merge_levels: bool,
    tiles: tuple[Tile, Tile],
) -> Found:
    pyramid = read(tiles[1])
    fields = {level: make_field(pyramid, level) for level in pyramid.levels}
    found = [
        evident_clusters(pyramid, fields, level, search.threshold, search.max_iter)
        for level in search.levels
    ]
    axes = np.concatenate([axes for axes, _ in found])
    axes = _measured(axes, fields, merge_levels)
    return Found(placed(axes, *tiles), max(n_iter for _, n_iter in found))


def _measured(axes: Table, fields: Mapping[int, Field], merge_levels: bool) -> Table:
    """Keep each feature once, in the image's own units."""
    for name in ("amplitude", "responses"):
        axes[name] *= fields[min(fields)].unit
    axes = _each_once(axes, merge_levels)
    if merge_levels:
        measure_profiles(axes, fields)
    return axes


def _each_once(axes: Table, merge_levels: bool) -> Table:
    level, amplitude = axes["level"], axes["amplitude"]
    claim = (
        np.abs(amplitude) * np.take(_LEVEL_WEIGHTS, level - 1, mode="clip") / 2.0**level
    )
    claim *= _EDGE_WEIGHT ** ((level > 1) * np.cos(np.angle(amplitude)) ** 2)
    claim *= axes["evidence"] / (axes["evidence"] + _SURE)
    axes = axes[descending(claim * lengths(axes["ends"]) ** _LENGTH_EXPONENT)]
    if merge_levels:
        return axes[distinct(axes)]
    kept = np.zeros(len(axes), bool)
    for n in np.unique(level):
        kept[axes["level"] == n] = distinct(axes[axes["level"] == n])
    return axes[kept]
