"""How closely pyramids regenerated from clusters follow the true ones."""

from collections.abc import Callable, Sequence

import numpy as np

from sklilp._core import ComplexArray, FloatArray
from sklilp.ilp import ILPPyramid

Pyramids = ILPPyramid | Sequence[ILPPyramid]


def ilp_correlation(
    true: Pyramids, regenerated: Pyramids, *, per_subband: bool = False
) -> float | FloatArray:
    """Compute the normalised correlation of regenerated with true coefficients.

    For one subband this is ``Re(sum(a * conj(b))) / (norm(a) * norm(b))``, and its
    square is the share of the energy that the clusters explain. It is 1 where both
    subbands are zero, and 0 where only one is.

    Parameters
    ----------
    true : ILPPyramid or list of ILPPyramid
    regenerated : ILPPyramid or list of ILPPyramid
        As from `PhaseGMM.reconstruct`. Only its levels are compared.
    per_subband : bool, default=False
        Whether to keep the six subbands apart.

    Returns
    -------
    float or ndarray of shape (6,)
        From -1 to 1: the mean over images, levels and subbands.

    Examples
    --------
    >>> from skimage.data import camera
    >>> from sklilp import ILPTransformer, PhaseGMM
    >>> from sklilp.metrics import ilp_correlation
    >>> pyramids = ILPTransformer(output="coefficients").fit_transform([camera()])
    >>> regenerated = PhaseGMM(n_components=0.5).fit(pyramids).reconstruct(pyramids)
    >>> round(ilp_correlation(pyramids, regenerated) ** 2, 1)
    0.5
    """
    return _average(_correlation, true, regenerated, per_subband)


def ilp_mean_squared_error(
    true: Pyramids, regenerated: Pyramids, *, per_subband: bool = False
) -> float | FloatArray:
    """Compute the mean of ``abs(a - b) ** 2`` over true and regenerated coefficients.

    Parameters
    ----------
    true : ILPPyramid or list of ILPPyramid
    regenerated : ILPPyramid or list of ILPPyramid
        As from `PhaseGMM.reconstruct`. Only its levels are compared.
    per_subband : bool, default=False
        Whether to keep the six subbands apart.

    Returns
    -------
    float or ndarray of shape (6,)
        The mean over images, levels and subbands. It grows as the fourth power of the
        images' contrast.

    Examples
    --------
    >>> import numpy as np
    >>> from sklilp.ilp import ILPPyramid
    >>> from sklilp.metrics import ilp_mean_squared_error
    >>> true = ILPPyramid({1: np.full((4, 4, 6), 3j)}, (8, 8))
    >>> ilp_mean_squared_error(true, ILPPyramid({1: np.full((4, 4, 6), 1j)}, (8, 8)))
    4.0
    """
    return _average(_squared_error, true, regenerated, per_subband)


def _correlation(a: ComplexArray, b: ComplexArray) -> FloatArray:
    norm_a, norm_b = np.linalg.norm(a, axis=(0, 1)), np.linalg.norm(b, axis=(0, 1))
    products, norms = (a * b.conj()).real.sum(axis=(0, 1)), norm_a * norm_b
    return np.divide(products, norms, out=1.0 * (norm_a == norm_b), where=norms > 0)


def _squared_error(a: ComplexArray, b: ComplexArray) -> FloatArray:
    return np.mean(np.abs(a - b) ** 2, axis=(0, 1))


def _average(
    measure: Callable[[ComplexArray, ComplexArray], FloatArray],
    true: Pyramids,
    regenerated: Pyramids,
    per_subband: bool,
) -> float | FloatArray:
    true, regenerated = _as_list("true", true), _as_list("regenerated", regenerated)
    if len(true) != len(regenerated):
        raise ValueError(
            f"true has {len(true)} pyramid(s), but regenerated has {len(regenerated)}."
        )
    values = []
    for index, (a, b) in enumerate(zip(true, regenerated, strict=True)):
        if a.image_shape != b.image_shape or not set(b.levels) <= set(a.levels):
            raise ValueError(
                f"In sample {index}, true must have the image shape and the levels of "
                f"regenerated; got {a} and {b}."
            )
        # Squares of single-precision coefficients can overflow or vanish.
        values += [
            measure(a[n].astype(complex), b[n].astype(complex)) for n in b.levels
        ]
    return np.mean(values, axis=0) if per_subband else float(np.mean(values))


def _as_list(name: str, pyramids: Pyramids) -> list[ILPPyramid]:
    items = list(np.ravel(np.asarray(pyramids, dtype=object)))
    if not items or not all(isinstance(item, ILPPyramid) for item in items):
        raise ValueError(f"{name} must be an ILPPyramid or a list of one or more.")
    return items
