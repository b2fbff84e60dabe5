"""How well found lines agree with true ones, pixel by pixel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from sklilp._core import BoolArray, IntArray, check_real, check_sample_weight

END_FIELDS = ("row0", "col0", "row1", "col1")


def line_precision(
    truth: Sequence[Any],
    found: Sequence[Any],
    *,
    tolerance: float = 2.0,
    sample_weight: Any = None,
) -> float:
    """Compute the share of the found lines' pixels that lie near a true line.

    Parameters
    ----------
    truth, found, tolerance, sample_weight
        As in `line_f1`.

    Returns
    -------
    float
        From 0 to 1, and 1 if nothing was found.
    """
    return _shares(truth, found, tolerance, sample_weight)[0]


def line_recall(
    truth: Sequence[Any],
    found: Sequence[Any],
    *,
    tolerance: float = 2.0,
    sample_weight: Any = None,
) -> float:
    """Compute the share of the true lines' pixels that lie near a found line.

    Parameters
    ----------
    truth, found, tolerance, sample_weight
        As in `line_f1`.

    Returns
    -------
    float
        From 0 to 1, and 1 if there was nothing to find.
    """
    return _shares(truth, found, tolerance, sample_weight)[1]


def line_f1(
    truth: Sequence[Any],
    found: Sequence[Any],
    *,
    tolerance: float = 2.0,
    sample_weight: Any = None,
) -> float:
    """Compute the harmonic mean of `line_precision` and `line_recall`.

    Pixels are counted over all the images together.

    Parameters
    ----------
    truth : list of 2-D arrays
        For each image, a mask of its true centre lines, one pixel wide. The masked
        pixels of a masked array count neither way.
    found : list of tables or of 2-D arrays
        For each image, a table of segments, or a mask like the true one.
    tolerance : float, default=2.0
        The greatest distance, in pixels, at which two pixels are near.
    sample_weight : array-like of shape (n_images,), optional
        The weight of each image's pixels.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from sklilp.ilp import find_segments
    >>> from sklilp.metrics import line_f1
    >>> truth = np.zeros((64, 96), bool)
    >>> truth[30, 10:80] = True
    >>> line_f1([truth], [find_segments(truth)])
    1.0
    """
    precision, recall = _shares(truth, found, tolerance, sample_weight)
    return 2 * precision * recall / ((precision + recall) or 1)


def holds_masks(y: Any) -> bool:
    """Tell a picture for each image from class labels and from None."""
    return np.iterable(y) and np.ndim(next(iter(y), 0)) >= 2


def _shares(
    truth: Sequence[Any], found: Sequence[Any], tolerance: float, sample_weight: Any
) -> tuple[float, float]:
    check_real("tolerance", tolerance, 0)
    if not holds_masks(truth):
        raise ValueError("truth must be a list with a 2-D mask for each image.")
    if len(truth) != len(found):
        raise ValueError(
            f"truth has {len(truth)} image(s), but found has {len(found)}. Give both "
            "as lists, with an entry for each image."
        )
    counts = []
    for index, (mask, lines) in enumerate(zip(truth, found, strict=True)):
        counted = ~np.ma.getmaskarray(mask)
        is_table = _is_table(lines) and counted.ndim == 2
        drawn = _draw(lines, counted.shape) if is_table else np.ma.filled(lines, 0)
        if not (counted.ndim == 2 and drawn.shape == counted.shape):
            raise ValueError(
                f"In sample {index}, truth must be a 2-D mask, and found a table of "
                f"segments or a mask of its shape; got {counted.shape} and "
                f"{drawn.shape}."
            )
        a, b = (np.argwhere(counted & (x != 0)) for x in (drawn, np.asarray(mask)))
        counts.append([_near(a, b, tolerance), _near(b, a, tolerance), len(a), len(b)])
    hits, totals = (check_sample_weight(sample_weight, len(truth)) @ counts).reshape(
        2, 2
    )
    precision, recall = np.divide(hits, totals, out=np.ones(2), where=totals > 0)
    return float(precision), float(recall)


def _is_table(lines: Any) -> bool:
    names = getattr(getattr(lines, "dtype", None), "names", None) or ()
    return set(END_FIELDS) <= set(getattr(lines, "columns", names))


def _draw(segments: Any, shape: tuple[int, ...]) -> BoolArray:
    """Mark the pixel nearest each segment in each row, or column, that it crosses."""
    ends = np.column_stack([segments[name] for name in END_FIELDS])
    start, vector = ends[:, :2], ends[:, 2:] - ends[:, :2]
    n_steps = np.abs(vector).max(axis=1).astype(int) + 1
    owner = np.repeat(np.arange(len(ends)), n_steps + 1)
    step = np.arange(len(owner)) - np.searchsorted(owner, owner)
    points = np.rint(start[owner] + vector[owner] * (step / n_steps[owner])[:, None])
    drawn = np.zeros(shape, bool)
    is_inside = ((points >= 0) & (points < shape)).all(axis=1)
    drawn[*points[is_inside].astype(int).T] = True
    return drawn


def _near(points: IntArray, others: IntArray, tolerance: float) -> int:
    reach = tolerance + 1e-6  # The bound itself is left out.
    distances, _ = KDTree(others).query(points, distance_upper_bound=reach)
    return int(np.isfinite(distances).sum())
