"""Segments and line maps on photographs, beside OpenCV's LSD and scikit-image's sato.

Run as ``python -m benchmarks.lines DATA [TABLE ...]``. DATA holds ``lines/``, with the
folders ``streets``, ``cracks`` and ``vessels``. The tables are segments, maps,
repeatability, noise and speed; all by default.
"""

import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.data import astronaut, brick, camera, coffee, rocket
from skimage.filters import sato
from skimage.morphology import skeletonize
from sklearn.datasets import load_sample_image

from benchmarks.speed.measure import best_times
from benchmarks.tables import print_header, print_row
from sklilp.ilp import find_segments, line_maps
from sklilp.metrics import line_f1, line_precision, line_recall

ENDS = ["row0", "col0", "row1", "col1"]
SAME_END = 5  # pixels
TURN, NOISE = 15, 0.1
# The share of an image's pixels above a map's threshold, from which the best is taken.
SHARES = {
    "cracks": np.geomspace(0.004, 0.03, 8),
    "vessels": np.geomspace(0.06, 0.17, 8),
}


def load(folder):
    """Return grey images, and their centre lines masked where they do not count."""
    images, truth = [], []
    for path in sorted(folder.glob("*_truth.png")):
        name = path.name.removesuffix("_truth.png")
        images.append(np.array(Image.open(next(folder.glob(f"{name}.*"))).convert("L")))
        valid = folder / f"{name}_valid.png"
        ignored = np.array(Image.open(valid)) == 0 if valid.exists() else False
        truth.append(np.ma.masked_array(np.array(Image.open(path)) > 0, ignored))
    return images, truth


def lsd(image):
    lines = cv2.createLineSegmentDetector().detect(image)[0]
    lines = np.zeros((0, 4)) if lines is None else lines.reshape(-1, 4)
    return np.rec.fromarrays(lines.T[[1, 0, 3, 2]], names=ENDS)


def dark(segments):
    return segments[abs(segments["phase"] + 90) < 60]


def print_segments(sets):
    columns = "Set", "Method", "F", "Precision", "Recall", "F, images left out"
    print_header("Segments", *columns)
    methods = {f"threshold {t}": partial(find_segments, threshold=t) for t in (1, 2)}
    for name, (images, truth) in sets.items():
        for label, find in (methods | {"LSD": lsd}).items():
            found = [find(image) for image in images]
            if name != "streets" and find is not lsd:
                found = [dark(segments) for segments in found]
            scores = [f(truth, found) for f in (line_f1, line_precision, line_recall)]
            left_out = "" if name == "streets" else line_f1(truth[1::2], found[1::2])
            print_row(name, label, *scores, left_out)


def best_f1(maps, truth, shares):
    """Return the best F at one threshold, and at that one F on every second image."""
    counted = np.concatenate([x[~t.mask] for x, t in zip(maps, truth, strict=True)])
    results = []
    for threshold in np.quantile(counted, 1 - shares):
        pairs = zip(maps, truth, strict=True)
        found = [skeletonize((x > threshold) & ~t.mask) for x, t in pairs]
        results.append((line_f1(truth, found), float(threshold), found))
    score, threshold, found = max(results, key=lambda result: result[0])
    return score, threshold, line_f1(truth[1::2], found[1::2])


def print_maps(sets):
    print_header("Dark ridges", "Set", "Method", "F", "Threshold", "F, images left out")
    methods = {"`line_maps`": lambda image: line_maps(image).dark_ridge}
    for sigmas in (1, 2), (2, 3), (1, 2, 3):
        methods[f"`sato`, sigmas {sigmas}"] = partial(sato, sigmas=sigmas)
    for name, shares in SHARES.items():
        images, truth = sets[name]
        for label, method in methods.items():
            maps = [method(image / np.float32(255)) for image in images]
            print_row(name, label, *best_f1(maps, truth, shares))


def end_points(segments):
    return np.column_stack([segments[name] for name in ENDS]).reshape(-1, 2, 2)


