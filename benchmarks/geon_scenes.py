"""Reads or renders scenes of three geons, and judges the detections in one."""

import csv
from collections import defaultdict
from pathlib import Path

from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.metrics import detection_f1

CONDITIONS = {  # with the options that render their like
    "clean": {"scale_range": (0.9, 1.1)},
    "occluded": {"occlusion": 0.25},
    "noisy": {"texture": 0.4, "noise": 0.2},
    "scaled": {"scale_range": (0.7, 1.4)},
    "distractors": {"n_objects": 2, "n_distractors": 3},
    "empty": {"n_objects": 0, "n_distractors": 4},
}
POSE = ("row", "col", "angle", "scale")


def load_geons(data):
    """Return the models' paths, their labels, and each condition's (paths, truth).

    A scene's truth is a list of (label, row, col, angle, scale).
    """
    folder = Path(data) / "geons"
    objects = defaultdict(list)
    with (folder / "truth.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            pose = (float(row[name]) for name in POSE)
            objects[folder / row["file"]].append((row["label"], *pose))
    conditions = {}
    for name in CONDITIONS:
        paths = sorted((folder / name).glob("*.png"))
        conditions[name] = paths, [objects[path] for path in paths]
    models = sorted((folder / "models").glob("*.png"))
    return models, [path.stem for path in models], conditions


def render_geons(seed):
    """Do as `load_geons` for 240 scenes that `sklilp.datasets` renders."""
    models, labels = make_geons(["cylinder", "cone", "bent_cuboid"])
    conditions = {}
    for name, options in CONDITIONS.items():
        scenes, truth = make_geon_scenes(40, labels, random_state=seed, **options)
        conditions[name] = scenes, [table[["label", *POSE]].tolist() for table in truth]
    return models, labels, conditions


def wholly_right(table, objects):
    """Tell if each object, and nothing else, is named once within 16 pixels."""
    return detection_f1([[entry[:3] for entry in objects]], [table], tolerance=16) == 1
