"""Draws the scenes that the pose method's score is fitted on, beside real ones.

Each function yields a weight, which is low where errors are excusable, and a `Case`.
"""

import io
import string

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data as samples
from skimage import transform

from benchmarks import detection as scenery
from benchmarks.finding_cases import Case, one_model_at_a_time, read_pixels
from sklilp.datasets import GEON_NAMES, make_geon_scenes, make_geons

SIZES = {"scale_range": (0.7, 1.4)}
RENDERED = [
    (3, SIZES),
    (3, {"occlusion": 0.25}),
    (3, {"texture": 0.4, "noise": 0.2}),
    (3, {"n_objects": 2, "n_distractors": 3}),
    (3, {"n_objects": 0, "n_distractors": 4, "texture": 0.2}),
    (3, {"n_objects": 0, "n_distractors": 4, "max_tilt": 30, **SIZES}),
    (0.6, {"max_tilt": 15, "n_distractors": 2, **SIZES}),
    (0.6, {"texture": 0.8, **SIZES}),
]
PHOTOGRAPHS = "rocket", "astronaut", "camera", "coffee", "chelsea", "coins", "page"
FONTS = "DejaVu Sans", "DejaVu Sans:bold", "DejaVu Sans Mono:bold", "DejaVu Serif:bold"
# Less the characters that are another one turned.
CHARACTERS = sorted(set(string.ascii_uppercase + string.digits) - set("90ZW"))
DINGBATS = "☀☂☎★☯☺♞♠♣♥♪♫⚑⚓⚙✂✈✉✎✔✚✿❄➤"


def photographs():
    return [getattr(samples, name)() / 255 for name in PHOTOGRAPHS]


def cut(case, reach):
    """Move the top border to `reach` pixels above the first object."""
    top = max(0, int(min((row for _, row, _ in case.truth), default=0) - reach))
    truth = [(model, row - top, col) for model, row, col in case.truth]
    return case._replace(scene=case.scene[top:], truth=truth)


def degrade(image, rng, blur=1.0, noise=0.03):
    """Blur, add noise and compress, each by a random amount or not at all."""
    image = ndimage.gaussian_filter(image, blur * rng.random() ** 2, axes=(0, 1))
    image = image + rng.normal(0, noise * rng.random() ** 2, image.shape)
    pixels = np.uint8(255 * image.clip(0, 1) + 0.5)
    if rng.random() < 0.5:
        return pixels
    Image.fromarray(pixels).save(file := io.BytesIO(), "jpeg", quality=80)
    return np.asarray(Image.open(file))


def blemish(case, side, rng):
    """Put a small bright or dark spot on or near some of the objects."""
    for _, *centre in case.truth:
        if rng.random() < 0.3:
            at = centre + side * rng.uniform(-0.2, 0.2, 2)
            spot = np.hypot(*(np.indices((21, 21)) - 10)) < 9
            size = side * rng.uniform(0.04, 0.1) / 18
            stamp(case.scene, 1.0 * spot, rng.choice([0, 1, 1]), at, 0, size)
    return case


def render(names, models, n_scenes, options, rng):
    seed = int(rng.integers(10**4, 10**9))
    scenes, tables = make_geon_scenes(n_scenes, names, random_state=seed, **options)
    for scene, table in zip(scenes, tables, strict=True):
        yield Case(models, scene, table[["model", "row", "col"]].tolist(), 16)


def solids(grounds, rng):
    """Geons on black, rough and photographed grounds."""
    for index in range(20):
        is_mixed = index % 2  # then some are near twins
        names = rng.choice(GEON_NAMES, 3, replace=False).tolist()
        names = names if is_mixed else scenery.NAMES
        models = list(make_geons(names)[0])
        for weight, options in RENDERED:
            for case in render(names, models, 6, options, rng):
                yield min(weight, 1) if is_mixed else weight, case
        for case in render(names, models, 16, {"n_objects": 2, "noise": 0.2}, rng):
            top, left = rng.integers(256, size=2)
            ground = grounds[rng.integers(len(grounds))][top:, left:][:256, :256]
            ground = ground * rng.uniform(0.3, 0.7) * (1 - case.scene / 0.15).clip(0, 1)
            yield 1 if is_mixed else 3, case._replace(scene=case.scene + ground)
        for case in render(names, models, 3, {}, rng):
            yield 1, blemish(case, 64, rng)
        for case in render(names, models, 5, {}, rng):
            yield 0.6, cut(case, 18)
    names = list(GEON_NAMES)
    for case in render(names, list(make_geons(names)[0]), 20, SIZES, rng):
        yield 0.6, case


