"""Fits the pose method's score, and prints its `CALIBRATION` for ``_score.py``.

Run as ``python -m benchmarks.fit_pose_score DATA [--held-out]``. DATA is as for
``benchmarks.detection``, with ``finding`` too. Its geon scenes are never fitted on.
``--held-out`` instead tests each set under a fit that leaves that set out, and
shows what the joint statistics add.
"""

import sys
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks import detection as scenery
from benchmarks import drawn_cases as drawn
from benchmarks.finding_cases import (
    ONE_LETTER,
    Case,
    count,
    load_cases,
    read_pixels,
    summarize,
)
from benchmarks.geon_scenes import load_geons
from benchmarks.tables import print_header, print_row
from sklilp.detection import pose
from sklilp.detection.pose._overlap import find_overlaps
from sklilp.detection.pose._score import (
    CALIBRATION,
    CUES,
    EQUAL_WEIGHTS,
    SHARPNESS,
    Calibration,
    combine,
    log_odds,
)
from sklilp.detection.pose._select import MAX_OVERLAP, describe, objects_of

COMMON = "bias support hidden bend smallness statistics "
TONES = "surplus overhang shortfall "
ASKED = {  # the cues that each of the four logistic models may use
    "shape": COMMON + TONES + "rigid_support rigid_weakest figure standout",
    "look": COMMON + TONES + "has_outline weakest agreement inverted detail",
    "edges": COMMON
    + "has_outline rigid_weakest weakest agreement inverted lacking stray",
    "inside": TONES
    + "bias has_outline lacking stray lacking_in_full_view stray_in_full_view",
}
AGAINST = (TONES + "bend smallness inverted lacking stray").split()
AGAINST += "lacking_in_full_view", "stray_in_full_view"
BOUNDS = {
    "bias": (-np.inf, np.inf),
    "has_outline": (-np.inf, np.inf),
    "hidden": (-14, -5),  # An object at the border is neither lost nor invented.
    "detail": (0, 10),  # The sets differ in it, and it must not stand for which.
}
OUTLIERS = 0.004  # the chance of any outcome, so that hopeless cases do not steer
RIDGE = 0.005
REAL_WEIGHT = 3  # of a place in a real scene; those in drawn ones have 0.3 to 3


class Sample(NamedTuple):
    """The candidates in one case."""

    case: Case
    weight: float
    bank: pose.Bank
    candidates: np.ndarray
    right: np.ndarray  # whether each is on an object of its model
    place: np.ndarray  # which it competes for; -1 if it counts neither way


def as_picture(model):
    channels = np.moveaxis(np.atleast_3d(model), -1, 0)
    channels = channels / 255 if model.dtype == np.uint8 else channels
    return np.concatenate([channels, np.ones_like(channels[:1])])


def observe(weighted_cases):
    """Yield a `Sample` of each (weight, case)."""
    models = bank = None
    for weight, case in weighted_cases:
        if case.models is not models:
            models, pictures = case.models, list(map(as_picture, case.models))
            silhouettes = list(map(pose.find_silhouette, pictures))
            bank = pose.build_bank(pictures, silhouettes, pose.Limits(), 4)
        candidates = pose.scan(pose.Scene(np.atleast_3d(case.scene)), bank)
        yield Sample(case, weight, bank, *label(case, bank, candidates))


def label(case, bank, candidates):
    """Sort candidates, the right ones first, and group those that are rivals."""
    poses = describe(candidates, np.zeros(len(candidates)), bank)

    def is_near(row, col):
        return np.hypot(poses["row"] - row, poses["col"] - col) < case.tolerance

    right, ignored = np.zeros((2, len(poses)), bool)
    for model, row, col in case.truth:
        right |= is_near(row, col) & (poses["model"] == model)
    for row, col in case.ignore:
        ignored |= is_near(row, col)
    ignored |= candidates["is_excluded"]
    order = np.lexsort((-log_odds(candidates, bank.calibration), ~right, ignored))
    candidates, right, ignored = candidates[order], right[order], ignored[order]
    place = np.arange(len(order))
    overlaps = find_overlaps(objects_of(candidates, bank))
    for better, worse, share in zip(*overlaps, strict=True):
        is_open = place[better] == better < worse == place[worse]
        if is_open and share > MAX_OVERLAP:
            place[worse] = better
    return candidates, right, np.where(ignored, -1, place)


