"""Stage 4, verify: weigh what speaks for each fit and what speaks against it."""

from typing import Any, NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, Table, batches
from sklilp.detection.pose._bank import Bank, Model
from sklilp.detection.pose._cues import hue_distance, read_area, read_edges
from sklilp.detection.pose._edges import gradients, match_edges
from sklilp.detection.pose._overlap import Covers, find_overlaps, unrivalled
from sklilp.detection.pose._pyramid import Pyramid
from sklilp.detection.pose._refine import Fits
from sklilp.detection.pose._scene import Pyramids
from sklilp.detection.pose._score import CUES, SOLID_CUES, log_odds, to_score
from sklilp.detection.pose._select import CANDIDATE, MAX_OVERLAP, objects_of
from sklilp.detection.pose._sieve import smallness
from sklilp.detection.pose._statistics import compare_statistics
from sklilp.detection.pose._tones import ToneCues, read_tones
from sklilp.detection.pose._warp import CUBIC, Warps
from sklilp.detection.pose.solid._cascade import SolidFits
from sklilp.detection.pose.solid._cues import read_solids
from sklilp.detection.pose.solid._pose import Poses
from sklilp.detection.pose.solid._survey import GRID, Survey, survey

# A candidate, with the two warps from which its cues can be read again.
FIT = np.dtype(
    [*CANDIDATE.descr, *((name, np.complex128, CUBIC) for name in ("rigid", "bent"))]
)

_BATCH = 2**16  # pixels of the windows that are read at once, to stay in the cache
_TURNED_IN_DEPTH = 0.06  # the support that bending must add to show such a turn
_FULL_VIEW = 6  # the power of the support: an outline that has 0.9 is half in view
_SMALL = 32  # pixels in the scene, under which an object's size is a cue
_ANGLE_SLACK = 3  # degrees by which a measured angle may stray out of range
_OTHER_HUE = 0.3  # the hue distance of about 35 degrees round the colour wheel

# Log-odds that only settle ties: a 6 is likelier than a 9 upside down.
_UPRIGHT_BONUS, _MIRROR_PRICE, _POLARITY_BONUS, _HUE_PRICE = 0.5, 1.0, 0.5, 4.0

# Scores
_HOPELESS = 0.05  # under which neither statistics nor a second reading can help
_MAY_HIDE = 0.35  # from which a fit may lie in front of another
_CONVINCING = 0.9  # from which it needs no second reading


class Reading(NamedTuple):
    """What was read of n fits."""

    cues: FloatArray  # (n, n_cues), in the order of `CUES`
    pose: Warps  # the rigid warp to report
    contrast: FloatArray  # the typical squared gradient on the edges
    polarity: FloatArray
    hue_distance: FloatArray


def verify(pyramids: Pyramids, bank: Bank, fits: dict[int, Any]) -> Table:
    """Return a table of type `FIT`, without the fits that the limits rule out."""
    pictures = {k: own for k, own in fits.items() if isinstance(own, Fits)}
    solids = {k: own for k, own in fits.items() if k not in pictures and len(own.poses)}
    tables = [np.empty(0, FIT)]
    if pictures:
        tables.append(_verify_pictures(pyramids, bank, pictures))
    if solids:
        tables.append(_verify_solids(pyramids, bank, solids))
    return join(*tables)


def join(*tables: Table) -> Table:
    """Concatenate tables of type `FIT`, sparing NumPy a comparison of their fields."""
    return np.concatenate([table.view(np.uint8) for table in tables]).view(FIT)


def _verify_solids(pyramids: Pyramids, bank: Bank, fits: dict[int, SolidFits]) -> Table:
    models: list[Any] = bank.models
    surveyed = Survey.concatenate(
        survey(pyramids.log_gradients, models[index].mesh, own.poses)
        for index, own in fits.items()
    )
    poses = Poses(surveyed.poses)
    table = np.zeros(len(poses), FIT)
    table["model"] = np.repeat(list(fits), [len(own.poses) for own in fits.values()])
    table["shift"], table["turn"] = poses.shift, poses.size
    table["is_solid"], table["similarity"] = True, np.nan
    table["pose"], table["mask"] = poses.numbers, np.packbits(surveyed.masks, axis=1)
    table["preference"] = [
        -_MIRROR_PRICE * models[k].is_mirrored for k in table["model"]
    ]
    for batch in batches(len(table), GRID.shape, _BATCH):
        named, rows = read_solids(pyramids, surveyed.take(batch)), table[batch]
        rows["cues"] = _as_columns(named, SOLID_CUES, len(rows))[:, None]
    return table[bank.limits.allow_angles(poses.angle, _ANGLE_SLACK)]


def _verify_pictures(pyramids: Pyramids, bank: Bank, fits: dict[int, Fits]) -> Table:
    models: list[Any] = bank.models
    tables, contrasts = [np.empty(0, FIT)], [np.empty(0, np.float32)]
    for index, own in fits.items():
        model = models[index]
        for batch in batches(len(own.merit), model.fine.grid.shape, _BATCH):
            rigid, bent, _ = own.take(batch)
            reading = _read(pyramids, model, rigid, bent)
            table = np.zeros(len(rigid), FIT)
            table["model"], table["cues"] = index, reading.cues[:, None]
            table["shift"], table["turn"] = reading.pose.shift, reading.pose.turn
            table["rigid"], table["bent"] = rigid.coefficients, bent.coefficients
            table["preference"] = _preference(model, reading)
            table["similarity"] = np.nan
            allowed = bank.limits.allow_angles(reading.pose.angle, _ANGLE_SLACK)
            if bank.limits.polarity:
                allowed &= reading.polarity > 0
            if bank.limits.color:
                allowed &= reading.hue_distance < _OTHER_HUE
            tables.append(table[allowed])
            contrasts.append(reading.contrast[allowed])
    table = join(*tables)

    hopeful = np.flatnonzero(_lenient_scores(table, bank) > _HOPELESS)
    if len(hopeful):
        owners, bent = table["model"][hopeful], Warps(table["bent"][hopeful])
        groups = [(models[k].reference, bent[owners == k]) for k in fits]
        contrast = np.concatenate(contrasts)[hopeful]
        similarity = compare_statistics(
            pyramids.planes, groups, contrast, bank.n_scales
        )
        table["similarity"][hopeful] = similarity
    return table


