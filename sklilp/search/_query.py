"""The search for one crop, in rounds that look ever harder."""

import math
from collections.abc import Iterator
from itertools import chain, cycle, islice
from typing import NamedTuple

import numpy as np

from sklilp._core import BoolArray, FloatArray, Table
from sklilp.detection import Warps
from sklilp.search._crop import Crop
from sklilp.search._detail import PITCH
from sklilp.search._propose import propose
from sklilp.search._refine import Candidates
from sklilp.search._shards import Collection
from sklilp.search._verify import Matches, distinct, screen, verify

_FIELDS = [("image", np.int64)]
_FIELDS += [(name, np.float64) for name in ("row", "col", "angle", "scale", "score")]

_BEYOND_DOUBT = 0.6  # the score that ends a search; chance stays well below it
_N_CARRIED = 2  # doubtful matches that are aligned again in the next round
_SCALE_SLACK = 1.2  # A match this far outside the range has come off its candidate.
# A window of the same ground correlates with the crop at least this well, as a share
# of what the known match does.
_COPY_SHARE = 0.85


class Settings(NamedTuple):
    """The estimator's parameters, checked."""

    k: int
    threshold: float
    scale_range: tuple[float, float]
    max_rounds: int
    early_stopping: bool


class _Effort(NamedTuple):
    """How much each stage of a round takes on."""

    n_places: int  # on the crop, each with a batch of poses
    n_probes: int  # buckets for each pose
    n_neighbours: int
    n_screened: int
    n_verified: int


# Three crops in four are found with the first, and most others with the second.
_GLANCE = _Effort(1, 40, 64, 2, 2)
_LOOK = _Effort(2, 48, 512, 64, 4)
_DIG = _Effort(4, 64, 4000, 400, 6)
_COPIES = _Effort(2, 32, 32, 3, 3)


def search(collection: Collection, picture: FloatArray, settings: Settings) -> Table:
    """Return the table of an (h, w) crop, which is overwritten."""
    crop = Crop.of(picture, settings.scale_range)
    matches = Matches(Candidates.none(), np.empty(0))
    for view, poses, effort in islice(_rounds(crop), settings.max_rounds):
        found, _ = propose(
            collection, view, poses, effort.n_probes, effort.n_neighbours
        )
        doubtful = matches.take(np.flatnonzero(matches.scores < _BEYOND_DOUBT))
        carried = doubtful.candidates.take(slice(_N_CARRIED))
        matches = _add_matches(collection, view, matches, found, effort, carried)
        enough = max(_BEYOND_DOUBT, settings.threshold)
        if settings.early_stopping and matches.scores.max(initial=0) >= enough:
            break
    if matches.scores.max(initial=0) >= _BEYOND_DOUBT:
        matches = _add_copies(collection, crop, matches, settings.k)
    return _tabulate(
        matches.take(np.flatnonzero(matches.scores >= settings.threshold))
    )[: settings.k]


def _rounds(crop: Crop) -> Iterator[tuple[Crop, list[Warps], _Effort]]:
    """Yield rounds without end: a view of the crop, batches of poses, and an effort.

    Every other round ignores the crop's strongest edges, if it has any that stand out,
    since they may belong to something that covers it.
    """

    def round_on(view: Crop, poses: Iterator[list[Warps]], effort: _Effort):
        return view, list(chain.from_iterable(islice(poses, effort.n_places))), effort

    plain = crop, crop.poses()
    yield round_on(*plain, _GLANCE)
    yield round_on(*plain, _LOOK)
    bare = crop.without_strong_edges()
    other = plain if bare is None else (bare, bare.poses())
    yield round_on(*other, _LOOK)
    for view in cycle([plain, other]):
        yield round_on(*view, _DIG)


def _add_copies(
    collection: Collection, crop: Crop, matches: Matches, k: int
) -> Matches:
    """Look for the same ground in other images, at the best match's angle and size.

    Overlapping tiles and frames of a film show it so. With these two known, a few
    poses find what the rounds may have passed over.
    """
    poses = crop.shifted_poses(matches.candidates.warps.turn[0], _COPIES.n_places)
    effort = _Effort(*_COPIES[:2], *(n * math.ceil(k / 3) for n in _COPIES[2:]))
    found, likeness = propose(collection, crop, [poses], *effort[1:3])
    sure = matches.candidates.take(matches.scores >= _BEYOND_DOUBT)
    is_known = _coincide(found, sure, crop).any(axis=1)
    least = _COPY_SHARE * likeness[is_known].max(initial=_COPY_SHARE)
    found = found.take((likeness > least) & ~is_known)
    return _add_matches(collection, crop, matches, found, effort, Candidates.none())


def _add_matches(
    collection: Collection,
    crop: Crop,
    matches: Matches,
    found: Candidates,
    effort: _Effort,
    carried: Candidates,
) -> Matches:
    """Verify the best of some candidates, and keep the best match at each place."""
    if not len(found.images):
        return matches
    found = found.take(slice(2 * effort.n_screened))
    found = found.take(distinct(found)[: effort.n_screened])
    if len(found.images) > effort.n_verified:
        found = screen(collection, crop, found, effort.n_verified)
    new = verify(collection, crop, Candidates.concatenate(found, carried))
    candidates = Candidates.concatenate(matches.candidates, new.candidates)
    scores = np.concatenate([matches.scores, new.scores])
    smallest, largest = crop.scale_range
    scales = PITCH / candidates.warps.size
    is_sound = (smallest / _SCALE_SLACK < scales) & (scales < largest * _SCALE_SLACK)
    order = np.lexsort([candidates.images, -scores])
    ranked = Matches(candidates, scores).take(order[is_sound[order]])
    is_repeat = np.tril(_coincide(ranked.candidates, ranked.candidates, crop), -1)
    return ranked.take(np.flatnonzero(~is_repeat.any(axis=1)))


def _coincide(first: Candidates, second: Candidates, crop: Crop) -> BoolArray:
    """Tell, for each pair, whether they lie within half a crop on one image."""
    apart = np.abs(first.centres[:, None] - second.centres) * second.warps.size
    return (first.images[:, None] == second.images) & (apart < min(crop.shape) / 2)


def _tabulate(matches: Matches) -> Table:
    candidates = matches.candidates
    table = np.empty(len(matches.scores), _FIELDS)
    centres = PITCH * candidates.centres
    table["image"], table["score"] = candidates.images, matches.scores
    table["row"], table["col"] = centres.imag, centres.real
    # The warps lead from the image to the crop, and the table the other way.
    table["angle"] = -candidates.warps.angle
    table["scale"] = PITCH / candidates.warps.size
    return table
