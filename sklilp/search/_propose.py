"""Proposes where a crop came from, by looking up the codes of its windows."""

from collections.abc import Sequence

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, batches
from sklilp.detection import Warps
from sklilp.search._buckets import Neighbours, find_neighbours
from sklilp.search._codes import WINDOW, describe
from sklilp.search._crop import Crop
from sklilp.search._refine import Candidates, centred_grid
from sklilp.search._shards import Collection

# The side of a window's middle, which a small error of angle or size hardly moves.
_CORE = 20
_BATCH_PIXELS = 2**16  # compared at once, to stay in the cache


def propose(
    collection: Collection,
    crop: Crop,
    poses: Sequence[Warps],
    n_probes: int,
    count: int,
) -> tuple[Candidates, FloatArray]:
    """Return a candidate for each of `count` near codes, from batches of poses.

    They are sorted by the correlation of the two windows' pixels, which is returned
    too. It tells more than their codes do, and costs far less than an alignment.
    """
    middle = slice((WINDOW - _CORE) // 2, (WINDOW + _CORE) // 2)
    projections, cores = [], []
    for batch in poses:
        windows = crop.sample(batch, centred_grid(WINDOW), n_planes=1)[:, 0]
        projections.append(describe(windows) @ collection.projection)
        cores.append(windows[:, middle, middle].copy())
    tables, firsts = collection.tables, collection.first_windows
    found = find_neighbours(
        tables, firsts, np.concatenate(projections), n_probes, count
    )

    images, centres = collection.locate(found.numbers)
    correlations = _correlate(collection, images, centres, np.concatenate(cores), found)
    asked = Warps.concatenate(poses)[found.queries]
    turn = asked.turn * 1j**found.quarters
    warps = Warps.rigid(asked.shift - turn * centres, turn)
    order = np.argsort(-correlations, kind="stable")
    return Candidates(images, warps, asked.shift).take(order), correlations[order]


def _correlate(
    collection: Collection,
    images: IntArray,
    centres: ComplexArray,
    cores: FloatArray,
    found: Neighbours,
) -> FloatArray:
    correlations = np.empty(len(images))
    corners = centres + centred_grid(_CORE).corner
    for part in batches(len(images), (_CORE, _CORE), _BATCH_PIXELS):
        stored = collection.cut(images[part], corners[part], _CORE)[:, 0]
        asked, quarters = cores[found.queries[part]], found.quarters[part]
        for k in 1, 2, 3:
            asked[quarters == k] = np.rot90(asked[quarters == k], k, axes=(1, 2))
        a, b = stored.reshape(len(asked), -1), asked.reshape(len(asked), -1)
        powers = np.vecdot(a, a) * np.vecdot(b, b)
        correlations[part] = np.vecdot(a, b) / np.sqrt(powers + 1e-9)
    return correlations