def reread_hidden(pyramids: Pyramids, bank: Bank, table: Table) -> None:
    """Give the fits that a likely object overlaps a reading as if it lay in front.

    Solids need none, since they are sought anew behind such objects.
    """
    if table["is_solid"].all():
        return
    models: list[Any] = bank.models
    scores = _lenient_scores(table, bank)
    order = np.argsort(-scores, kind="stable")[: np.sum(scores > _HOPELESS)]
    objects = objects_of(table[order], bank)
    behind, front, share = overlaps = find_overlaps(objects)
    likely = unrivalled(overlaps, len(order), MAX_OVERLAP) & (scores[order] > _MAY_HIDE)
    # A crop's picture holds its ground too, so it tells nothing of what it hides.
    has_outline = np.array([model.has_outline for model in bank.models])
    may_hide = likely & has_outline[table["model"][order]]
    is_settled = to_score(log_odds(table[order], bank.calibration)) > _CONVINCING
    is_settled[behind[likely[front] & (share > MAX_OVERLAP)]] = True  # displaced
    partly = may_hide[front] & ~(is_settled | table["is_solid"][order])[behind]
    behind, front = order[behind[partly]], front[partly]

    for index in np.unique(table["model"][behind]):
        model, own = models[index], behind[table["model"][behind] == index]
        own = np.unique(own)
        for batch in batches(len(own), model.fine.grid.shape, _BATCH):
            rows = own[batch]
            fits, pairs = np.nonzero(rows[:, None] == behind)
            covers = Covers(objects, front[pairs], fits)
            rigid, bent = Warps(table["rigid"][rows]), Warps(table["bent"][rows])
            table["cues"][rows, 1] = _read(pyramids, model, rigid, bent, covers).cues


def _as_columns(named: dict[str, Any], names: list[str], n_fits: int) -> FloatArray:
    cues = np.zeros((n_fits, FIT["cues"].shape[1]), np.float32)
    for column, name in enumerate(names):
        cues[:, column] = named[name]
    return cues


def _lenient_scores(table: Table, bank: Bank) -> FloatArray:
    """Score fits without the cues that two touching objects hold against each other."""
    without = "surplus", "overhang", "stray_in_full_view"
    return to_score(log_odds(table, bank.calibration, without=without))


def _read(
    pyramids: Pyramids,
    model: Model,
    rigid: Warps,
    bent: Warps,
    covers: Covers | None = None,
) -> Reading:
    """Read the cues. What is off the scene or behind `covers` is left out of them."""
    pyramid, surface, view = pyramids.planes, model.surface, model.outline
    windows = pyramid.sample(rigid, view.grid)
    matches = match_edges(gradients(windows), view.edges, 1.0)
    visible = _visibility(pyramid, rigid, view.edges.points, covers)
    stiff = read_edges(matches, view.edges, visible, surface.is_cut_out)
    tones = ToneCues()
    if model.tones is not None:
        visible = _visibility(pyramid, rigid, model.tones.points, covers)
        tones = read_tones(windows, model.tones, visible)

    view = model.fine
    windows = pyramid.sample(bent, view.grid)
    gradient = gradients(windows)
    matches = match_edges(gradient, view.edges, 1.0)
    visible = _visibility(pyramid, bent, surface.points, covers)
    at_edges = visible[:, view.edges.pixels]
    edges = read_edges(matches, view.edges, at_edges, surface.is_cut_out)
    area = read_area(windows, gradient, matches.contrast, surface, visible)

    # The rigid fit is the steadier, unless the object has clearly turned in depth.
    straight, bend = bent.straighten(model.terms)
    pose = straight.where(edges.support - stiff.support > _TURNED_IN_DEPTH, rigid)
    # If the whole outline shows clearly, neither noise nor something in front can
    # excuse a different inside.
    in_full_view = surface.has_outline * stiff.support**_FULL_VIEW
    named = edges._asdict() | area._asdict() | tones._asdict()
    named |= {
        "bias": 1,
        "rigid_support": stiff.support,
        "rigid_weakest": stiff.weakest,
        "bend": bend,
        "lacking_in_full_view": in_full_view * area.lacking,
        "stray_in_full_view": in_full_view * area.stray,
        "smallness": smallness(pose, _SMALL),
        "has_outline": surface.has_outline,
    }
    cues = _as_columns(named, CUES, len(bent))
    hues = hue_distance(windows, pyramids.black, surface, visible)
    return Reading(cues, pose, matches.contrast, edges.polarity, hues)


def _visibility(
    pyramid: Pyramid, warps: Warps, points: ComplexArray, covers: Covers | None
) -> FloatArray:
    visible = pyramid.sees(warps, points)
    return visible if covers is None else visible * ~covers.hide(warps.place(points))


def _preference(model: Model, reading: Reading) -> FloatArray:
    """Favour, among equally good fits, the one that is most as the model's picture."""
    return np.asarray(
        _UPRIGHT_BONUS * np.cos(np.radians(reading.pose.angle))
        - _MIRROR_PRICE * model.is_mirrored
        + _POLARITY_BONUS * reading.polarity
        - _HUE_PRICE * reading.hue_distance
    )
