"""Checks of what is given to the detector: labels, silhouettes, ranges and weights."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from sklilp._core import FloatArray, check_real, is_list_like, is_ordered
from sklilp._input import check_images
from sklilp.detection._solid import Solid, as_solid

_SCALES, _ANGLES = (0.05, 20), (-360, 720)
_TRUTH_FOR_LABELS = """\
fit takes one picture of each object and a label for each, but y holds lists or \
tables, like the truth of scenes. To tune on scenes, fit on the models and freeze:
    detector = GeonDetector().fit(models, labels)
    GridSearchCV(detector.freeze(scenes), {"threshold": grid}).fit(scenes, truth)"""


def find_solids(X: Any) -> dict[int, Solid]:
    """Return the models that are meshes, by their positions."""
    is_pair = isinstance(X, tuple) and len(X) == 2
    is_mesh = is_pair and all(getattr(x, "shape", ())[1:] == (3,) for x in X)
    if is_mesh or hasattr(X, "vertices"):
        raise ValueError("X must be a list of models, but is a lone mesh. Pass [mesh].")
    if is_pair and isinstance(X[0], list) and any(isinstance(x, Solid) for x in X[0]):
        raise ValueError(
            "X holds solids and their labels. Call fit(*make_solids(names))."
        )
    holds_objects = getattr(X, "dtype", None) == np.dtype(object)
    solids = {}
    for index, model in enumerate(
        X if isinstance(X, Sequence) or holds_objects else ()
    ):
        try:
            if (solid := as_solid(model)) is not None:
                solids[index] = solid
        except ValueError as error:
            raise ValueError(
                f"Model {index} is a mesh that cannot be used. {error}"
            ) from None
    return solids


def check_silhouettes(
    silhouettes: Any, pictures: Sequence[FloatArray]
) -> list[FloatArray | None]:
    """Return for each model a mask from 0 to 1, or None if it is to be found."""
    if silhouettes is None or silhouettes is True:
        silhouettes = [silhouettes] * len(pictures)
    is_list = isinstance(silhouettes, list | tuple | np.ndarray)
    if not (is_list and len(silhouettes) == len(pictures)):
        raise ValueError(
            "silhouettes must be None, True or a list with a mask, None or True for "
            f"each of the {len(pictures)} models."
        )
    return [
        None if given is None else _read_silhouette(index, given, picture.shape[1:])
        for index, (given, picture) in enumerate(
            zip(silhouettes, pictures, strict=True)
        )
    ]


def _read_silhouette(index: int, given: Any, shape: tuple[int, ...]) -> FloatArray:
    if given is True:
        return np.ones(shape, np.float32)
    try:
        mask = np.nan_to_num(check_images([given])[0]).clip(0)
    except ValueError as error:
        raise ValueError(f"silhouettes[{index}] cannot be used: {error}") from None
    if mask.shape != shape:
        raise ValueError(
            f"silhouettes[{index}] has shape {mask.shape}, but its model has {shape}."
        )
    return np.asarray(mask / (mask.max() or 1), np.float32)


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


def check_scale_range(scale_range: Any) -> tuple[float, float]:
    return _check_range("scale_range", scale_range, "(smallest, largest)", _SCALES)


def check_angle_range(angle_range: Any) -> tuple[float, float]:
    form = "(first, last) in rising degrees, such as (-10, 10)"
    return _check_range("angle_range", angle_range, form, _ANGLES)


def _check_range(
    name: str, value: Any, form: str, bounds: tuple[float, float]
) -> tuple[float, float]:
    if is_ordered(value) and len(value) == 2:
        low, high = (check_real(f"{name}[{k}]", value[k], *bounds) for k in (0, 1))
        if low <= high:
            return low, high
    raise ValueError(f"{name} must be None or {form}; got {value!r}.")


def check_weights(weights: Any) -> FloatArray:
    """Return the four constraints' shares."""
    weights = (1, 1, 1, 1) if weights is None else weights
    if not (is_ordered(weights) and len(weights) == 4):
        raise ValueError(
            "weights must be None or four numbers, for the marginal, raw correlation, "
            f"magnitude and phase constraints; got {weights!r}."
        )
    for weight in weights:
        check_real("Each of weights", weight, 0)
    if not any(weights):
        raise ValueError(f"weights must not all be 0; got {weights!r}.")
    shares = np.array(weights, dtype=float)
    return shares / shares.sum()


def _is_missing(label: Any) -> bool:
    equal = label == label  # False for NaN, and neither True nor False for pandas' NA
    return not (isinstance(equal, bool | np.bool_) and equal)


def _is_label(label: Any) -> bool:
    """Tell a label from a scene's truth: a table, or a list of (label, row, col)."""
    if isinstance(label, tuple):
        return bool(label) and not any(map(is_list_like, label))
    return isinstance(label, Hashable) and not isinstance(label, np.void)
