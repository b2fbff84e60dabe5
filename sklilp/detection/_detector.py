"""The estimator that finds objects from one picture of each."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklilp._core import (
    FloatArray,
    ImagesLike,
    Table,
    check_choice,
    check_int,
    check_real,
)
from sklilp._input import Brightness, Raster, brightness_of, note_scale
from sklilp.detection._base import BaseDetector
from sklilp.detection._checks import (
    check_labels,
    check_models,
    check_scale_range,
    check_weights,
)
from sklilp.detection._frozen import FrozenGeonDetector, scan_and_name
from sklilp.detection._search import METHODS, Search, choose_method


class GeonDetector(BaseDetector):
    """Find known objects in scenes, from one picture of each.

    See :doc:`/guide/detection`.

    Parameters
    ----------
    method : {"pose", "window"}, default="pose"
        ``"pose"`` finds objects at any angle and size, in clutter and partly hidden.
        ``"window"`` is the scan of Tang, Okada and von der Malsburg, for upright
        objects on the model's own ground.
    threshold : float, optional
        Lowest score to report, from 0 to 1. Each method has a default of its own,
        0.85 for ``"window"``.
    scale_range : (float, float), optional
        Smallest and largest size to search for, relative to the models. By default
        (0.6, 1.6) for ``"pose"`` and (1, 1) for ``"window"``.
    weights : sequence of 4 floats, optional
        Relative weights of the marginal, raw correlation, magnitude and phase
        constraints. Equal by default.
    n_scales : int, default=4
        Scales of the steerable pyramid under the joint statistics.
    step : int, default=8
        Pixels from one window to the next. For ``"window"`` only.
    smoothing : float, default=1.0
        Standard deviation, in steps, of the Gaussian that smooths the saliency maps.
        For ``"window"`` only.
    channels : {"auto", "alpha", "bands"}, default="auto"
        What an image's channels are. "auto" takes one for grey and three for RGB, and
        the last of two or four for alpha in a model, or if it looks like alpha.
        "bands" takes any number, and searches their mean.
    data_range : float, optional
        The value that means white. By default 255 for uint8, 65535 for uint16, and
        otherwise 1.
    image_shape : tuple of int, optional
        Shape of an image that is given as a flat row.
    n_jobs : int, optional
        Workers, for several scenes or the parts of a large one. -1 uses all cores.
    verbose : int, default=0
        Show a progress bar if positive.

    Attributes
    ----------
    models_ : list of ndarray of shape (2, height, width)
        Each model's grey levels and alpha.
    labels_ : ndarray of shape (n_models,)
        Each model's label.
    pixel_scale_ : tuple
        The types and sizes of the models' values, in no public layout.

    Examples
    --------
    >>> from sklilp import GeonDetector
    >>> from sklilp.datasets import make_geon_scenes, make_geons
    >>> names = ["cylinder", "cone", "bent_cuboid"]
    >>> detector = GeonDetector().fit(*make_geons(names))
    >>> scenes, truth = make_geon_scenes(2, names, random_state=0)
    >>> sorted(detector.predict(scenes)[0]["label"].tolist())
    ['bent_cuboid', 'cone', 'cylinder']
    >>> detector.score(scenes, truth)
    1.0
    """

    def __init__(
        self,
        method: str = "pose",
        *,
        threshold: float | None = None,
        scale_range: Sequence[float] | None = None,
        weights: Sequence[float] | None = None,
        n_scales: int = 4,
        step: int = 8,
        smoothing: float = 1.0,
        channels: str = "auto",
        data_range: float | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.method = method
        self.threshold = threshold
        self.scale_range = scale_range
        self.weights = weights
        self.n_scales = n_scales
        self.step = step
        self.smoothing = smoothing
        self.channels = channels
        self.data_range = data_range
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ImagesLike, y: Any = None) -> Self:
        """Learn the objects to look for.

        Parameters
        ----------
        X : images
            The models, of any sizes: objects on a plain ground, RGBA cut-outs, or
            crops with no ground. Missing pixels count as transparent.
        y : sequence of shape (n_models,), optional
            Their labels, which several may share. By default 0, 1, 2 and so on.

        Returns
        -------
        self
        """
        self._check_params()
        images = self._open(X, "grey+alpha")
        labels = check_labels(y, len(images))
        pictures, brightness = zip(*images.apply(_read_models), strict=True)
        models = check_models(pictures)
        scale = note_scale(
            brightness, images.name if self._minds_brightness() else None
        )
        self._search_for(models, labels)  # so that the first scene does not wait
        self._remember_input(X, images, scale)
        self.models_, self.labels_ = models, labels
        return self

    def predict(self, X: ImagesLike) -> list[Table]:
        """Find the objects in each scene.

        Parameters
        ----------
        X : images
            The scenes, of any sizes. Where pixels are missing, nothing is sought.

        Returns
        -------
        list of structured arrays
            A table for each scene, best first, and empty if nothing is there:

            - ``label``, and ``model``, the position in `fit` of the model found;
            - ``row`` and ``col``, where the centre of the model's picture lands;
            - ``angle``, in degrees counter-clockwise, and ``scale``;
            - ``score``, from 0 to 1;
            - ``top``, ``left``, ``bottom`` and ``right``, such that
              ``scene[top:bottom, left:right]`` holds the object.
        """
        return self._map(self._search().detect, X)

    def score(self, X: ImagesLike, y: Any, sample_weight: Any = None) -> float:
        """Return the F1 of the detections in some scenes.

        A detection is right if an object of its label, not matched by another, lies
        within a quarter of the model's longer side.

        Parameters
        ----------
        X : images
            The scenes.
        y : list
            The truth: for each scene a table or a list of ``(label, row, col)``.
        sample_weight : array-like of shape (n_scenes,), optional
            Weight of each scene's objects and detections.

        Returns
        -------
        float
        """
        return self._f1(y, self.predict(X), sample_weight)

    def saliency_maps(self, X: ImagesLike) -> list[FloatArray]:
        """Map how much each place of each scene resembles each model.

        Parameters
        ----------
        X : images
            The scenes.

        Returns
        -------
        list of ndarray of shape (n_models, n_rows, n_cols)
            For each scene, values from 0 to 1 on equal cells that cover it.
        """
        return self._map(self._search().saliency, X)

    def freeze(self, X: ImagesLike) -> FrozenGeonDetector[Self]:
        """Scan scenes once, for a search over `threshold`, `weights` and `smoothing`.

        Parameters
        ----------
        X : images
            The scenes that the search will use.

        Returns
        -------
        FrozenGeonDetector
            A fitted estimator that can be given to `GridSearchCV`.
        """
        scans = dict(self._map(partial(scan_and_name, self._search()), X))
        frozen: FrozenGeonDetector[Self] = FrozenGeonDetector(
            self.threshold, self.weights, self.smoothing
        )
        # A search calls `predict` many times, each too short for a progress bar.
        frozen.detector_, frozen.scans_ = deepcopy(self).set_params(verbose=0), scans
        return frozen

    def _check_params(self) -> None:
        check_choice("method", self.method, METHODS)
        if self.threshold is not None:
            check_real("threshold", self.threshold, 0, 1)
        if self.scale_range is not None:
            check_scale_range(self.scale_range)
        if self.weights is not None:
            check_weights(self.weights)
        check_int("n_scales", self.n_scales, 1, 8)
        check_int("step", self.step, 1)
        check_real("smoothing", self.smoothing, 0, 100)

    def _minds_brightness(self) -> bool:
        return self.method == "window"

    def _search(self) -> Search:
        check_is_fitted(self, "models_")
        self._check_params()
        return self._search_for(self.models_, self.labels_)

    def _search_for(self, models: list[FloatArray], labels: np.ndarray) -> Search:
        return Search(
            choose_method(self.method, int(self.step), float(self.smoothing)),
            models,
            labels,
            threshold=self.threshold,
            scale_range=self.scale_range,
            weights=self.weights,
            n_scales=self.n_scales,
        )


def _read_models(raster: Raster) -> list[tuple[FloatArray, Brightness]]:
    """Return copies of the pictures, black and clear where a pixel is missing."""
    return list(zip(np.nan_to_num(raster.read()), brightness_of(raster), strict=True))