def glyph(character, side, font=FONTS[1], share=0.8):
    font = ImageFont.truetype(findfont(font), int(share * side))
    image = Image.new("L", (side, side))
    ImageDraw.Draw(image).text((side / 2, side / 2), character, 255, font, "mm")
    return np.asarray(image) / 255


def stamp(scene, mask, colour, *pose):
    """Paint a turned and resized mask on a scene."""
    cover = scenery.move(mask, scene.shape[:2], *pose)
    scene += (colour - scene) * (cover if scene.ndim == 2 else cover[..., None])


def letters_in_clutter(grounds, rng):
    for side in 5 * (24, 40, 64, 100):
        masks = [glyph(c, side) for c in rng.permutation(list("AGK4&S?Rxe@Q"))[:6]]
        centres = side * np.array([(1, 1), (1, 3), (3, 1), (3, 3)])
        for ground in rng.integers(len(grounds), size=4):
            scene = grounds[ground][: 4 * side, : 4 * side] * rng.choice([0, 0.7, 1])
            ink, chosen = float(scene.mean() < 0.5), rng.permutation(6)[:4]
            objects = [(k, *at) for k, at in zip(chosen, centres, strict=True)]
            for k, *at in objects:
                stamp(
                    scene, masks[k], ink, at, rng.uniform(0, 360), rng.uniform(0.8, 1.4)
                )
            truth = [entry for entry in objects if entry[0] < 3]
            yield 0.6, Case(masks[:3], scene, truth, side / 4)


def printed_sheets(rng):
    """An alphabet, in which letters are sought among their look-alikes."""
    for font in 2 * FONTS:
        side, scale = rng.choice([40, 56, 72]), rng.uniform(0.8, 1.2)
        masks = [glyph(character, side, font) for character in CHARACTERS]
        pitch = int(0.9 * side * scale)
        scene, truth = np.full((5 * pitch, 9 * pitch), 0.9), []
        angle, boldness = rng.normal(0, 5), rng.uniform(0.6, 1.6)
        for place, k in enumerate(rng.permutation(len(masks))):
            centre = pitch * (1 + np.array(divmod(place, 8))) + rng.random(2)
            mask = ndimage.gaussian_filter(masks[k], 0.6) ** boldness
            stamp(scene, mask, 0.2, centre, angle, scale)
            truth.append((k, *centre))
        sheet = Case([1 - x for x in masks], degrade(scene, rng), truth, side / 5)
        yield 1, sheet
        for case in list(one_model_at_a_time(sheet))[rng.integers(2) :: 2]:
            yield 0.5, case


def flat_part(side, rng):
    """Return a random stamping: a lobed or cornered plate with holes."""
    n = rng.choice([4, 5, 7, 9, 60])
    angles = 2 * np.pi * (np.arange(n) + rng.uniform(-0.3, 0.3, n)) / n
    radii = ndimage.gaussian_filter1d(rng.normal(size=n), n / 20, mode="wrap")
    corners = (0.33 + 0.12 * radii / np.abs(radii).max()) * np.exp(1j * angles)
    image = Image.new("L", (4 * side, 4 * side))
    draw = ImageDraw.Draw(image)
    draw.polygon([(z.real, z.imag) for z in 4 * side * (corners + 0.5 + 0.5j)], 255)
    for _ in range(rng.integers(1, 4)):
        centre, radius = rng.uniform(0.3, 0.7, 2), rng.uniform(0.05, 0.16)
        draw.ellipse([*4 * side * (centre - radius), *4 * side * (centre + radius)], 0)
    return np.asarray(image.reduce(4)) / 255


