"""The table of detections, which is also the form of a scene's truth."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sklilp._core import ComplexArray, Table

POSE_FIELDS = ("row", "col", "angle", "scale", "score")
BOX_FIELDS = ("top", "left", "bottom", "right")


def make_table(labels: np.ndarray, records: Iterable[tuple[Any, ...]]) -> Table:
    """Return a table of records (label, *pose, *box, model), typed for `labels`."""
    fields = [
        ("label", labels.dtype),
        *((name, np.dtype(np.float64)) for name in POSE_FIELDS),
        *((name, np.dtype(np.int64)) for name in (*BOX_FIELDS, "model")),
    ]
    return np.array(list(records), dtype=fields)


def place(points: ComplexArray, detection: Any) -> ComplexArray:
    """Move points from a model's centre into the scene. A point is `col + 1j * row`."""
    # Rows run downwards, so a counter-clockwise turn has a negative argument.
    turn = detection["scale"] * np.exp(-1j * np.radians(detection["angle"]))
    return detection["col"] + 1j * detection["row"] + turn * points


def extreme_points(mask: np.ndarray) -> ComplexArray:
    """Return points, from a mask's centre, that bound it at every angle."""
    rows = np.flatnonzero(mask.any(axis=1))
    left = mask[rows].argmax(axis=1) - 0.5
    right = mask.shape[1] - mask[rows, ::-1].argmax(axis=1) - 0.5
    corners = [
        side + 1j * (rows + edge) for side in (left, right) for edge in (-0.5, 0.5)
    ]
    return np.concatenate(corners) - complex(mask.shape[1] - 1, mask.shape[0] - 1) / 2


def bounding_box(points: ComplexArray, shape: tuple[int, ...]) -> list[int]:
    """Return the (top, left, bottom, right) slice bounds of points within a scene."""
    rows, cols = points.imag, points.real
    edges = np.array([rows.min(), cols.min(), rows.max(), cols.max()])
    return np.clip(np.rint(edges + 0.5), 0, shape * 2).astype(int).tolist()
