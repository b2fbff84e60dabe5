"""Reads a folder of rendered geon scenes, and judges the detections in one."""

import csv
from collections import defaultdict
from pathlib import Path

from sklilp.metrics import detection_f1

CONDITIONS = ("clean", "occluded", "noisy", "scaled", "distractors", "empty")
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


def wholly_right(table, objects):
    """Tell if each object, and nothing else, is named once within 16 pixels."""
    return detection_f1([[entry[:3] for entry in objects]], [table], tolerance=16) == 1
