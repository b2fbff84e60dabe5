"""Accuracy and cost of masks, maps, regions and bands.

Run as ``python -m benchmarks.maps DATA``, where DATA holds the folders ``kth_tips`` and
``aerial``, each with one subfolder of images for each class.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage import data
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.classification import load
from benchmarks.speed.measure import best_times, peak_megabytes
from benchmarks.tables import print_header, print_row
from sklilp import ILPTransformer, JointStatsTransformer, transform_maps

KINDS = {"Joint statistics": JointStatsTransformer, "ILP": ILPTransformer}
WINDOW, STEP = 32, 8


def union(**options):
    return make_union(*(kind(**options) for kind in KINDS.values()))


def classifier():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))


def blob(shape, share, rng, smoothness=20):
    """Return a mask of smooth random patches that cover a share of an image."""
    field = ndimage.gaussian_filter(rng.normal(size=shape), smoothness)
    return field < np.quantile(field, share)


def corner(shape, share, rng):
    rows, cols = np.indices(shape)
    quadrant = (rows < shape[0] * share**0.5) & (cols < shape[1] * share**0.5)
    return quadrant[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]


def strip(shape, share, rng):
    left = rng.integers(shape[1] * (1 - share))
    return np.broadcast_to(
        abs(np.arange(shape[1]) - left - shape[1] * share / 2) < shape[1] * share / 2,
        shape,
    )


def hide(images, masks):
    """Return the images masked, and with the same pixels set to the others' mean."""
    masked, filled = [], []
    for image, mask in zip(images, masks, strict=True):
        mask = np.broadcast_to(np.atleast_3d(mask), np.atleast_3d(image).shape)
        masked.append(np.ma.masked_array(image, mask.reshape(image.shape)))
        filled.append(masked[-1].filled(round(masked[-1].mean())))
    return masked, filled


def report_blobs(images, labels):
    rng = np.random.default_rng(0)
    features = union().fit(images[:1])
    whole = features.transform(images)
    splits = StratifiedShuffleSplit(10, train_size=100, random_state=0)
    models = [
        (classifier().fit(whole[train], labels[train]), test)
        for train, test in splits.split(whole, labels)
    ]

    def accuracy(rows):
        return 100 * np.mean([m.score(rows[test], labels[test]) for m, test in models])

    print_header("KTH-TIPS, % right", "Shown of a test image", "Masked", "Filled")
    print_row("All", accuracy(whole), "")
    shown = {
        "Blobs of 25 to 50%": lambda x: blob(x, rng.uniform(0.25, 0.5), rng),
        "The same, ragged": lambda x: blob(x, rng.uniform(0.25, 0.5), rng, 8),
        "All but 5% of the pixels, scattered": lambda x: rng.random(x) > 0.05,
    }
    for name, draw in shown.items():
        versions = hide(images, [~draw(image.shape) for image in images])
        print_row(name, *(accuracy(features.transform(x)) for x in versions))


def report_nearest(grey, color):
    print_header(
        "Aerial, % nearest to itself",
        "A quarter missing",
        "Grey",
        "Colour",
        "Grey, filled",
    )
    for name, draw in {"A corner": corner, "A strip": strip, "Blobs": blob}.items():
        rng = np.random.default_rng(0)
        masks = [draw(image.shape, 0.25, rng) for image in grey]
        found = []
        for images, version in (grey, 0), (color, 0), (grey, 1):
            features = make_pipeline(union(color=images is color), StandardScaler())
            whole = features.fit_transform(images)
            rows = features.transform(hide(images, masks)[version])
            found.append(
                100 * np.mean(cdist(rows, whole).argmin(1) == range(len(rows)))
            )
        print_row(name, *found)


def mosaic(images, labels, equal, rng, side=320):
    """Return five textures in irregular cells, their labels, and a stroke in each."""
    rows, cols = np.indices((side, side))
    wobble = ndimage.gaussian_filter(rng.normal(size=(2, side, side)), (0, 25, 25))
    places = np.stack([rows, cols]) + 12 * wobble / wobble.std()
    angles = rng.uniform(0, 2 * np.pi) + np.arange(4) * np.pi / 2
    seeds = [(0, 0), *zip(np.sin(angles), np.cos(angles), strict=True)]
    seeds = side / 2 + 0.4 * side * np.array(seeds)
    truth = 1 + cdist(places.reshape(2, -1).T, seeds).argmin(1).reshape(side, side)
    image, strokes = np.zeros((side, side), np.float32), np.zeros_like(truth)
    for k, name in enumerate(rng.choice(np.unique(labels), 5, replace=False), 1):
        texture = images[rng.choice(np.flatnonzero(labels == name))] / 255
        if equal:
            texture = 0.5 + 0.12 * (texture - texture.mean()) / texture.std()
        padding = [(0, side - size) for size in texture.shape]
        image[truth == k] = np.pad(texture, padding, "symmetric")[truth == k]
        depth = ndimage.distance_transform_edt(np.pad(truth == k, 1))[1:-1, 1:-1]
        row, _ = np.unravel_index(depth.argmax(), depth.shape)
        strokes[(abs(rows - row) < 4) & (depth > 14)] = k
    return image, truth, strokes