def come_back(before, after, shape, degrees):
    """Return the length of each segment that stays in view, and whether it is found."""
    centre, angle = (np.array(shape) - 1) / 2, np.radians(degrees)
    turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    ends = (end_points(before) - centre) @ turn + centre
    ends = ends[(abs(ends - centre) <= centre - SAME_END).all(axis=(1, 2))]
    others = np.concatenate([end_points(after), end_points(after)[:, ::-1]])
    _, nearest = KDTree(others.reshape(-1, 4)).query(ends.reshape(-1, 4), k=3)
    errors = np.linalg.norm(others[nearest] - ends[:, None], axis=3).max(2).min(1)
    return np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), errors <= SAME_END


def print_repeatability(sets):
    print_come_back("Streets and camera", [*sets["streets"][0], camera()])
    others = astronaut(), brick(), coffee(), rocket(), load_sample_image("china.jpg")
    grey = [np.array(Image.fromarray(image).convert("L")) for image in others]
    print_come_back("Photographs left out", grey)


def print_come_back(title, images):
    rng = np.random.default_rng(0)
    turn = partial(ndimage.rotate, angle=TURN, reshape=False, mode="reflect")
    changes = {
        f"a turn of {TURN}°": (TURN, [turn(x.astype(float)) for x in images]),
        f"noise of {NOISE}": (0, [rng.normal(x, 255 * NOISE) for x in images]),
    }
    columns = "All", "From 15 px", "From 30 px"
    print_header(f"{title}: % that come back", "After", "Method", *columns)
    for change, (degrees, copies) in changes.items():
        copies = [x.round().clip(0, 255).astype(np.uint8) for x in copies]
        for label, find in {"`find_segments`": find_segments, "LSD": lsd}.items():
            results = [
                come_back(find(image), find(copy), image.shape, degrees)
                for image, copy in zip(images, copies, strict=True)
            ]
            lengths, found = map(np.concatenate, zip(*results, strict=True))
            shares = [100 * found[lengths >= least].mean() for least in (0, 15, 30)]
            print_row(change, label, *shares)


def print_noise(_):
    rng = np.random.default_rng(0)
    images = [rng.normal(128, 25, (1024, 1024)).clip(0, 255) for _ in range(32)]
    print_header("Segments in 32 megapixels of noise", "Method", "Count")
    for threshold in (0.7, 1):
        count = sum(len(find_segments(x, threshold=threshold)) for x in images)
        print_row(f"threshold {threshold}", count)
    print_row("LSD", sum(len(lsd(x.astype(np.uint8))) for x in images))


def times_on(image, calls, rounds, **options):
    return best_times([partial(call, image) for call in calls], rounds, **options)


def print_speed(sets):
    cv2.setNumThreads(1)
    street = sets["streets"][0][1]
    large = np.pad(street, [(0, 2048 - side) for side in street.shape], "symmetric")
    cases = {name: images[:2] for name, (images, _) in sets.items()}
    cases |= {"128x128": [street[150:278, 300:428].copy()], "2048x2048": [large]}
    calls = [find_segments, lsd, line_maps, partial(sato, sigmas=(1, 2, 3))]
    times_on(street, calls, 1)
    columns = "`find_segments`", "LSD", "Ratio", "`line_maps`", "`sato`", "Ratio"
    print_header("CPU milliseconds an image, on one thread", "Images", *columns)
    for name, images in cases.items():
        times = [times_on(x, calls, 2 if x is large else 5) for x in images]
        segments, peer, maps, ridges = np.mean(times, axis=0)
        print_row(name, segments, peer, segments / peer, maps, ridges, maps / ridges)

    print_header("Wall milliseconds at 2048x2048", "Call", "`n_jobs=1`", "`n_jobs=2`")
    for call in find_segments, line_maps:
        calls = [partial(call, n_jobs=n_jobs) for n_jobs in (1, 2)]
        print_row(
            f"`{call.__name__}`", *times_on(large, calls, 3, clock=time.perf_counter)
        )


TABLES = {
    "segments": print_segments,
    "maps": print_maps,
    "repeatability": print_repeatability,
    "noise": print_noise,
    "speed": print_speed,
}

if __name__ == "__main__":
    data = Path(sys.argv[1]) / "lines"
    sets = {name: load(data / name) for name in ("streets", "cracks", "vessels")}
    for table in sys.argv[2:] or TABLES:
        TABLES[table](sets)
