"""Checks of what is given to the detector: models, labels, ranges and weights."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sklilp._core import FloatArray, check_real, is_list_like, is_ordered
from sklilp.detection.pose import check_model

_SCALE_LIMITS = 0.05, 20
_TRUTH_FOR_LABELS = """\
fit takes one picture of each object and a label for each, but y holds lists or \
tables, like the truth of scenes. To tune on scenes, fit on the models and freeze:
    detector = GeonDetector().fit(models, labels)
    GridSearchCV(detector.freeze(scenes), {"threshold": grid}).fit(scenes, truth)"""


def check_models(pictures: Iterable[FloatArray]) -> list[FloatArray]:
    models = list(pictures)
    for index, model in enumerate(models):
        try:
            check_model(model)
        except ValueError as error:
            raise ValueError(f"Model {index} cannot be used: {error}.") from None
    return models


def check_labels(y: Any, n_models: int) -> np.ndarray:
    """Return a new 1-d array of the labels, each keeping its own type."""
    if y is None:
        return np.arange(n_models)
    if hasattr(y, "__array__"):
        y = np.asarray(y)
        y = y[:, 0] if y.shape[1:] == (1,) and not y.dtype.names else y
    is_lone = isinstance(y, str | bytes) or getattr(y, "ndim", 1) == 0
    if is_lone or isinstance(y, set | frozenset) or not isinstance(y, Iterable):
        raise ValueError(f"y must be a list with a label for each model; got {y!r}.")
    labels = list(y)
    if not all(map(_is_label, labels)):
        raise ValueError(_TRUTH_FOR_LABELS)
    if len(labels) != n_models:
        raise ValueError(
            f"y needs a label for each model, but has {len(labels)} for {n_models}."
        )
    if any(map(_is_missing, labels)):
        raise ValueError("y contains NaN or a missing value. Give each model a label.")
    kind, *others = {type(label) for label in labels}
    if not others and (kind in (str, int, float, bool) or issubclass(kind, np.generic)):
        return np.array(labels)
    return np.fromiter(labels, dtype=object)


def check_scale_range(scale_range: Any) -> None:
    if not (is_ordered(scale_range) and len(scale_range) == 2):
        raise ValueError(
            f"scale_range must be None or (smallest, largest); got {scale_range!r}."
        )
    check_real("scale_range[0]", scale_range[0], *_SCALE_LIMITS)
    check_real("scale_range[1]", scale_range[1], scale_range[0], _SCALE_LIMITS[1])


def check_weights(weights: Any) -> None:
    if not (is_ordered(weights) and len(weights) == 4):
        raise ValueError(
            "weights must be None or four numbers, for the marginal, raw correlation, "
            f"magnitude and phase constraints; got {weights!r}."
        )
    for weight in weights:
        check_real("Each of weights", weight, 0)
    if not any(weights):
        raise ValueError(f"weights must not all be 0; got {weights!r}.")


def _is_missing(label: Any) -> bool:
    equal = label == label  # False for NaN, and neither True nor False for pandas' NA
    return not (isinstance(equal, bool | np.bool_) and equal)


def _is_label(label: Any) -> bool:
    """Tell a label from a scene's truth: a table, or a list of (label, row, col)."""
    if isinstance(label, tuple):
        return bool(label) and not any(map(is_list_like, label))
    return isinstance(label, Hashable) and not isinstance(label, np.void)
