"""Reads the cases of finding objects in real images, and judges detections in one."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

ONE_LETTER = "letters, one at a time"


class Case(NamedTuple):
    """Some models, and a scene in which they are sought."""

    models: list  # arrays
    scene: np.ndarray
    truth: list  # (model, row, col)
    tolerance: float  # pixels
    ignore: tuple = ()  # (row, col) of objects that count neither way


def read_pixels(path, crop=None):
    image = Image.open(path)
    pixels = np.asarray(image.convert("L" if image.mode == "L" else "RGB"))
    top, left, bottom, right = crop or (0, 0, None, None)
    return pixels[top:bottom, left:right]


def load_cases(folder):
    """Return the cases of each set in a folder that holds ``cases.json``."""
    folder, sets = Path(folder), {}
    for entry in json.loads((folder / "cases.json").read_text()):
        labels, models = list(entry["models"]), entry["models"].values()
        case = Case(
            [
                read_pixels(folder / model["path"], model.get("crop"))
                for model in models
            ],
            read_pixels(folder / entry["scene"]),
            [(labels.index(label), row, col) for label, row, col in entry["truth"]],
            entry["tolerance"],
            entry.get("ignore", ()),
        )
        sets.setdefault(entry["set"], []).append(case)
        if entry["set"] == "letters":
            sets.setdefault(ONE_LETTER, []).extend(one_model_at_a_time(case))
    return sets


def one_model_at_a_time(case):
    for index, model in enumerate(case.models):
        truth = [(0, row, col) for k, row, col in case.truth if k == index]
        yield case._replace(models=[model], truth=truth)


def count(case, detections):
    """Return the numbers right, false and present, of (model, row, col) best first."""
    left, false = list(case.truth), 0
    for model, *place in detections:
        distances = [
            np.hypot(*np.subtract(place, at)) if k == model else np.inf
            for k, *at in left
        ]
        if min(distances, default=np.inf) <= case.tolerance:
            del left[np.argmin(distances)]
        else:
            others = (np.hypot(*np.subtract(place, at)) for at in case.ignore)
            false += min(others, default=np.inf) > case.tolerance
    return np.array([len(case.truth) - len(left), false, len(case.truth)])


def summarize(counts):
    """Return F1, with the numbers right and false, as text."""
    right, false, present = np.sum(counts, axis=0)
    f1 = f"{2 * right / (right + false + present):.3f} " if present else ""
    return f"{f1}({right} / {false})"
