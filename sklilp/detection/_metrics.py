"""Precision, recall and F1 of detections, pooled over scenes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching

from sklilp._core import (
    BoolArray,
    ComplexArray,
    FloatArray,
    check_real,
    check_sample_weight,
    is_ordered,
)
from sklilp.detection._table import BOX_FIELDS, read_rows

Tolerance: TypeAlias = float | str | Mapping[Any, float | str]
_Objects: TypeAlias = dict[Any, list[complex]]  # each label's places, col + 1j * row

_FIELDS = ("label", "row", "col")


def detection_f1(
    truth: Sequence[Any],
    detections: Sequence[Any],
    *,
    tolerance: Tolerance = 16.0,
    sample_weight: Any = None,
) -> float:
    """Return the harmonic mean of the detections' precision and recall.

    Each object is paired with at most one detection, of its own label and within
    `tolerance`, so that as many as possible are paired. Counts are summed over the
    scenes. With no object and no detection the result is 1.

    Parameters
    ----------
    truth, detections : list
        For each scene, a list of ``(label, row, col)``, or a structured array or data
        frame with those columns.
    tolerance : float, "box" or dict, default=16.0
        Largest distance of a pair in pixels, or one for each label that is detected.
        With "box", an object pairs with a detection whose box holds its place.
    sample_weight : array-like of shape (n_scenes,), optional
        Weight of each scene's counts.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklilp.metrics import detection_f1
    >>> truth = [[("cone", 50, 50)], [("cone", 20, 90)]]
    >>> detection_f1(truth, [[("cone", 52, 47)], [("cylinder", 20, 90)]])
    0.5
    """
    right, present, reported = _count(truth, detections, tolerance, sample_weight)
    return _share(2 * right, present + reported)


def detection_precision(
    truth: Sequence[Any],
    detections: Sequence[Any],
    *,
    tolerance: Tolerance = 16.0,
    sample_weight: Any = None,
) -> float:
    """Return the share of the detections that are right, or 1 if there is none.

    Parameters
    ----------
    truth, detections, tolerance, sample_weight
        As in `detection_f1`.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklilp.metrics import detection_precision
    >>> detection_precision([[("cone", 50, 50)]], [[("cone", 52, 47), ("cone", 9, 9)]])
    0.5
    """
    right, _, reported = _count(truth, detections, tolerance, sample_weight)
    return _share(right, reported)


def detection_recall(
    truth: Sequence[Any],
    detections: Sequence[Any],
    *,
    tolerance: Tolerance = 16.0,
    sample_weight: Any = None,
) -> float:
    """Return the share of the objects that are found, or 1 if there is none.

    Parameters
    ----------
    truth, detections, tolerance, sample_weight
        As in `detection_f1`.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklilp.metrics import detection_recall
    >>> detection_recall([[("cone", 50, 50), ("cone", 9, 9)]], [[("cone", 52, 47)]])
    0.5
    """
    right, present, _ = _count(truth, detections, tolerance, sample_weight)
    return _share(right, present)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0


def _count(
    truth: Sequence[Any],
    detections: Sequence[Any],
    tolerance: Tolerance,
    sample_weight: Any,
) -> FloatArray:
    """Return the weighted numbers of pairs, of objects and of detections."""
    present, reported = _read(truth, "truth"), _read(detections, "detections")
    if len(present) != len(reported):
        raise ValueError(
            f"The truth is for {len(present)} scenes, but there are {len(reported)}."
        )
    known = [tolerance] if isinstance(tolerance, Mapping) else reported
    _check_label_types(present, known)
    counts = [
        (_pairs(objects, found, tolerance, table), _total(objects), _total(found))
        for objects, found, table in zip(present, reported, detections, strict=True)
    ]
    return check_sample_weight(sample_weight, len(counts)) @ np.array(counts)


def _check_label_types(*sides: Sequence[Mapping[Any, Any]]) -> None:
    """Refuse text on one side and numbers on the other, which could never pair."""
    true, known = ({label for scene in side for label in scene} for side in sides)
    is_text = [{isinstance(label, str) for label in side} for side in (true, known)]
    if is_text in ([{True}, {False}], [{False}, {True}]):
        raise ValueError(
            f"The truth has labels such as {min(true, key=str)!r}, but the detector's "
            f"are such as {min(known, key=str)!r}. Give fit the same labels, and keep "
            "each object in the order (label, row, col)."
        )


def _total(objects: _Objects) -> int:
    return sum(map(len, objects.values()))


def _pairs(objects: _Objects, found: _Objects, tolerance: Tolerance, table: Any) -> int:
    pairs = 0
    for label, places in found.items():
        reach: Any = (
            tolerance.get(label) if isinstance(tolerance, Mapping) else tolerance
        )
        theirs = np.array(objects.get(label, []), complex)
        if isinstance(reach, str) and reach == "box":
            near = _in_boxes(theirs, table, label)
        else:
            check_real(f"The tolerance for {label!r}", reach, 0)
            near = np.abs(np.subtract.outer(places, theirs)) <= reach
        if len(theirs):
            pairs += np.sum(maximum_bipartite_matching(csr_matrix(near)) >= 0)
    return pairs


def _in_boxes(places: ComplexArray, table: Any, label: Any) -> BoolArray:
    """Tell for each of a table's rows of one label which places its box holds."""
    rows = [row for row in read_rows(table) if _plain(row["label"]) == label]
    boxes = np.array([[row[name] for name in BOX_FIELDS] for row in rows]) - 0.5
    top, left, bottom, right = boxes.T[..., None]
    is_level = (top <= places.imag) & (places.imag <= bottom)
    return np.asarray(is_level & (left <= places.real) & (places.real <= right))


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _read(scenes: Sequence[Any], name: str) -> list[_Objects]:
    try:
        objects = [_read_scene(scene) for scene in scenes]
    except (TypeError, ValueError, KeyError, IndexError) as error:
        raise ValueError(
            f"The {name} must be a list with an entry for each scene: a list of "
            "(label, row, col), or a table with those columns. For one scene pass "
            f"[[('cone', 40, 90), ...]]. Reading it failed with: {error}"
        ) from error
    if not objects:
        raise ValueError(f"The {name} must be for at least one scene.")
    return objects


def _read_scene(scene: Any) -> _Objects:
    if len(getattr(scene, "columns", ())):
        scene = zip(*(np.asarray(scene[f]).tolist() for f in _FIELDS), strict=True)
    objects: _Objects = {}
    for entry in scene:
        if isinstance(entry, np.void | Mapping):  # a row of a table
            entry = [entry[field] for field in _FIELDS]
        if not is_ordered(entry):
            raise TypeError(f"{entry!r} is not a (label, row, col)")
        label, row, col = entry
        label = _plain(label)
        place = complex(float(col), float(row))
        if not np.isfinite(place):
            raise ValueError(f"{label!r} is at ({row}, {col})")
        objects.setdefault(label, []).append(place)
    return objects
