"""Scenes with and without solids, and how detections in them are judged."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import data as samples

from benchmarks.drawn_cases import degrade
from benchmarks.finding_cases import read_pixels
from sklilp.datasets import GEON_NAMES, make_geon_scenes, make_solid_scenes

BASIC = "cube", "cylinder", "sphere"
SIX_GEONS = "cylinder", "cone", "barrel", "cuboid", "pyramid", "bent_cuboid"
# The set labels a cylinder with this top left corner where there is none.
SPURIOUS = {
    "024.jpg": [0, 324],
    "074.jpg": [0, 2],
    "096.jpg": [223, 0],
    "122.jpg": [120, 2],
}
AERIAL_STEP, DTD_STEP = 8, 3  # between the images that the score is fitted on
# scikit-image's bundled photographs, less coffee (a cup) and coins.
PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "cat", "cell", "clock", "grass", "gravel"),
    *("horse", "hubble_deep_field", "immunohistochemistry", "microaneurysms"),
    *("moon", "page", "rocket", "text"),
)


class Case(NamedTuple):
    """Some solids by name, and a scene in which they are sought."""

    names: tuple
    scene: np.ndarray
    truth: list  # (position in names, row, col, the longer side of its box)


def from_box(model, top, left, bottom, right):
    centre = (top + bottom - 1) / 2, (left + right - 1) / 2
    return model, *centre, max(bottom - top, right - left)


def from_table(names, table):
    """Return the truth of a rendered scene, for those of its solids that are sought."""
    sides = np.maximum(table["bottom"] - table["top"], table["right"] - table["left"])
    rows = zip(table["label"], table["row"], table["col"], sides, strict=True)
    return [(names.index(label), *rest) for label, *rest in rows if label in names]


def photographs_of_solids(data, with_spurious=False):
    folder = Path(data) / "solids"
    for name, objects in json.loads((folder / "truth.json").read_text()).items():
        truth = [
            from_box(BASIC.index(entry["label"]), *entry["box"])
            for entry in objects
            if with_spurious or entry["box"][:2] != SPURIOUS.get(name)
        ]
        yield Case(BASIC, read_pixels(folder / name), truth)


def without_solids(data):
    """Return the scenes of each source. Bubbles are spheres, so they are left out."""
    dtd = sorted(x for x in (data / "dtd").glob("*/*") if x.parent.name != "bubbly")
    return {
        "aerial": list(map(read_pixels, sorted((data / "aerial").glob("*/*")))),
        "dtd": list(map(read_pixels, dtd)),
        "scikit-image": [1 * getattr(samples, name)() for name in PHOTOGRAPHS],
    }


def for_fitting(data):
    """Return the photographs without solids that the score is fitted on."""
    scenes = without_solids(data)
    paths = [*sorted(data.glob("finding/patches/*_img[12].jpg"))]
    large = [Image.open(path).reduce(2) for path in paths]
    large += [image.convert("L") for image in large]
    return [
        *scenes["aerial"][::AERIAL_STEP],
        *scenes["dtd"][::DTD_STEP],
        *map(np.asarray, large),
    ]


def shrunk(case, is_grey, zoom=0.6):
    """Return a photograph mirrored and smaller."""
    image = ImageOps.scale(Image.fromarray(case.scene[:, ::-1]), zoom)
    last = case.scene.shape[1] - 1
    truth = [
        (k, zoom * r, zoom * (last - c), zoom * side) for k, r, c, side in case.truth
    ]
    return Case(case.names, np.asarray(image.convert("L") if is_grey else image), truth)


def patterns(rng):
    """Flat things with the outlines of solids: bricks, tiles and dots."""
    rows, cols = np.indices((240, 320))
    for index in range(36):
        places = (cols + 1j * rows) * np.exp(1j * rng.uniform(0, np.pi))
        places /= rng.uniform(40, 80) * (1 + rng.uniform(0, 1e-3) * rows)
        length, is_dots = (1, 1, rng.uniform(1.5, 4))[index % 3], index % 3 == 0
        course, down = np.divmod(places.imag, 1)
        cell, along = np.divmod(places.real / length + course * rng.choice([0, 0.5]), 1)
        along, down = np.abs(along - 0.5), np.abs(down - 0.5)
        margin = np.minimum((0.5 - along) * length, 0.5 - down) - rng.uniform(0.03, 0.1)
        margin = 0.35 - np.hypot(along, down) if is_dots else margin
        own = 1 + rng.uniform(0, 0.2) * np.sin(7 * course + 11 * cell**2)
        ink, ground = rng.uniform(0.1, 0.9, (2, 1 if index % 2 else 3))
        share = (50 * margin + 0.5).clip(0, 1)[..., None]
        scene = ground + share * (own[..., None] * ink - ground)
        yield degrade(np.squeeze(scene), rng, 1.5)


def rendered_geons(names, n_scenes, seed, **options):
    options = {"max_tilt": 60, **options}
    scenes, tables = make_geon_scenes(n_scenes, names, random_state=seed, **options)
    for scene, table in zip(scenes, tables, strict=True):
        yield Case(tuple(names), scene, from_table(list(names), table))


def drawn_geons(rng):
    """Grey geons, six at a time, apart, in piles and on rough ground."""
    for _ in range(12):
        names = tuple(rng.choice(GEON_NAMES, 6, replace=False).tolist())
        for options in (
            {},
            {},
            {"scale_range": (0.9, 1.4), "n_distractors": 1},
            {"scale_range": (1, 1.5), "occlusion": 0.25},
            {"scale_range": (1, 1.4), "texture": 0.3, "noise": 0.1},
        ):
            yield from rendered_geons(
                names, 1 if options else 2, rng.integers(10**4, 10**9), **options
            )


def drawn_solids(grounds, rng):
    """Coloured solids among strangers, mottled and compressed, some in grey."""
    for index in range(120):
        names, others = BASIC, ["cone", "bent_cuboid", "wedge", "pyramid"]
        if index % 4 == 3:
            names = "cone", "cuboid", "bent_cylinder"
            others = ["sphere", "wedge_barrel"]
        ground = grounds[rng.integers(len(grounds))] / 255
        ground = ndimage.gaussian_filter(ground, 3 * rng.random() ** 2, axes=(0, 1))
        ground = ground.mean() + rng.uniform(0.3, 1) * (ground - ground.mean())
        (scene,), (table,) = make_solid_scenes(
            1,
            [*names, str(rng.choice(others))],
            shape=(300, 400),
            n_objects=4,
            size_range=(55, 120),
            occlusion=0.35 * (index % 3 == 0),
            grounds=[ground] if index % 5 else None,
            random_state=rng.integers(10**4, 10**9),
        )
        spots = rng.normal(size=scene.shape[:2])
        spots = ndimage.gaussian_filter(spots, rng.uniform(0.7, 3))
        scene = scene ** rng.uniform(0.5, 1)  # A softer light shows creases less.
        scene *= 1 + 0.12 * rng.random() ** 3 * (spots / spots.std())[..., None]
        if index % 7 < 2:
            scene = scene.mean(axis=2)
        yield Case(names, degrade(scene, rng, 1.5), from_table(list(names), table))


def count(case, detections):
    """Return each name's numbers right, false and present, of detections best first.

    One is right if its label is, and it lies within a quarter of the box's longer side.
    """
    counts, left = np.zeros((len(case.names), 3), int), list(case.truth)
    for model, row, col in detections:
        misses = [
            np.hypot(row - r, col - c) / side if k == model else np.inf
            for k, r, c, side in left
        ]
        is_right = min(misses, default=np.inf) <= 0.25
        counts[model, 0 if is_right else 1] += 1
        if is_right:
            del left[np.argmin(misses)]
    counts[:, 2] = np.bincount([x[0] for x in case.truth], minlength=len(counts))
    return counts
