"""A detector that has already scanned its scenes, for tuning."""

from collections.abc import Sequence
from copy import copy, deepcopy
from functools import partial
from typing import Any, Generic, Self, TypeVar

from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from sklilp._base import SavedEstimator
from sklilp._core import FloatArray, ImagesLike, Table, digest_of_package
from sklilp._input import Raster
from sklilp.detection._base import BaseDetector
from sklilp.detection._models import fingerprint
from sklilp.detection._search import Search

Detector = TypeVar("Detector", bound=BaseDetector)


class FrozenGeonDetector(SavedEstimator, Generic[Detector]):
    """A fitted `GeonDetector` that remembers its scans, as `freeze` returns it.

    Its `fit` does nothing and its clones share the scans, so a search over its
    parameters costs one scan for each scene. It knows scenes by their content, and
    scans any other when asked.

    Parameters
    ----------
    threshold, weights, smoothing, max_detections, max_overlap
        As in `GeonDetector`: the parameters that need no new scan.

    Attributes
    ----------
    detector_ : GeonDetector
        A copy of the detector that was frozen.
    scans_ : dict
        The candidates of each scene, as plain arrays of no public layout.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklilp import GeonDetector
    >>> from sklilp.datasets import make_geon_scenes, make_geons
    >>> names = ["cylinder", "cone"]
    >>> detector = GeonDetector("window").fit(*make_geons(names))
    >>> scenes, truth = make_geon_scenes(4, names, max_angle=0, gap=40, random_state=0)
    >>> search = GridSearchCV(detector.freeze(scenes), {"threshold": [0.85, 1]}, cv=2)
    >>> search.fit(scenes, truth).best_params_
    {'threshold': 0.85}
    """

    detector_: Detector
    scans_: dict[str, Any]

    def __init__(
        self,
        threshold: float | None = None,
        weights: Sequence[float] | None = None,
        smoothing: float = 1.0,
        max_detections: int | None = None,
        max_overlap: float = 0.5,
    ) -> None:
        self.threshold = threshold
        self.weights = weights
        self.smoothing = smoothing
        self.max_detections = max_detections
        self.max_overlap = max_overlap

    def fit(self, X: ImagesLike = None, y: Any = None) -> Self:
        """Check the parameters, and learn nothing."""
        self.thaw()._settings()
        return self

    def predict(self, X: ImagesLike) -> list[Table]:
        """Find the objects in each scene, as `GeonDetector.predict` does."""
        detector = self.thaw()
        search = detector._search()
        return detector._map(search, partial(_detect, search, self.scans_), X)

    def score(self, X: ImagesLike, y: Any, sample_weight: Any = None) -> float:
        """Return the F1 of the detections, as `GeonDetector.score` does."""
        return self.thaw()._f1(y, self.predict(X), sample_weight)

    def saliency_maps(self, X: ImagesLike) -> list[FloatArray]:
        """Scan the scenes anew for `GeonDetector.saliency_maps`."""
        detector = self.thaw()
        search = detector._search()
        return detector._map(search, search.saliency, X)

    def thaw(self) -> Detector:
        """Return a fitted `GeonDetector` with these parameters, without the scans."""
        if not hasattr(self, "detector_"):
            raise NotFittedError(
                "A FrozenGeonDetector is made by "
                "GeonDetector().fit(models, labels).freeze(scenes)."
            )
        return copy(self.detector_).set_params(**self.get_params())

    def __sklearn_clone__(self) -> Self:
        return copy(self).set_params(**deepcopy(self.get_params()))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags


def scan_and_name(
    search: Search, scene: Raster, n_jobs: int, verbose: int
) -> tuple[str, Any]:
    return _name(scene), search.scan(scene, n_jobs, verbose)


def _detect(
    search: Search, scans: dict[str, Any], scene: Raster, n_jobs: int, verbose: int
) -> Table:
    candidates = scans.get(_name(scene))
    if candidates is None:
        candidates = search.scan(scene, n_jobs, verbose)
    return search.select(candidates, scene)


def _name(scene: Raster) -> str:
    # Candidates saved by another release may mean something else, so under it every
    # scene is unseen and is scanned again.
    return f"{digest_of_package()} {fingerprint(scene.pixels, scene.missing)}"