def backlit_parts(rng):
    """Flat parts that touch, overlap and lie under a strip, among other parts."""
    for side in 30 * (48, 96):
        masks = [flat_part(side, rng) for _ in range(3)]
        scene, truth = np.full((3 * side, 4 * side), 0.9), []
        for row in 0.8 * side, 2.2 * side:
            cols = side * np.cumsum(rng.uniform(0.62, 1, 3))
            for col, k in zip(cols, rng.choice(3, 3, p=[0.6, 0.2, 0.2]), strict=True):
                stamp(scene, masks[k], 0.1, (row, col), rng.uniform(0, 360), 1)
                truth += [(0, row, col)] * int(k == 0)
        if rng.random() < 0.5:
            strip = np.ones((rng.integers(side // 10, side // 5), 5 * side))
            pose = np.divide(scene.shape, 2), rng.uniform(0, 180), 1
            stamp(scene, strip, rng.uniform(0.3, 0.7), *pose)
        case = blemish(Case([1 - masks[0]], scene, truth, side / 4), side, rng)
        yield 1, case._replace(scene=degrade(scene, rng))


def badges(rng):
    """Coloured tiles of one outline, which only their emblems tell apart."""
    for side in 10 * (48, 80, 120):
        rows, cols = np.abs(np.indices((side, side)) - (side - 1) / 2)
        power, share = rng.choice([2, 4, 10]), rng.uniform(0.45, 0.75)
        tile = (0.42 * side - (rows**power + cols**power) ** (1 / power)).clip(0, 1)
        ground = rng.choice([0, 0.8]) + rng.uniform(0, 0.2, 3)
        scene, truth, models = np.tile(ground, (4 * side, 5 * side, 1)), [], []
        pose = rng.choice([0, rng.uniform(0, 360)]), rng.uniform(0.75, 1.2)
        for k, emblem in enumerate(rng.permutation([*DINGBATS, *"ABGR258 "])[:12]):
            centre = 1.2 * side * np.array(divmod(k, 4)) + 0.75 * side
            layers = [tile, glyph(emblem, side, FONTS[0], share)]
            colours = rng.uniform(0.1, 0.7, 3), rng.uniform(0.8, 1, 3)
            models.append(np.tile(ground, (side, side, 1)))
            for layer, colour in zip(layers, colours, strict=True):
                stamp(scene, layer, colour, centre, *pose)
                stamp(models[-1], layer, colour, [(side - 1) / 2] * 2, 0, 1)
            truth.append((k, *centre))
        trim = int(side * rng.choice([0, 0, 0.07, 0.16]))  # Users cut tightly, too.
        models = [x[trim : side - trim, trim : side - trim] for x in models[:4]]
        sheet = blemish(Case(models, scene, truth, side / 4), side, rng)
        sheet = sheet._replace(scene=degrade(scene, rng))
        for case in one_model_at_a_time(sheet):
            if case.models[0].std(axis=(0, 1)).max() > 0.02:
                yield 2, case


def vehicle(design, rng):
    """Return the layers of a small oblong thing: (mask, colour) for each part."""
    rows, cols = np.indices((64, 64)) - 31.5
    layers = []
    for centre, half, power, colour in design:
        centre, half = centre + rng.normal(0, 0.4, 2), half * rng.uniform(0.92, 1.08, 2)
        along, across = (
            np.abs([rows - centre[0], cols - centre[1]]) / half[:, None, None]
        )
        inside = (1 - (along**power + across**power) ** (1 / power)) * half.min()
        layers.append(((inside + 0.5).clip(0, 1), colour + rng.normal(0, 0.1, 3)))
    return layers


def design_vehicle(rng):
    half = np.array([rng.uniform(10, 24), rng.uniform(5, 11)])
    body = np.zeros(2), half, rng.choice([2.5, 4, 10]), rng.choice([0.15, 0.85, 0.85])
    parts = [
        (
            half * [rng.uniform(-0.75, 0.75), 0],
            np.maximum(half * [rng.uniform(0.08, 0.3), rng.uniform(0.4, 0.9)], 1),
            rng.choice([2, 10]),
            rng.uniform(0, 1, 3) * rng.choice([0.3, 1]),
        )
        for _ in range(rng.integers(1, 4))
    ]
    return [body, *parts]


def crowds(grounds, rng):
    """Rows of things of one make, no two the same. The model is one, cut tightly."""
    for _ in range(80):
        design = design_vehicle(rng)
        half, gap = design[0][1], rng.uniform(2, 9)
        ground = grounds[rng.integers(len(grounds))][:200, :240, None]
        scene = 0.45 + rng.uniform(0.1, 0.6) * (ground - ground.mean()) * np.ones(3)
        shadow, truth = rng.normal(0, 1.5, 2), []
        for row in 35, 100, 165:
            angle = rng.uniform(-20, 20) if truth else 0
            for col in np.arange(30, 215, 2 * half[1] + gap).round():
                if truth and rng.random() < 0.25:
                    continue
                at = np.array([row + rng.integers(-2, 3), col])
                pose = angle + 180 * (rng.random() < 0.3), rng.uniform(0.9, 1.15)
                pose, layers = pose if truth else (0, 1), vehicle(design, rng)
                stamp(scene, 0.7 * layers[0][0], 0.05, at + shadow, *pose)
                for mask, colour in layers:
                    stamp(scene, mask, colour, at, *pose)
                truth.append((0, *at))
        scene = degrade(ndimage.gaussian_filter(scene, (0.5, 0.5, 0)), rng)
        reach = (half + rng.uniform(2, 3.5)).astype(int)
        (top, left), (bottom, right) = (
            np.int64(truth[0][1:]) - reach,
            np.int64(truth[0][1:]) + reach + 1,
        )
        yield 0.5, Case([scene[top:bottom, left:right]], scene, truth, half[1])


def crops(images, rng):
    """Crops of photographs, seen askew, in another light, partly hidden or inverted."""
    for image in images:
        half = (
            rng.choice([12, 20, 32, 48, 48, 48], 2) if rng.random() < 0.3 else [48] * 2
        )
        half = np.minimum(half, rng.choice([20, 32, 48, 48]))
        (top, left), (bottom, right) = 112 - half, 112 + half
        model = image[top:bottom, left:right]
        angle, tilt = rng.uniform(0, 2 * np.pi, 2)
        squeeze = 1 - 0.4 * rng.random() ** 2, 1
        view = (
            transform.EuclideanTransform(translation=(-111.5, -111.5))
            + transform.EuclideanTransform(rotation=tilt)
            + transform.AffineTransform(
                scale=np.multiply(squeeze, rng.uniform(0.85, 1.4))
            )
            + transform.EuclideanTransform(rotation=angle, translation=(127.5, 127.5))
        )
        scene = transform.warp(image, view.inverse, output_shape=(256, 256))
        scene **= np.exp(rng.uniform(-0.4, 0.4))
        other = images[rng.integers(len(images))]
        if rng.random() < 0.2:
            start = 128 + int(half.min() * rng.uniform(0.4, 0.8))
            scene[start:, :224] = other[: 256 - start, :224].mean()
        if rng.random() < 0.1:
            scene = 1 - scene
        weight = 1 if model.std(axis=(0, 1)).mean() > 0.08 else 0.3
        yield (
            weight,
            Case([model], degrade(scene, rng, 2, 0.05), [(0, 127.5, 127.5)], 6),
        )
        if other is not image:
            yield weight, Case([model], other, [], 6)


def crop_sources(data, rng):
    """Return images of at least 224 pixels a side, half of them made grey."""
    paths = sorted((data / "aerial").glob("*/*"))[::3]
    images = [read_pixels(path) / 255 for path in paths]
    for photograph in 12 * photographs()[:5]:
        top, left = rng.integers(np.subtract(photograph.shape[:2], 224))
        images.append(photograph[top : top + 224, left : left + 224])
    return [
        x.mean(axis=2) if x.ndim == 3 and k % 2 else x for k, x in enumerate(images)
    ]


def small_crops(images, rng):
    """Small crops, sought in their own image, where they have many partial likes."""
    for image in images:
        for _ in range(20):
            half, centre = rng.integers(8, 22, 2), rng.integers(30, 194, 2)
            model = image[centre[0] - half[0] :, centre[1] - half[1] :]
            model = model[: 2 * half[0], : 2 * half[1]]
            if model.std(axis=(0, 1)).mean() > 0.1:
                yield 0.5, Case([model], degrade(image, rng), [(0, *centre - 0.5)], 4)
                break


def clutter(grounds, rng):
    """Photographs and textures in which there is nothing to find."""
    scenes = [image[:300, :300] for image in photographs() + grounds[:13]]
    parts = [flat_part(side, rng) for side in (32, 48, 64)]
    for models in make_geons(scenery.NAMES)[0], make_geons(GEON_NAMES[1::8])[0], parts:
        models = list(models)
        for scene in *scenes, np.eye(16, 900):
            yield 0.6, Case(models, scene, [], 16)


def turned_objects(data, objects, n_views, grounds, rng):
    """COIL objects turned in depth, of which three in five have a model."""
    for views in scenery.load_coil(data):
        side, n_known = views.shape[-1], 3 * len(objects) // 5
        for index, pose in enumerate(rng.integers(72, size=n_views)):
            shuffled = views[rng.permutation(objects)]  # the strangers come last
            models = list(shuffled[:n_known, pose])
            for ground in rng.integers(len(grounds), size=4):
                ground = grounds[ground] * rng.choice([0.6, 1])
                scene, placed = scenery.photograph_scene(shuffled, pose, ground, rng)
                truth = [entry for entry in placed if entry[0] < n_known]
                case = Case(models, scene, truth, side / 4)
                yield 1.5, case if index % 8 else cut(case, 0.4 * side)
