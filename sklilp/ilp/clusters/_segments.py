"""From the clusters of several levels to a list of features, each named once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, Table, Tile, map_items
from sklilp.ilp._line_scores import END_FIELDS
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._axes import (
    AXIS_DTYPE,
    distinct,
    inside,
    is_bar,
    lengths,
    pointing_up,
)
from sklilp.ilp.clusters._bars import broad_bars, fit_bars
from sklilp.ilp.clusters._evidence import evident_clusters, note_response
from sklilp.ilp.clusters._field import Field, make_field, means_along
from sklilp.ilp.clusters._gaussians import descending
from sklilp.ilp.clusters._profiles import measure_profiles
from sklilp.ilp.clusters._seams import joined, placed, tiles_with_margins
from sklilp.ilp.clusters._table import kinds

SEGMENT_DTYPE = np.dtype(
    [
        *((name, np.float64) for name in (*END_FIELDS, "width", "phase")),
        ("kind", "U5"),
        ("contrast", np.float64),
        ("level", np.int64),
    ]
)

# Of the clusters along one feature, the one of highest weighted contrast stands for it.
# The weights are for levels 1, 2 and above: the finest places a feature best. A coarse
# edge weighs less again, for it only blurs a fine one.
_LEVEL_WEIGHTS, _EDGE_WEIGHT = (1.0, 0.29, 0.15), 0.4
# On plain ground level 2 has the whole of a feature, and a bar comes before its flanks.
_ISOLATED_WEIGHTS = 1.0, 1.65, 0.5
_BAR_WEIGHTS = 1.6, 1.6, 1.42, 1.75
_LENGTH_EXPONENT = 0.3
_IN_NOISE = 0.1  # On noisy ground level 1 sees only pieces, and weighs this much.
# Below this evidence, at level 1 and above, noise has broken a cluster up.
_SURE = 5.9, 1.5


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
    for name, column in zip(END_FIELDS, axes["ends"].T, strict=True):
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
    if merge_levels and len(search.levels) > 1:
        bars = broad_bars(axes, pyramid, fields, *search)
        axes = np.concatenate([axes, bars])
        fit_bars(axes, pyramid.image_shape)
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


def _level_weights(axes: Table) -> FloatArray:
    """Weigh each axis by how well its level suits its kind and its ground."""
    of_level = partial(np.take, indices=axes["level"] - 1, mode="clip")
    weights: FloatArray = np.select(
        [is_bar(axes), axes["is_isolated"]],
        [of_level(_BAR_WEIGHTS), of_level(_ISOLATED_WEIGHTS)],
        of_level(_LEVEL_WEIGHTS),
    )
    weights[axes["is_noisy"] & (axes["level"] == 1)] *= _IN_NOISE
    return weights


def _each_once(axes: Table, merge_levels: bool) -> Table:
    level, amplitude, evidence = axes["level"], axes["amplitude"], axes["evidence"]
    claim = np.abs(amplitude) / 2.0**level * lengths(axes["ends"]) ** _LENGTH_EXPONENT
    claim *= _EDGE_WEIGHT ** ((level > 1) * np.cos(np.angle(amplitude)) ** 2)
    claim *= evidence / (evidence + np.take(_SURE, level - 1, mode="clip"))
    if merge_levels and len(np.unique(level)) > 1:
        claim *= _level_weights(axes)
    axes = axes[descending(claim)]
    if merge_levels:
        return axes[distinct(axes)]
    kept = np.zeros(len(axes), bool)
    for n in np.unique(level):
        kept[axes["level"] == n] = distinct(axes[axes["level"] == n])
    return axes[kept]
