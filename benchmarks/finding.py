"""``GeonDetector`` on real images, beside OpenCV's template matching and SIFT.

Run as ``python -m benchmarks.finding FOLDER [PART ...]``. FOLDER holds ``cases.json``
and its images. The parts are accuracy, precision, upright, full and small; all are
run if none is named. Times are CPU time on one thread.
"""

import sys
import time
import tracemalloc
import warnings
from functools import partial
from itertools import product

import cv2
import numpy as np
from scipy import ndimage
from skimage import data as samples
from skimage import transform

from benchmarks.finding_cases import count, load_cases, summarize
from benchmarks.speed import calls
from benchmarks.speed.calls import GEONS
from benchmarks.tables import print_header, print_row
from sklilp import GeonDetector
from sklilp.datasets import make_geons

CORRELATION = 0.8  # the threshold of OpenCV's own tutorial
LOWE_RATIO, LEAST_INLIERS = 0.75, 6
PHOTOGRAPHS = "camera", "astronaut", "coffee", "brick", "rocket"


def grey(image):
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def by_pose(case):
    (table,) = GeonDetector().fit(case.models).predict([case.scene])
    return table[["model", "row", "col"]].tolist()


def by_template(case):
    """Upright and at one size. A peak within half a model of a better is dropped."""
    peaks = []
    for index, model in enumerate(map(grey, case.models)):
        scores = cv2.matchTemplate(grey(case.scene), model, cv2.TM_CCOEFF_NORMED)
        is_peak = (scores >= CORRELATION) & (
            scores == ndimage.maximum_filter(scores, 3)
        )
        half = (np.array(model.shape) - 1) / 2
        peaks += [(scores[*at], index, at + half, half) for at in np.argwhere(is_peak)]
    kept = []
    for _, index, centre, half in sorted(peaks, key=lambda peak: -peak[0]):
        if all((np.abs(centre - other[1:]) > half).any() for other in kept):
            kept.append((index, *centre))
    return kept


def by_sift(case):
    """Match each scene point to a model, and take out one similarity after another."""
    sift, found = cv2.SIFT_create(), []
    theirs, described = sift.detectAndCompute(grey(case.scene), None)
    for index, model in enumerate(map(grey, case.models)):
        ours, own = sift.detectAndCompute(model, None)
        pairs = cv2.BFMatcher().knnMatch(described, own, 2) if len(ours) > 1 else []
        good = [a for a, b in pairs if a.distance < LOWE_RATIO * b.distance]
        source = np.float32([ours[match.trainIdx].pt for match in good])
        target = np.float32([theirs[match.queryIdx].pt for match in good])
        while len(source) >= LEAST_INLIERS:
            matrix, inliers = cv2.estimateAffinePartial2D(source, target)
            if matrix is None or inliers.sum() < LEAST_INLIERS:
                break
            col, row = matrix @ [*(np.array(model.shape[::-1]) - 1) / 2, 1]
            if 0.5 < np.hypot(*matrix[0, :2]) < 2:
                found.append((inliers.sum(), index, row, col))
            source, target = (x[inliers.ravel() == 0] for x in (source, target))
    return [entry[1:] for entry in sorted(found, reverse=True)]


def accuracy(folder):
    columns = "Set", "Objects", "sklilp", "matchTemplate", "SIFT"
    print_header("F1 (right / false)", *columns)
    for name, cases in load_cases(folder).items():
        cells = (
            summarize([count(case, method(case)) for case in cases])
            for method in (by_pose, by_template, by_sift)
        )
        print_row(name, sum(len(case.truth) for case in cases), *cells)


def structured_crops(side, n_each, rng):
    """Yield photographs, each with the corner of a crop that is not nearly flat."""
    for name in PHOTOGRAPHS:
        image = getattr(samples, name)()
        corners = rng.integers(
            np.subtract(image.shape[:2], side), size=(100 * n_each, 2)
        )
        rich = (at for at in corners if grey(crop(image, at, side)).std() > 20)
        for _, corner in zip(range(n_each), rich, strict=False):
            yield image, corner


def crop(image, corner, side):
    return image[corner[0] :, corner[1] :][:side, :side]


