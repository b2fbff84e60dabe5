"""``GeonDetector`` with solids as its models, at its defaults.

Run as ``python -m benchmarks.solids DATA [PART ...]``. DATA holds ``solids``,
``aerial`` and ``dtd``. The parts are photographs, false_alarms, geons, poses and speed;
all are run if none is named. Geons and poses read nothing from DATA. It needs OpenCV.
"""

import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import solid_cases as cases
from benchmarks.finding import best_time, with_templates
from benchmarks.finding_cases import summarize
from benchmarks.tables import print_header, print_row
from sklilp import GeonDetector, Solid
from sklilp.datasets import GEON_NAMES, make_geon_scenes, make_solid_scenes, make_solids
from sklilp.metrics import detection_f1

SEED = 1987  # none of the scenes that fitted the score came from it
PROFILE = [(0, 0), (50, 0), (50, 8), (8, 8), (8, 35), (0, 35)]  # of a bracket
OTHER_SIX = "wedge", "spike", "square_barrel", "bent_cylinder", "bent_cone", "barrel"


def make_bracket():
    """Return an angle bracket, which no turn takes into itself."""
    end = np.array([(0, k, k + 1) for k in range(1, 5)])
    sides = [(k, (k + 1) % 6, k + 6) for k in range(6)]
    faces = [*end, *(end + 6), *sides, *[(b, b + 6, c) for _, b, c in sides]]
    return Solid([(x, y, z) for z in (0, 30) for x, y in PROFILE], faces)


def detector_of(names, **parameters):
    return GeonDetector(**parameters).fit(*make_solids(names))


def photographs(data):
    print_header("Photographs: F1 (right / false)", "Truth", "All", *cases.BASIC)
    scenes = [case.scene for case in cases.photographs_of_solids(data)]
    tables = detector_of(cases.BASIC).predict(scenes)
    for title, with_spurious in (
        ("less four spurious labels", False),
        ("as it is", True),
    ):
        pairs = zip(
            cases.photographs_of_solids(data, with_spurious), tables, strict=True
        )
        counts = sum(
            cases.count(x, y[["model", "row", "col"]].tolist()) for x, y in pairs
        )
        print_row(title, summarize(counts), *(summarize([row]) for row in counts))


def false_alarms(data):
    print_header("Without solids", "Source", "Photographs", "False", "For each")
    detector = detector_of(cases.BASIC)
    steps = {"aerial": cases.AERIAL_STEP, "dtd": cases.DTD_STEP}
    for name, scenes in cases.without_solids(data).items():
        if name in steps:
            del scenes[:: steps[name]]  # The score was fitted on these.
        false = sum(map(len, detector.predict(scenes)))
        print_row(name, len(scenes), false, f"{false / len(scenes):.3f}")


def geons(_):
    print_header(
        "Rendered geons, max_tilt=60", "Models", "Scenes", "F1", "Most confused"
    )
    for names, n_scenes in (cases.SIX_GEONS, 40), (OTHER_SIX, 20), (GEON_NAMES, 24):
        scenes, truth = make_geon_scenes(
            n_scenes, names, max_tilt=60, random_state=SEED
        )
        tables = detector_of(names).predict(scenes)
        confused = Counter(
            f"`{real['label']}` as `{found['label']}`"
            for objects, table in zip(truth, tables, strict=True)
            for real in objects
            for found in table[table["label"] != real["label"]]
            if np.hypot(found["row"] - real["row"], found["col"] - real["col"]) < 8
        )
        worst = ", ".join(f"{pair} ({n})" for pair, n in confused.most_common(3))
        title = "all 24" if names is GEON_NAMES else ", ".join(names)
        f1 = detection_f1(truth, tables, tolerance=16)
        print_row(title, n_scenes, f"{f1:.3f}", worst)


def poses(_):
    solids = {"bracket": make_bracket()}
    scenes, truth = make_solid_scenes(16, solids, n_objects=3, random_state=SEED)
    tables = GeonDetector().fit([solids["bracket"]], ["bracket"]).predict(scenes)
    print(f"Brackets: F1 {detection_f1(truth, tables, tolerance=20):.3f}")
    errors = []
    for objects, table in zip(truth, tables, strict=True):
        for real in objects:
            apart = np.hypot(table["row"] - real["row"], table["col"] - real["col"])
            if apart.min(initial=np.inf) < 20:
                found = table[apart.argmin()]
                one, other = (
                    Rotation.from_euler(
                        "ZXY", x[["angle", "tilt", "spin"]].item(), True
                    )
                    for x in (real, found)
                )
                errors.append(
                    [apart.min(), np.degrees((one.inv() * other).magnitude())]
                )
    print_header(
        "Errors of the pose", "Found", "Pixels, median", "Degrees, median", "Over 20"
    )
    found = f"{len(errors)} of {sum(map(len, truth))}"
    print_row(found, *np.median(errors, axis=0), sum(x > 20 for _, x in errors))


def speed(data):
    scenes = [x.scene for x in cases.photographs_of_solids(data)]
    scenes = [x for x in scenes if x.size == 640 * 480 * 3][::6]
    detector, grey = detector_of(cases.BASIC), make_geon_scenes(1, texture=0.4)[0][0]
    ours, theirs = with_templates(partial(detector.predict, scenes), grey, repeats=3)
    print_header("640x480", "sklilp, ms", "756 templates on 256x256, ms", "Share")
    print_row(1000 * ours / len(scenes), 1000 * theirs, ours / len(scenes) / theirs)

    print_header("fit, once compiled", "Solids", "Seconds")
    for names in cases.BASIC, GEON_NAMES:
        solids = make_solids(names, size=65)  # not those whose views are cached by now
        print_row(len(names), best_time(GeonDetector().fit, *solids, repeats=1))

    print_header("Wall time", "n_jobs", "ms a photograph")
    for n_jobs in 1, 2:
        start = time.perf_counter()
        detector.set_params(n_jobs=n_jobs).predict(scenes)
        print_row(n_jobs, 1000 * (time.perf_counter() - start) / len(scenes))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {x.__name__: x for x in (photographs, false_alarms, geons, poses, speed)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
