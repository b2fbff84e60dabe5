"""The table of detections, which is also the form of a scene's truth."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sklilp._typing import Table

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