def precision(_):
    rng = np.random.default_rng(0)
    columns = "Found", "Pixels, median", "Worst", "Degrees, median", "Worst"
    print_header("Errors of the pose", "Scene", "Side", *columns)
    for is_turned, side in product((False, True), (48, 200)):
        errors, trials = [], list(structured_crops(side, 8, rng))
        for image, corner in trials:
            centre, angle, scene = corner[::-1] + (side - 1) / 2, 0, image
            if is_turned:
                angle, target = rng.uniform(0, 360), rng.uniform(220, 230, 2)
                move = transform.SimilarityTransform(translation=-centre)
                move += transform.SimilarityTransform(
                    scale=rng.uniform(0.7, 1.4),
                    rotation=-np.radians(angle),
                    translation=target,
                )
                scene = transform.warp(image, move.inverse, {}, (450, 450), order=3)
                centre = target
            (table,) = GeonDetector().fit([crop(image, corner, side)]).predict([scene])
            misses = np.hypot(table["col"] - centre[0], table["row"] - centre[1])
            turns = np.abs((table["angle"] - angle + 180) % 360 - 180)
            errors += np.column_stack([misses, turns])[misses < 4][:1].tolist()
        figures = np.quantile(errors, [0.5, 1], axis=0).T.ravel()
        kind = "turned and resized" if is_turned else "the photograph"
        found = f"{len(errors)} of {len(trials)}"
        print_row(kind, side, found, *(f"{x:.3f}" for x in figures))


def best_time(work, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def collage(shape):
    """Return an RGB scene of photographs, no two at one size."""
    images = samples.astronaut(), samples.coffee(), samples.rocket(), samples.chelsea()
    scene = np.empty((*shape, 3), np.uint8)
    for k, (top, left) in enumerate(product(*(range(0, side, 1000) for side in shape))):
        side = 1000 + 150 * (k // len(images))
        scene[top:, left:][:1000, :1000] = cv2.resize(images[k % 4], (side, side))[
            :1000, :1000
        ]
    return scene


def upright(_):
    columns = "Megapixels", "Pixels", "sklilp, ms", "matchTemplate, ms", "Ratio"
    print_header("A 200 px model, upright and at one size", *columns)
    for shape in (2000, 3000), (3000, 4000):
        rgb = collage(shape)
        for name, scene in ("grey", grey(rgb)), ("RGB", rgb):
            model = crop(scene, (150, 340), 200)
            detector = GeonDetector(angle_range=(0, 0), scale_range=(1, 1)).fit([model])
            best = detector.predict([scene])[0][0]
            assert np.hypot(best["row"] - 249.5, best["col"] - 439.5) < 0.1
            ours = best_time(detector.predict, [scene])
            theirs = best_time(cv2.matchTemplate, scene, model, cv2.TM_CCOEFF_NORMED)
            size = shape[0] * shape[1] // 10**6
            print_row(size, name, 1000 * ours, 1000 * theirs, theirs / ours)


def with_templates(work, scene, repeats=7):
    """Return the least times of some work and of 756 templates, taken in turns.

    They are three geons at 7 sizes and 36 angles. A correlation's time does not depend
    on the angle, so a sixth of them are timed.
    """
    models = make_geons(GEONS)[0]
    sizes = np.geomspace(0.6, 1.6, 7)
    templates = 6 * [cv2.resize(x, None, fx=s, fy=s) for x in models for s in sizes]

    def match():
        for template in templates:
            cv2.matchTemplate(scene, template, cv2.TM_CCOEFF_NORMED)

    work()
    times = [[best_time(x, repeats=1) for x in (work, match)] for _ in range(repeats)]
    return np.min(times, axis=0) * [1, 6]


def full(_):
    print_header("The full search, 256x256", "sklilp, ms", "756 templates, ms", "Ratio")
    scenes = calls.scenes(4, 256)
    detector = GeonDetector().fit(*make_geons(GEONS))
    ours, theirs = with_templates(
        partial(detector.predict, scenes), np.float32(scenes[0])
    )
    print_row(1000 * ours / len(scenes), 1000 * theirs, theirs / ours * len(scenes))


def small(_):
    columns = "Scene", "Crops", "Seconds a megapixel, median", "Worst", "Peak MB"
    print_header("Any 24 px crop, in its image tiled to a megapixel", *columns)
    warnings.filterwarnings("ignore", "A model matches a scene in so many places")
    rng = np.random.default_rng(0)
    images = {name: getattr(samples, name)() for name in PHOTOGRAPHS}
    images["checkerboard"] = (np.indices((1024, 1024)) // 8).sum(axis=0) % 2.0
    for name, image in images.items():
        scene, times = np.tile(image, (3, 2, 1)[: image.ndim])[:1000, :1000], {}
        for corner in rng.integers(376, size=(2 if name == "checkerboard" else 16, 2)):
            try:
                detector = GeonDetector().fit([crop(image, corner, 24)])
            except ValueError:  # blank
                continue
            times[best_time(detector.predict, [scene], repeats=1)] = detector
        tracemalloc.start()
        times[max(times)].predict([scene])
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print_row(name, len(times), np.median(list(times)), max(times), f"{peak:.0f}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {
        part.__name__: part for part in (accuracy, precision, upright, full, small)
    }
    for name in sys.argv[2:] or parts:
        parts[name](sys.argv[1])
