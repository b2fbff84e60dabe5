"""Fits the coefficients of the pose method's score, and prints them for ``_score.py``.

Run as ``python -m benchmarks.fit_pose_score DATA [--held-out]``. DATA is as for
``benchmarks.detection``, but its geon scenes are never read. ``--held-out`` instead
fits on each five of the COIL objects, and tests on the other five.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from scipy.optimize import minimize
from scipy.special import softmax
from skimage import color
from skimage import data as samples

from benchmarks import detection as scenery
from sklilp.datasets import GEON_NAMES, make_geon_scenes, make_geons
from sklilp.detection.pose import _score, build_bank, scan

SIZES = {"scale_range": (0.7, 1.4)}
RENDERED = [  # a weight, which is low where errors are excusable, and the options
    (3, SIZES),
    (3, {"occlusion": 0.25}),
    (3, {"texture": 0.4, "noise": 0.2}),
    (3, {"n_objects": 2, "n_distractors": 3}),
    (3, {"n_objects": 0, "n_distractors": 4, "texture": 0.2}),
    (0.6, {"max_tilt": 15, "n_distractors": 2, **SIZES}),
    (0.6, {"texture": 0.8, **SIZES}),
]
PHOTOGRAPHS = [
    "rocket",
    "astronaut",
    "camera",
    "coffee",
    "chelsea",
    "coins",
    "page",
    "text",
    "clock",
]
HALVES = range(5), range(5, 10)
OUTLIERS = 0.004  # the chance of any outcome, so that hopeless cases do not steer
RIDGE = 0.1  # by cross-validation on the scenes drawn here
HIDDEN_PRICE = 14  # at most; likewise


class Sample(NamedTuple):
    """The candidates of some scenes."""

    cues: np.ndarray
    similarity: np.ndarray
    place: np.ndarray  # the first candidate on the same object, or itself
    right: np.ndarray
    weight: np.ndarray


def observe(weight, models, scenes, tolerance=None):
    """Yield a sample of each (scene, objects), an object being (model, row, col)."""
    pictures = [np.stack([model, np.ones_like(model)]) for model in models]
    bank = build_bank(pictures, (0.6, 1.6), 4)
    for scene, objects in scenes:
        found = scan(scene, bank)
        sizes = found["scale"] * [bank.models[k].size for k in found["model"]]
        place, right = np.arange(len(found)), np.zeros(len(found), bool)
        for model, row, col in objects:
            distance = np.hypot(found["row"] - row, found["col"] - col)
            hit = distance < (tolerance or len(models[0]) / 4)
            hit &= found["model"] == model
            if hit.any():
                near = distance < np.maximum(sizes, np.median(sizes[hit])) / 2
                place[hit | near & ~right] = hit.argmax()
                right |= hit
        weights = np.full(len(found), weight)
        yield Sample(found["cues"], found["similarity"], place, right, weights)


def cut(scenes, reach):
    """Yield the scenes with their top border `reach` pixels above the first object."""
    for scene, objects in scenes:
        top = max(0, int(min((row for _, row, _ in objects), default=0) - reach))
        yield scene[top:], [(model, row - top, col) for model, row, col in objects]


def render(names, n_scenes, options, rng):
    seed = int(rng.integers(10**4, 10**9))
    scenes, tables = make_geon_scenes(n_scenes, names, random_state=seed, **options)
    truth = [[(names.index(t["label"]), t["row"], t["col"]) for t in x] for x in tables]
    return list(zip(scenes, truth, strict=True))


def lay(scenes, grounds, rng):
    """Yield scenes rendered on black with a photographed ground in its place."""
    for scene, objects in scenes:
        ground = grounds[rng.integers(len(grounds))]
        top, left = rng.integers(256, size=2)
        ground = ground[top : top + 256, left : left + 256] * rng.uniform(0.3, 0.7)
        yield scene + ground * (1 - scene / 0.15).clip(0, 1), objects


def solids(grounds, rng):
    for index in range(24):
        names = rng.choice(GEON_NAMES, 3, replace=False).tolist()
        names = names if index % 2 else scenery.NAMES
        models = make_geons(names)[0]
        sets = [(weight, render(names, 7, kind, rng)) for weight, kind in RENDERED]
        marked = render(names, 16, {"n_objects": 2, "noise": 0.2}, rng)
        for weight, scenes in [*sets, (3, lay(marked, grounds, rng))]:
            weight = min(weight, 1) if index % 2 else weight  # some are near twins
            yield from observe(weight, models, scenes)
        yield from observe(0.6, models, cut(render(names, 5, {}, rng), 18))
    names = list(GEON_NAMES)
    yield from observe(0.6, make_geons(names)[0], render(names, 20, SIZES, rng))


def letter(character, side):
    font = ImageFont.truetype(findfont("DejaVu Sans:bold"), int(0.8 * side))
    image = Image.new("L", (side, side))
    ImageDraw.Draw(image).text((side / 2, side / 2), character, 255, font, "mm")
    return np.asarray(image) / 255


def letters(grounds, rng):
    for side in 5 * (24, 40, 64, 100):
        masks = [letter(c, side) for c in rng.permutation(list("AGK4&S?Rxe@Q"))[:6]]
        centres, scenes = side * np.array([(1, 1), (1, 3), (3, 1), (3, 3)]), []
        for ground in rng.integers(len(grounds), size=4):
            scene = grounds[ground][: 4 * side, : 4 * side] * rng.choice([0, 0.7, 1])
            ink, chosen = float(scene.mean() < 0.5), rng.permutation(6)[:4]
            objects = [(k, *at) for k, at in zip(chosen, centres, strict=True)]
            for k, *centre in objects:
                pose = centre, rng.uniform(0, 360), rng.uniform(0.8, 1.4)
                scene += scenery.move(masks[k], scene.shape, *pose) * (ink - scene)
            scenes.append((scene, objects))
        yield from observe(0.6, masks[:3], scenes)


def crops(data, rng):
    paths = sorted((data / "aerial").glob("*/*"))
    for path in paths[::5]:
        image, half = scenery.read(path), rng.choice([12, 20, 32, 48, 48, 48])
        centre = 127.5, 127.5
        pose = centre, rng.uniform(0, 360), rng.uniform(0.7, 1.4)
        scene = scenery.move(image, image.shape, *pose)
        scene += rng.normal(0, 0.03, scene.shape)
        scenes = (scene, [(0, *centre)]), (scenery.read(rng.choice(paths)), [])
        model = image[128 - half : 128 + half, 128 - half : 128 + half]
        weight = 1 if path.parent.name in scenery.BUILT_UP else 0.3
        yield from observe(weight, [model], scenes, tolerance=4)


def clutter(grounds):
    images = [getattr(samples, name)() / 255 for name in PHOTOGRAPHS]
    images = [color.rgb2gray(x) if x.ndim == 3 else x for x in images] + grounds[:13]
    scenes = [(x[:300, :300], []) for x in images] + [(np.eye(16, 900), [])]
    for names in scenery.NAMES, GEON_NAMES[1::8]:
        yield from observe(0.6, make_geons(names)[0], scenes)


def photographs(data, objects, n_views, grounds, rng):
    """Yield samples in which three in five objects have a model."""
    for views in scenery.load_coil(data):
        views = views[objects]
        for index, pose in enumerate(rng.integers(72, size=n_views)):
            order = rng.permutation(len(views))  # the strangers come last
            shuffled, scenes = views[order], []
            for ground in rng.integers(len(grounds), size=4):
                ground = grounds[ground] * rng.choice([0.6, 1])
                scenes.append(scenery.photograph_scene(shuffled, pose, ground, rng))
            if index % 8 == 0:
                scenes = cut(scenes, 0.4 * views.shape[-1])
            yield from observe(1.5, shuffled[: 3 * len(views) // 5, pose], scenes)


def fit(parts):
    """Return the (2, n_cues + 1) gains and the par under which the truth is likeliest.

    At each place, the candidates and "nothing here" compete by their odds.
    """
    cues, similarity, place, right, weight = map(
        np.concatenate, zip(*parts, strict=True)
    )
    counts = [len(part.place) for part in parts]
    place += np.repeat(np.cumsum(counts) - counts, counts)
    _, first, place = np.unique(place, return_index=True, return_inverse=True)
    weight, empty = weight[first], np.bincount(place, right) == 0
    x = np.dstack([cues, np.tile(similarity.mean(axis=1)[:, None], 2)]).astype(float)
    mean, spread = x.mean(axis=(0, 1)), x.std(axis=(0, 1))
    mean[0], spread[0] = 0, 1  # the bias
    x = (x - mean) / spread

    def odds_and_slopes(flat):
        gains = flat.reshape(2, -1)
        best = np.take_along_axis(x, (x @ gains.T).argmax(axis=1)[..., None], axis=1)
        ways = 2 * np.vecdot(best, gains)
        slopes = softmax(ways, axis=1)[..., None] * best
        return np.logaddexp(*ways.T) / 2, slopes.reshape(len(x), -1)

    def loss(flat):
        log_odds, slopes = odds_and_slopes(flat)
        odds = np.exp(log_odds.clip(-60, 60))
        total = np.bincount(place, odds) + 1
        chance = (np.bincount(place, odds * right) + empty) / total
        pull = (weight / (chance + OUTLIERS) / total)[place]
        gradient = (pull * odds * (chance[place] - right)) @ slopes
        value = -weight @ np.log(chance + OUTLIERS)
        return value + RIDGE * flat @ flat, gradient + 2 * RIDGE * flat

    # Each way keeps its own cues, and more of a good thing may never lower a score.
    asked, hidden = _score.GAINS != 0, _score.CUES.index("hidden")
    low, high, start = np.zeros(asked.shape), np.where(asked, np.inf, 0), 1.0 * asked
    low[:, 0], start[:, 0] = -np.inf, -5
    low[:, hidden], high[:, hidden] = -HIDDEN_PRICE * spread[hidden], 0
    bounds = np.column_stack([low.ravel(), high.ravel()])
    flat = minimize(loss, start.clip(low, high).ravel(), jac=True, bounds=bounds).x

    par = similarity[np.abs(odds_and_slopes(flat)[0]) < 3].mean(axis=0).round(2)
    mean[-1] -= par.mean()
    gains = flat.reshape(2, -1) / spread
    gains[:, 1:] = gains[:, 1:].round(1)
    gains[:, 0] = (gains[:, 0] - gains @ mean).round(1)
    return gains, par


def gather(data):
    """Return the samples without COIL, those of each half of it, and of all of it."""
    grounds, rng = scenery.textures(data), np.random.default_rng(0)
    common = [*solids(grounds, rng), *letters(grounds, rng), *crops(data, rng)]
    halves = [[*photographs(data, half, 24, grounds, rng)] for half in HALVES]
    mixed = [*photographs(data, range(10), 48, grounds, rng)]
    return [*common, *clutter(grounds)], halves, mixed


def print_coefficients(parts):
    gains, par = fit(parts)
    print(f"# Fitted on {len(parts)} scenes.\nCOEFFICIENTS = {{")
    for name, (shape, look) in zip(_score.COEFFICIENTS, gains.T, strict=True):
        print(f'    "{name}": ({shape or 0}, {look or 0}),')
    print(f"}}\nPAR = np.array([{', '.join(f'{value:.2f}' for value in par)}])")


def print_held_out(data, common, halves):
    grounds, rng = scenery.textures(data), np.random.default_rng(scenery.SEED)
    columns = "Tested on", "Models", "Side", "Objects", "Precision", "Recall", "F1"
    scenery.header("COIL objects that the fit did not see", *columns)
    fits = [fit(common + half) for half in halves]
    for unseen, calibration in zip(HALVES[::-1], fits, strict=True):
        _score.GAINS, _score.PAR = calibration
        for n_models, title in (5, "all five"), (3, "three, among two strangers"):
            for views in scenery.load_coil(data):
                rates = scenery.photograph_rates(views[unseen], n_models, grounds, rng)
                scenery.line(f"{unseen.start + 1} to {unseen.stop}", title, *rates)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    common, halves, mixed = gather(folder)
    if "--held-out" in sys.argv:
        print_held_out(folder, common, halves)
    else:
        print_coefficients([*common, *halves[0], *halves[1], *mixed])