def fit(samples, without=()):
    """Return the `Calibration` under which the truth is likeliest.

    At each place, the candidates and "nothing here" compete by their odds. The search
    starts from the calibration in force, which decides only which way is which.
    """
    counts = [len(sample.place) for sample in samples]
    place = np.concatenate([sample.place for sample in samples])
    used = place >= 0
    candidates = np.concatenate([sample.candidates for sample in samples])[used]
    right = np.concatenate([sample.right for sample in samples])[used]
    weight = np.repeat([sample.weight for sample in samples], counts)[used]
    place = (place + np.repeat(np.cumsum(counts) - counts, counts))[used]
    _, first, place = np.unique(place, return_index=True, return_inverse=True)
    weight, empty = weight[first], np.bincount(place, right) == 0

    similarity = candidates["similarity"]
    close_calls = np.abs(log_odds(candidates, CALIBRATION)) < 3
    borderline = np.nanmean(similarity[close_calls], axis=0, dtype=float).round(2)
    lead = np.nansum((similarity - borderline) * EQUAL_WEIGHTS, axis=1)
    x = np.dstack([candidates["cues"], np.tile(lead[:, None], 2)])
    mean, spread = x.mean(axis=(0, 1)), x.std(axis=(0, 1))
    mean[0], spread[0] = 0, 1  # the bias
    x = (x - mean) / spread
    in_the_open, behind = x[:, 0].copy(), x[:, 1].copy()
    has_two = np.flatnonzero((in_the_open != behind).any(axis=1))
    ridge = np.append(0, RIDGE / spread[1:] ** 2)

    def loss(flat):
        gains, cues = flat.reshape(len(ASKED), -1), in_the_open.copy()
        readings = (combine(x[has_two] @ gains.T) for x in (in_the_open, behind))
        better = has_two[np.less(*readings)]
        cues[better] = behind[better]
        sums = cues @ gains.T
        odds = np.exp(combine(sums).clip(-60, 60))
        total = np.bincount(place, odds) + 1
        chance = (np.bincount(place, odds * right) + empty) / total
        pull = (weight / (chance + OUTLIERS) / total)[place] * odds
        pull *= chance[place] - right
        shares = softmax(SHARPNESS * sums[:, :-1], axis=1), expit(-sums[:, -1:])
        gradient = (pull[:, None] * np.hstack(shares)).T @ cues + 2 * ridge * gains
        value = -weight @ np.log(chance + OUTLIERS) + np.sum(ridge * gains**2)
        return value, gradient.ravel()

    low, high = (bound * spread for bound in bounds_of_gains(without))
    start = np.array(list(CALIBRATION.gains.values()), float).T
    start[:, 0] += start @ mean
    start = (start * spread).clip(low, high).ravel()
    bounds = np.column_stack([low.ravel(), high.ravel()])
    flat = minimize(loss, start, jac=True, bounds=bounds).x

    gains = flat.reshape(low.shape) / spread
    gains[:, 1:] = gains[:, 1:].round(1)
    gains[:, 0] = (gains[:, 0] - gains @ mean).round(1)
    columns = (tuple(gain or 0 for gain in column) for column in gains.T.tolist())
    named = dict(zip(CALIBRATION.gains, columns, strict=True))
    return Calibration(named, tuple(borderline.tolist()))