def segment(grid, first_centre, strokes):
    """Learn from the cells under the strokes, and name each pixel by its nearest."""
    rows, cols = (
        np.rint((np.arange(side) - first_centre) / STEP).astype(int).clip(0, count - 1)
        for side, count in zip(strokes.shape, grid.shape, strict=False)
    )
    cells = rows[:, None] * grid.shape[1] + cols
    known, first = np.unique(cells[strokes > 0], return_index=True)
    flat = grid.reshape(-1, grid.shape[2])
    model = classifier().fit(flat[known], strokes[strokes > 0][first])
    return model.predict(flat)[cells]


def mosaic_accuracies(image, truth, strokes):
    """Return the share of the pixels off the strokes that crops and maps get right."""
    features = union().fit([image])
    crops = [
        t.transform_windows([image], WINDOW, STEP)[0]
        for _, t in features.transformer_list
    ]
    (cells,) = transform_maps(features, [image], WINDOW, STEP)
    grids = (np.dstack(crops), (WINDOW - 1) / 2), (cells, (STEP - 1) / 2)
    return [np.mean((segment(*x, strokes) == truth)[strokes == 0]) for x in grids]


def report_mosaics(images, labels):
    print_header(
        "Mosaics, % right", "Textures", "`transform_windows`", "`transform_maps`"
    )
    for name, equal in ("As they are", False), ("Of one mean and contrast", True):
        rng = np.random.default_rng(0)
        scores = [
            mosaic_accuracies(*mosaic(images, labels, equal, rng)) for _ in range(20)
        ]
        print_row(name, *100 * np.mean(scores, axis=0))


def report_times():
    image, rng = data.grass(), np.random.default_rng(0)
    masked = np.ma.masked_array(image, blob(image.shape, 0.25, rng))
    rows, cols = np.indices(image.shape)
    bands = np.dstack([np.roll(image, 37 * k, axis=k % 2) for k in range(13)])
    columns = {}
    for kind in KINDS.values():
        t, of_bands = kind().fit([image]), kind(channels="bands").fit([bands])
        calls = {
            "`transform`": (t.transform, [image]),
            "`transform`, a quarter masked": (t.transform, [masked]),
            "`transform`, 13 bands": (of_bands.transform, [bands]),
            "`transform_regions`, 4 regions": (
                t.transform_regions,
                [image],
                [1 + rows // 256 * 2 + cols // 256],
            ),
            "`transform_regions`, 1,024 regions": (
                t.transform_regions,
                [image],
                [1 + rows // 16 * 32 + cols // 16],
            ),
            "`transform_maps`, step 16": (t.transform_maps, [image], WINDOW, 16),
            "`transform_maps`, step 8": (t.transform_maps, [image], WINDOW, STEP),
            "`transform_maps`, step 4": (t.transform_maps, [image], WINDOW, 4),
            "`transform_windows`, step 8": (t.transform_windows, [image], WINDOW, STEP),
        }
        times = best_times([partial(*call) for call in calls.values()])
        for name, ms in zip(calls, times, strict=True):
            columns.setdefault(name, []).extend([ms, f"{ms / times[0]:.1f}x"])
    print_header(
        "512x512, ms and rows' worth", "Call", "Joint statistics", "", "ILP", ""
    )
    for name, cells in columns.items():
        print_row(name, *cells)


def report_large():
    image = np.tile(data.astronaut(), (16, 16, 1))[:8000, :8000]
    print_header(
        "A map of 8000x8000 at step 16", "Features", "Seconds", "MB beyond the result"
    )
    for name, kind in KINDS.items():
        for color in False, True:
            call = partial(
                kind(color=color).fit([image[:64, :64]]).transform_maps, step=16
            )
            call([image[:64, :64]])
            start = time.process_time()
            size = call([image])[0].nbytes / 1e6
            seconds = time.process_time() - start
            peak = peak_megabytes(partial(call, [image]))
            print_row(name + ", colour" * color, seconds, peak - size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    textures = load(folder / "kth_tips")
    with threadpool_limits(1):
        report_blobs(*textures)
        report_nearest(load(folder / "aerial")[0], load(folder / "aerial", True)[0])
        report_mosaics(*textures)
        report_times()
        report_large()


if __name__ == "__main__":
    main()
