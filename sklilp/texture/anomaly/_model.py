"""From an image's cues to its map of evidence, in units that good images set."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, IntArray
from sklilp._pooling import smooth_cells
from sklilp.texture.anomaly._cues import Cells, Kind
from sklilp.texture.anomaly._zones import N_ZONES, Gaussians, mahalanobis, zones_of

# Chosen from a few round numbers, on the surfaces of docs/benchmarks/defects.md.
_WEIGHTS = {Kind.RIDGES: 2.0, Kind.STREAKS: 1.0, Kind.PATCHES: 2.0, Kind.STAINS: 0.5}
_FINISH_WEIGHT = 5.0  # Its wide window averages the noise away.
# Unless most of the image has as much, or a small flaw would spread over that window.
_MOST_FINISH = 3.0
_LOCAL_WINDOW, _WIDE_WINDOW = 0.7, 7.0  # sigmas, in cells
# Near missing pixels the cues are means of fewer, so they count by this power of the
# share that is present in this window.
_RIM_WINDOW, _RIM_POWER = 2.0, 4

_PRIOR_CELLS = 50  # A zone with fewer takes its norms mostly from the whole image.
# For cues that vary by less than their noise. Others have about 1, and 0.15 or more.
_LEAST_CENTRE, _LEAST_SPREAD = 0.6, 0.12


class Distances(NamedTuple):
    """How far an image's cells are from the Gaussians of good ones."""

    kinds: list[Kind]
    values: FloatArray  # (rows, cols, cues)
    coverage: FloatArray | None  # as in `Cells`

    @property
    def zones(self) -> IntArray:
        return zones_of(self.values.shape, self.coverage)


class Norms(NamedTuple):
    """The distances of good images that the Gaussians had not seen: (zones, cues)."""

    centres: FloatArray
    spreads: FloatArray


def measure_distances(cells: Cells, gaussians: Sequence[Gaussians]) -> Distances:
    """Hold each cue against its own Gaussians."""
    zones = zones_of(cells.cues[0].values.shape, cells.coverage)
    pairs = zip(cells.cues, gaussians, strict=True)
    values = np.dstack([mahalanobis(cue.values, zones, each) for cue, each in pairs])
    return Distances([cue.kind for cue in cells.cues], values, cells.coverage)


def fit_norms(images: Sequence[Distances]) -> Norms:
    """Find each zone's usual distance, and by how much good cells exceed it.

    The spread is a fourth moment, so that a cue counts for less where good parts
    have outliers of their own, as along a ragged rim.
    """
    centres = _zone_means((image.zones, image.values) for image in images)
    excesses = (
        (image.zones, np.maximum(image.values - centres[image.zones], 0) ** 4)
        for image in images
    )
    spreads = _zone_means(excesses) ** 0.25
    return Norms(np.maximum(centres, _LEAST_CENTRE), np.maximum(spreads, _LEAST_SPREAD))


def _zone_means(maps: Iterable[tuple[IntArray, FloatArray]]) -> FloatArray:
    """Average (rows, cols, cues) values by zone, over some (zones, values) pairs."""
    sums = counts = np.zeros((N_ZONES, 1))
    for zones, values in maps:
        index, rows = zones[zones >= 0], values[zones >= 0]
        counts = counts + np.bincount(index, minlength=N_ZONES)[:, None]
        sums = sums + np.transpose([np.bincount(index, x, N_ZONES) for x in rows.T])
    overall = sums.sum(axis=0) / counts.sum()
    means = (sums + _PRIOR_CELLS * overall) / (counts + _PRIOR_CELLS)
    return means.astype(np.float32)


def evidence(distances: Distances, norms: Norms) -> FloatArray:
    """Return the (rows, cols) evidence of a flaw, which is 0 or more."""
    zones, coverage = distances.zones, distances.coverage
    present = None if coverage is None else coverage > 0
    excess = (distances.values - norms.centres[zones]) / norms.spreads[zones]
    if coverage is not None:
        excess *= smooth_cells(coverage, _RIM_WINDOW)[..., None] ** _RIM_POWER

    def strongest(kind: Kind) -> FloatArray:  # of the planes
        return np.maximum.reduce(
            [excess[..., i] for i, x in enumerate(distances.kinds) if x is kind]
        )

    # A cue that sees nothing must not take away from one that does.
    local = sum(w * np.maximum(strongest(kind), 0) for kind, w in _WEIGHTS.items())
    finish = strongest(Kind.FINISH)
    usual = float(np.median(finish if present is None else finish[present]))
    finish = np.minimum(finish, max(_MOST_FINISH, 2 * usual))
    wide = smooth_cells(finish, _WIDE_WINDOW, present)
    total = smooth_cells(np.asarray(local), _LOCAL_WINDOW, present)
    total += _FINISH_WEIGHT * np.maximum(wide, 0)
    return total if present is None else total * present