def bounds_of_gains(without):
    """More of a good thing may never lower a score, nor more of a bad one raise it."""
    low, high = np.zeros((2, len(ASKED), len(CALIBRATION.gains)))
    for row, asked in enumerate(ASKED.values()):
        for column, name in enumerate(CALIBRATION.gains):
            if name in asked.split() and name not in without:
                usual = (-np.inf, 0) if name in AGAINST else (0, np.inf)
                low[row, column], high[row, column] = BOUNDS.get(name, usual)
    # An object with an outline has better evidence than a crop's few edges.
    high[list(ASKED).index("edges"), CUES.index("has_outline")] = -25
    return low, high


def gather(data):
    """Return the samples of each set."""
    grounds, rng = scenery.textures(data), np.random.default_rng(0)
    sets = {
        "drawn geons": drawn.solids(grounds, rng),
        "letters in clutter": drawn.letters_in_clutter(grounds, rng),
        "printed sheets": drawn.printed_sheets(rng),
        "backlit parts": drawn.backlit_parts(rng),
        "badges": drawn.badges(rng),
        "crops": drawn.crops(drawn.crop_sources(data, rng), rng),
        "small crops": drawn.small_crops(drawn.crop_sources(data, rng), rng),
        "crowds": drawn.crowds(grounds, rng),
        "clutter": drawn.clutter(grounds, rng),
        "COIL 1 to 5": drawn.turned_objects(data, range(5), 24, grounds, rng),
        "COIL 6 to 10": drawn.turned_objects(data, range(5, 10), 24, grounds, rng),
    }
    for name, cases in load_cases(data / "finding").items():
        sets[name] = [(REAL_WEIGHT, case) for case in cases]
    return {name: list(observe(cases)) for name, cases in sets.items()}


def evaluate(samples, calibration):
    """Return the numbers right, false and present in each sample."""
    counts = []
    for sample in samples:
        bank = sample.bank._replace(calibration=calibration)
        found = pose.select(
            sample.candidates, bank, pose.DEFAULT_THRESHOLD, EQUAL_WEIGHTS
        )
        counts.append(count(sample.case, found[["model", "row", "col"]].tolist()))
    return counts


def print_calibration(sets):
    samples = list(chain(*sets.values()))
    gains, borderline = fit(samples)
    print(
        f"# Fitted on {len(samples)} cases.\nCALIBRATION = Calibration(\n    gains={{"
    )
    for name, column in gains.items():
        print(f'        "{name}": {column},')
    print(f"    }},\n    borderline={borderline},\n)")


def geon_scenes(data):
    """Return the samples of each condition of the test scenes."""
    paths, labels, conditions = load_geons(data)
    models, sets = list(map(read_pixels, paths)), {}
    for name, (scenes, truth) in conditions.items():
        truth = [[(labels.index(x[0]), *x[1:3]) for x in objects] for objects in truth]
        pairs = zip(map(read_pixels, scenes), truth, strict=True)
        sets[name] = list(observe((0, Case(models, *pair, 16)) for pair in pairs))
    return sets


def print_held_out(sets, tests):
    def image_of(name):  # The two sets of letters are of one image.
        return "letters" if name == ONE_LETTER else name

    muted = CALIBRATION._replace(gains=CALIBRATION.gains | {"statistics": (0, 0, 0, 0)})
    blind = fit(list(chain(*sets.values())), without=["statistics"])
    columns = "Statistics at 0", "Refitted without them"
    print_header("F1 (right / false)", "Set", "In force", "Left out", *columns)
    for name, samples in sets.items():
        rest = (sets[other] for other in sets if image_of(other) != image_of(name))
        calibrations = CALIBRATION, fit(list(chain(*rest))), muted, blind
        print_row(name, *(summarize(evaluate(samples, x)) for x in calibrations))
    print_header("Geon scenes wholly right", "Scenes", "In force", *columns)
    for name, samples in tests.items():
        counts = (evaluate(samples, x) for x in (CALIBRATION, muted, blind))
        print_row(name, *(sum(r == n and not f for r, f, n in x) for x in counts))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if "--held-out" in sys.argv:
        print_held_out(gather(folder), geon_scenes(folder))
    else:
        print_calibration(gather(folder))
