"""Maps and regions from a union of transformers, as from a single one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion

from sklilp._core import FloatArray, ImagesLike


def transform_maps(
    transformer: Any,
    X: ImagesLike,
    window_size: int | tuple[int, int] = 32,
    step: int = 8,
) -> list[FloatArray]:
    """Map the features of a transformer, or of a union of them.

    Parameters
    ----------
    transformer : ILPTransformer, JointStatsTransformer or FeatureUnion of them
        Fitted.
    X, window_size, step
        As in :meth:`ILPTransformer.transform_maps`.

    Returns
    -------
    list of ndarray of shape (ceil(h / step), ceil(w / step), n_features)
        With the columns of ``transformer.transform``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_union
    >>> from sklilp import ILPTransformer, JointStatsTransformer, transform_maps
    >>> images = np.random.default_rng(0).random((1, 64, 100))
    >>> union = make_union(JointStatsTransformer(), ILPTransformer()).fit(images)
    >>> transform_maps(union, images)[0].shape
    (8, 13, 189)
    """
    return _join(transformer, "transform_maps", X, window_size, step)


def transform_regions(
    transformer: Any, X: ImagesLike, label_images: ImagesLike
) -> list[FloatArray]:
    """Describe labelled regions by a transformer, or by a union of them.

    Parameters
    ----------
    transformer : ILPTransformer, JointStatsTransformer or FeatureUnion of them
        Fitted.
    X, label_images
        As in :meth:`ILPTransformer.transform_regions`.

    Returns
    -------
    list of ndarray of shape (n_regions, n_features)
        With the columns of ``transformer.transform``.
    """
    return _join(transformer, "transform_regions", X, label_images)


def _join(transformer: Any, method: str, *args: Any) -> list[FloatArray]:
    """Call a method of each member of a union, and put the columns side by side."""
    if not isinstance(transformer, FeatureUnion):
        if not hasattr(transformer, method):
            raise TypeError(
                f"{method} takes ILPTransformer and JointStatsTransformer with "
                f'output="features", or a FeatureUnion of them; got {transformer!r}. '
                "From a Pipeline, pass that step, such as pipeline[0]."
            )
        return getattr(transformer, method)(*args)

    weights, members = transformer.transformer_weights or {}, []
    for name, member in transformer.transformer_list:
        if member != "drop":
            members.append(_join(member, method, *args))
            for result in members[-1] if name in weights else ():
                result *= weights[name]
    joined = []
    while members[0]:  # An image's parts are let go as soon as they are joined.
        parts = [results.pop(0) for results in members]
        concatenate: Callable[..., FloatArray] = (
            np.ma.concatenate if np.ma.isMaskedArray(parts[0]) else np.concatenate
        )
        joined.append(concatenate(parts, axis=-1))
    return joined
