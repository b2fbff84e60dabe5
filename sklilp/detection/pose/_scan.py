"""The scan of a scene: propose, refine and verify, tile by tile."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import repack_fields
from numpy.typing import NDArray

from sklilp._core import FloatArray, Table, Tile, is_flat, map_items, split_into_tiles
from sklilp.detection.pose._align import straighten
from sklilp.detection.pose._bank import Bank
from sklilp.detection.pose._propose import Proposals, Template, propose
from sklilp.detection.pose._refine import SURE, Fits, in_range, polish, sift
from sklilp.detection.pose._sampling import N_TERMS, Pyramid, build_pyramid
from sklilp.detection.pose._score import (
    CUES,
    DEFAULT_THRESHOLD,
    EQUAL_WEIGHTS,
    read_cues,
    score,
)
from sklilp.detection.pose._select import (
    POSE,
    SAME_PLACE,
    find_overlaps,
    rank,
    unrivalled,
)
from sklilp.detection.pose._verify import compare_statistics

_CANDIDATE = np.dtype(
    [*POSE, ("cues", np.float32, (2, len(CUES))), ("similarity", np.float32, 4)]
)
_WARPS = [(name, np.complex128, N_TERMS) for name in ("rigid", "bent")]
_FIT = np.dtype([*_CANDIDATE.descr, *_WARPS, ("promise", np.float64)])

_TILE = 384  # the largest side of a tile, unless all objects are large
_CLOSEST = 24  # pixels between objects, on average over a tile, in the densest crowd
_OUTCLASSED = 0.2  # the lead in promise by which a fit ends its rivals
_TURNED = 0.06  # the support that bending adds to an object turned in depth
_LIKELY = 0.35  # the score from which a fit may hide another
_HOPEFUL = 0.03  # and that from which a hidden one is read again


class _Scene(NamedTuple):
    pyramid: Pyramid
    floor: float  # gradients under this count as blank
    levels: list[list[Template]]  # the templates that fit in it, level by level


def scan(
    scene: FloatArray, bank: Bank, n_jobs: int | None = None, verbose: int = 0
) -> Table:
    """Return the candidates in an (h, w) scene, for `select` to choose from.

    Tiles share one pyramid, so a fit sees across seams, and each proposal belongs
    to one tile. NaN marks a missing pixel, on which no candidate is centred.
    `verbose` shows a bar over the tiles.
    """
    templates = _fitting_templates(bank, *sorted(scene.shape))
    low, high = (float(f.reduce(scene, axis=None)) for f in (np.fmin, np.fmax))
    if not templates or math.isnan(low) or is_flat(low, high):
        return np.empty(0, _CANDIDATE)
    picture = ((scene - low) / (high - low)).astype(np.float32, copy=False)
    levels = [
        [t for t in templates if t.level == k]
        for k in sorted({t.level for t in templates})
    ]
    spread = float(picture.std(where=~np.isnan(picture)))
    prepared = _Scene(build_pyramid(picture), 0.03 * spread, levels)

    smallest = min(abs(template.turns[0]) for template in templates)
    tiles = split_into_tiles(scene.shape, max(_TILE, 12 * smallest))
    work = partial(_scan_tile, prepared, bank)
    fits = np.concatenate(list(map_items(work, tiles, n_jobs=n_jobs, verbose=verbose)))
    _excuse_hidden_parts(prepared.pyramid, bank, fits)
    if prepared.pyramid.known.size:
        fits = _off_the_gaps(scene, bank, fits)
    return repack_fields(fits[list(_CANDIDATE.names or ())])


def _off_the_gaps(scene: FloatArray, bank: Bank, fits: Table) -> Table:
    """Drop the fits centred on a missing pixel, and worse fits of the same objects."""
    fits = fits[rank(fits, EQUAL_WEIGHTS, 0)[0]]
    rows, cols = (
        np.rint(fits[axis]).astype(np.intp).clip(0, side - 1)
        for axis, side in zip(("row", "col"), scene.shape, strict=True)
    )
    dropped = np.isnan(scene[rows, cols])
    better, worse, share = overlaps = find_overlaps(fits, bank)
    winners = dropped & unrivalled(overlaps, len(fits))
    dropped[worse[winners[better] & (share > SAME_PLACE)]] = True
    return fits[~dropped]


def _fitting_templates(bank: Bank, short: int, long: int) -> list[Template]:
    """Leave out models, and sizes of them, that are too large for the scene."""
    fits = [model.side * bank.scale_range[0] <= long for model in bank.models]
    return [
        template
        for template in bank.templates
        if fits[template.model]
        and template.extent[0] < short
        and template.extent[1] < long
    ]


def _scan_tile(scene: _Scene, bank: Bank, tile: Tile) -> Table:
    found = [propose(scene.pyramid, tile, scene.floor, level) for level in scene.levels]
    proposals = Proposals(*map(np.concatenate, zip(*found, strict=True)))
    area = math.prod(tile.shape)
    sizes = np.array([model.size for model in bank.models])
    efforts = np.maximum(area / np.maximum(256, 5 * sizes) ** 2, 1)
    rooms = area / np.maximum(bank.scale_range[0] * sizes, _CLOSEST) ** 2
    while True:
        refined = _refine(scene.pyramid, bank, proposals, efforts, rooms)
        fits = _verify(scene.pyramid, bank, refined)
        # Where most of a quota proved real, the tile is crowded and holds more.
        real = (fits["promise"] < SURE) & (
            score(fits, EQUAL_WEIGHTS) >= DEFAULT_THRESHOLD
        )
        crowded = np.bincount(fits["model"][real], minlength=len(sizes)) >= 3 * efforts
        crowded &= efforts < rooms / 3
        if not crowded.any():
            return fits
        efforts[crowded] *= 3


def _refine(
    pyramid: Pyramid,
    bank: Bank,
    proposals: Proposals,
    efforts: FloatArray,
    rooms: FloatArray,
) -> dict[int, Fits]:
    """Return the fits of each model that has any."""
    sifted = {}
    for index in np.unique(proposals.models).tolist():
        own = tuple(field[proposals.models == index] for field in proposals[1:])
        limits = bank.scale_range, efforts[index], rooms[index]
        sifted[index] = sift(pyramid, bank.models[index], own, *limits)
    if not sifted:
        return {}
    rivals = Fits(*map(np.concatenate, zip(*sifted.values(), strict=True)))
    refined = {}
    for index, fits in sifted.items():
        keep = ~_outclassed(fits, rivals)
        if keep.any():
            refined[index] = polish(pyramid, bank.models[index], fits.take(keep))
    return refined


def _outclassed(fits: Fits, rivals: Fits) -> NDArray[np.bool_]:
    """Tell which fits have a much better rival of about their place and size."""
    sizes = np.abs(fits.rigid[:, 1:2])
    close = np.abs(fits.rigid[:, :1] - rivals.rigid[:, 0]) < 0.3 * sizes
    close &= np.abs(np.log(np.abs(rivals.rigid[:, 1]) / sizes)) < 0.4
    return np.asarray(
        (close & (rivals.promise > fits.promise[:, None] + _OUTCLASSED)).any(1)
    )


def _verify(pyramid: Pyramid, bank: Bank, refined: dict[int, Fits]) -> Table:
    tables, windows = [np.empty(0, _FIT)], []
    for index, fits in refined.items():
        model = bank.models[index]
        table = np.zeros(len(fits.rigid), _FIT)
        table["model"] = index
        table["rigid"], table["bent"], table["promise"] = fits
        cues, gain = read_cues(pyramid, model, fits.rigid, fits.bent)
        table["cues"] = cues[:, None]
        # The rigid fit is the steadier, unless the object has clearly turned in depth.
        straight = straighten(fits.bent, model.fine.edges.points)
        warps = np.where(gain[:, None] > _TURNED, straight, fits.rigid)
        centres = warps[:, 0] + warps[:, 1] * model.centre
        table["row"], table["col"] = centres.imag, centres.real
        table["angle"] = (360 - np.angle(warps[:, 1], deg=True)) % 360
        table["scale"] = np.abs(warps[:, 1]) / model.size
        keep = in_range(warps, model, bank.scale_range)
        if keep.any():
            tables.append(table[keep])
            windows.append((model.reference, fits.bent[keep]))
    table = np.concatenate(tables)
    if windows:
        table["similarity"] = compare_statistics(pyramid, windows, bank.n_scales)
    return table


def _excuse_hidden_parts(pyramid: Pyramid, bank: Bank, fits: Table) -> None:
    """Read again the fits that a likely object overlaps, as if it lay in front."""
    order, scores = rank(fits, EQUAL_WEIGHTS, _HOPEFUL)
    behind, front, share = overlaps = find_overlaps(fits[order], bank)
    likely = unrivalled(overlaps, len(order)) & (scores >= _LIKELY)
    displaced = np.isin(behind, behind[likely[front] & (share > SAME_PLACE)])
    partly = likely[front] & ~displaced
    behind, front = order[behind[partly]], order[front[partly]]
    for index in np.unique(behind):
        fit, others = fits[index : index + 1], fits[front[behind == index]]
        covers = [(bank.models[other["model"]], other["rigid"]) for other in others]
        warps = fit["rigid"].copy(), fit["bent"].copy()
        model = bank.models[fit["model"][0]]
        fit["cues"][:, 1] = read_cues(pyramid, model, *warps, covers)[0]
