"""The scan of a scene: propose, refine and verify, tile by tile."""

import math
from functools import partial

import numpy as np
from numpy.lib.recfunctions import repack_fields

from sklilp._core import Table, Tile, batches, map_items, split_into_tiles
from sklilp.detection.pose._bank import Bank, Model
from sklilp.detection.pose._locate import locate
from sklilp.detection.pose._propose import Template, propose
from sklilp.detection.pose._pyramid import Pyramid
from sklilp.detection.pose._rounds import (
    MOST_ROUNDS,
    Progress,
    begin,
    next_round,
    run_round,
)
from sklilp.detection.pose._scene import Scene, Units, find_units, read_pyramid
from sklilp.detection.pose._score import EQUAL_WEIGHTS
from sklilp.detection.pose._select import CANDIDATE, SAME_OBJECT, choose, warps_of
from sklilp.detection.pose._verify import reread_hidden
from sklilp.detection.pose._warp import Warps

_TILE_PIXELS, _TILE_SIZES = 384, 12  # A tile's side is at most the larger of these.
_ENLARGEMENT = 1.15  # by which the finest view may be finer than the pyramid
_COARSEST = 3  # times the templates' pitch, beyond which no fit reads the scene
_SCALE_SLACK = 1.05  # by which a measured scale may stray out of range

_WORTH_LOCATING = 0.35  # the score from which a pose is refined at full resolution
_LOCATE_BATCH = 32  # fits


def scan(
    scene: Scene, bank: Bank, n_jobs: int | None = None, verbose: int = 0
) -> Table:
    """Return the candidates in a scene, for `select` to choose from.

    Tiles share one pyramid, so a fit sees across seams, and each proposal belongs
    to one tile. `verbose` shows a bar over the tiles.
    """
    short, long = sorted(scene.shape)
    templates = [
        t for t in bank.templates if t.extent[0] < short and t.extent[1] < long
    ]
    units = find_units(scene) if templates else None
    if units is None:
        return np.empty(0, CANDIDATE)
    coarsest = _COARSEST * max(template.pitch for template in templates)
    pitch = _finest_pitch(bank, short)
    pyramid = read_pyramid(scene, units, pitch=pitch, coarsest=coarsest)

    smallest = min(abs(template.turns[0]) for template in templates)
    tiles = split_into_tiles(scene.shape, max(_TILE_PIXELS, _TILE_SIZES * smallest))
    work = partial(_first_round, pyramid, units.black, bank, templates)
    searched = list(map_items(work, tiles, n_jobs=n_jobs, verbose=verbose))
    go_on = partial(run_round, pyramid, units.black, bank)
    for _ in range(MOST_ROUNDS - 1):
        crowded = next_round(searched, bank, math.prod(scene.shape))
        if not crowded:
            break
        results = map_items(go_on, [searched[k] for k in crowded], n_jobs=n_jobs)
        for index, progress in zip(crowded, results, strict=True):
            searched[index] = progress
    fits = np.concatenate([progress.fits for progress in searched])

    reread_hidden(pyramid, bank, fits)
    _locate_best(scene, units, pyramid, bank, fits)
    sizes = np.array([model.size for model in bank.models])[fits["model"]]
    centres = np.array([model.centre for model in bank.models])[fits["model"]]
    in_range = bank.limits.allow_scales(np.abs(fits["turn"]) / sizes, _SCALE_SLACK)
    on_gap = scene.is_missing_at(fits["shift"] + fits["turn"] * centres)
    fits["is_excluded"] = on_gap | ~in_range
    return repack_fields(fits[list(CANDIDATE.names or ())])


def _finest_pitch(bank: Bank, short_side: int) -> int:
    """Return by how much a scene may shrink before any view of a model would blur."""
    pitch = min(model.size * model.fine.grid.pitch for model in bank.models)
    pitch *= _ENLARGEMENT * bank.limits.scale_range[0]
    return max(1, int(min(pitch, short_side / 4)))


def _first_round(
    pyramid: Pyramid, black: float, bank: Bank, templates: list[Template], tile: Tile
) -> Progress:
    proposals = propose(pyramid, tile, templates)
    return run_round(pyramid, black, bank, begin(bank, tile, proposals))


def _locate_best(
    scene: Scene, units: Units, pyramid: Pyramid, bank: Bank, fits: Table
) -> None:
    """Refine at full resolution the poses that might be reported."""
    best = choose(fits, bank, _WORTH_LOCATING, EQUAL_WEIGHTS, SAME_OBJECT)[0]
    is_shrunk = pyramid.grid.pitch > 1
    for index in np.unique(fits["model"][best]):
        model, own = bank.models[index], best[fits["model"][best] == index]
        for batch in batches(len(own), (1,), 1 if is_shrunk else _LOCATE_BATCH):
            rows = own[batch]
            warps = warps_of(fits[rows])
            source = _close_up(scene, units, model, warps) if is_shrunk else pyramid
            warps = locate(source, model.patches, warps)
            fits["shift"][rows], fits["turn"][rows] = warps.shift, warps.turn


def _close_up(scene: Scene, units: Units, model: Model, warp: Warps) -> Pyramid:
    """Return a pyramid of the scene's own pixels around one object."""
    coarsest = model.patches[0]
    places = warp.place(coarsest.centres)[0]
    pitch = coarsest.grid.pitch * warp.size[0]
    margin = pitch * coarsest.grid.shape[0] + 2
    spans = (
        slice(
            int(np.clip(along.min() - margin, 0, side - 2)),
            int(np.clip(along.max() + margin, 2, side)),
        )
        for along, side in zip((places.imag, places.real), scene.shape, strict=True)
    )
    return read_pyramid(scene, units, coarsest=pitch, tile=Tile(*spans))
