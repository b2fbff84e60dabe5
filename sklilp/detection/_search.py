"""From a scene to its table of detections, by either method."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, Table
from sklilp.detection import _window, pose
from sklilp.detection._table import (
    POSE_FIELDS,
    bounding_box,
    extreme_points,
    make_table,
    place,
)

METHODS = ("pose", "window")


class Method(NamedTuple):
    """A way of searching: its defaults and its four steps.

    `scan` is the costly one. Its candidates are plain arrays, from which `select`
    can choose at any threshold, weights and smoothing.
    """

    threshold: float
    scale_range: tuple[float, float]
    build_bank: Callable[..., Any]
    scan: Callable[..., Any]
    select: Callable[..., Table]
    saliency: Callable[..., FloatArray]


def choose_method(name: str, step: int, smoothing: float) -> Method:
    if name == "pose":
        steps = pose.build_bank, pose.scan, pose.select, pose.saliency
        return Method(pose.DEFAULT_THRESHOLD, (0.6, 1.6), *steps)
    return Method(
        _window.DEFAULT_THRESHOLD,
        (1.0, 1.0),
        _window.build_bank,
        partial(_window.scan, step=step),
        partial(_window.select, step=step, smoothing=smoothing),
        partial(_window.saliency, step=step, smoothing=smoothing),
    )


class Search:
    """A method with its models and settings: all that a worker needs for a scene."""

    def __init__(
        self,
        method: Method,
        models: Sequence[FloatArray],
        labels: np.ndarray,
        *,
        threshold: float | None,
        scale_range: Sequence[float] | None,
        weights: Sequence[float] | None,
        n_scales: int,
    ) -> None:
        smallest, largest = method.scale_range if scale_range is None else scale_range
        shares = np.ones(4) if weights is None else np.array(weights, dtype=float)
        pictures = _Pictures(tuple(map(fingerprint, models)), models)
        self.method = method
        self.labels = labels
        self.threshold = method.threshold if threshold is None else float(threshold)
        self.weights = shares / shares.sum()
        self.bank, self.hulls = _prepare(
            method.build_bank,
            pictures,
            (float(smallest), float(largest)),
            int(n_scales),
        )

    def scan(self, scene: FloatArray, n_jobs: int, verbose: int) -> Any:
        return self.method.scan(scene, self.bank, n_jobs, verbose)

    def select(self, candidates: Any, scene: FloatArray) -> Table:
        found = self.method.select(candidates, self.bank, self.threshold, self.weights)
        found = found[np.argsort(-found["score"], kind="stable")]
        records = (self._record(x, scene.shape) for x in found if _is_seen(x, scene))
        return make_table(self.labels, records)

    def detect(self, scene: FloatArray, n_jobs: int, verbose: int) -> Table:
        return self.select(self.scan(scene, n_jobs, verbose), scene)

    def saliency(self, scene: FloatArray, n_jobs: int, verbose: int) -> FloatArray:
        return self.method.saliency(scene, self.bank, self.weights, n_jobs, verbose)

    def _record(self, found: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
        model = found["model"]
        box = bounding_box(place(self.hulls[model], found), shape)
        return self.labels[model], *(found[name] for name in POSE_FIELDS), *box, model


def _is_seen(found: Any, scene: FloatArray) -> bool:
    """Tell whether a detection's centre is off the scene's missing pixels."""
    row, col = np.clip(
        [round(found["row"]), round(found["col"])], 0, np.array(scene.shape) - 1
    )
    return not np.isnan(scene[row, col])


def fingerprint(image: FloatArray) -> str:
    """Return a name for an image's content."""
    digest = hashlib.sha256(np.ascontiguousarray(image).data)
    return f"{image.shape} {digest.hexdigest()}"


@dataclass(frozen=True)
class _Pictures:
    """Models that hash and compare by their content."""

    fingerprints: tuple[str, ...]
    models: Sequence[FloatArray] = field(compare=False)


# Estimators hold only pictures, so that saved ones outlive any change to the banks.
@lru_cache(maxsize=4)
def _prepare(
    build_bank: Callable[..., Any],
    pictures: _Pictures,
    scale_range: tuple[float, float],
    n_scales: int,
) -> tuple[Any, list[ComplexArray]]:
    # Those of a loaded detector may be read-only.
    models = [np.array(model) for model in pictures.models]
    hulls = [extreme_points(pose.silhouette(model) > 0.5) for model in models]
    return build_bank(models, scale_range, n_scales), hulls
