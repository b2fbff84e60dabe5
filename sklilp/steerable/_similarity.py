"""The constraint-wise similarity of Tang, Okada and von der Malsburg (section 3)."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklilp._core import FloatArray, IntArray
from sklilp.steerable._layout import constraint_slices, statistic_scales


def constraint_similarity(
    a: ArrayLike,
    b: ArrayLike,
    *,
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    per_scale: bool = False,
) -> dict[str, FloatArray]:
    """Compare raw joint statistics, one constraint at a time.

    For the parts A and B of one constraint, the similarity is
    ``(|A| + |B|) / (|A| + |B| + |A - B|)``. It is 1 if they are equal, and never under
    0.5.

    Parameters
    ----------
    a, b : array-like of shape (..., n_statistics)
        Rows from ``JointStatsTransformer(output="raw")``, both grey or both with
        ``color=True``. Leading axes broadcast, so ``a[:, None]`` and ``b`` give every
        pair.
    n_scales, n_orientations, neighborhood : int, default=4, 4, 7
        As when the rows were made.
    per_scale : bool, default=False
        Whether to compare each scale by itself. Otherwise the coarsest, whose values
        are by far the largest, hides the others.

    Returns
    -------
    dict of str to ndarray
        For "marginal", "raw_correlation", "magnitude" and "phase", an array with the
        leading axes. `per_scale` adds a last axis, finest scale first, of length
        ``n_scales + 1`` for the first two, ``n_scales`` for magnitude and
        ``n_scales - 1`` for phase. The pixels' own statistics count as finest.

    Examples
    --------
    >>> from sklilp import JointStatsTransformer
    >>> from sklilp.datasets import make_geons
    >>> from sklilp.metrics import constraint_similarity
    >>> images, _ = make_geons(["cylinder", "cone"])
    >>> rows = JointStatsTransformer(output="raw").fit_transform(images)
    >>> constraint_similarity(rows, rows[0])["phase"].round(1)
    array([1. , 0.6])
    """
    sizes = n_scales, n_orientations, neighborhood
    a, b = (np.asarray(rows, dtype=np.float64) for rows in (a, b))
    slices, scales = _layout(*sizes, color=False)
    if a.shape[-1:] != scales.shape:
        slices, scales = _layout(*sizes, color=True)
    for rows in a, b:
        _check_rows(rows, len(scales), sizes)
    if not per_scale:
        return {name: _similarity(a[..., s], b[..., s]) for name, s in slices.items()}

    similarities = {}
    for name, part in slices.items():
        # Row s keeps the entries of scale s and zeroes the others.
        keep = np.unique(scales[part])[:, None] == scales[part]
        similarities[name] = _similarity(*(x[..., None, part] * keep for x in (a, b)))
    return similarities


@lru_cache(maxsize=8, typed=True)
def _layout(*sizes: Any, color: bool) -> tuple[dict[str, slice], IntArray]:
    return constraint_slices(*sizes, color=color), statistic_scales(*sizes, color=color)


def _check_rows(rows: FloatArray, width: int, sizes: tuple[int, ...]) -> None:
    if rows.shape[-1:] != (width,):
        grey, color = (len(_layout(*sizes, color=x)[1]) for x in (False, True))
        raise ValueError(
            f"Rows of {grey} statistics are needed, or of {color} if both are in "
            f"colour; got shape {rows.shape}. Use JointStatsTransformer(output='raw'), "
            "and pass its n_scales, n_orientations and neighborhood here."
        )
    if not np.isfinite(rows).all():
        raise ValueError("The statistics contain NaN or infinity.")


def _similarity(a: FloatArray, b: FloatArray) -> FloatArray:
    size_a, size_b, gap = (np.sqrt(np.vecdot(x, x)) for x in (a, b, a - b))
    return 1 - gap / np.maximum(size_a + size_b + gap, np.finfo(float).tiny)
