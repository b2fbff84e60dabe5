"""The estimator over the clustering of pyramids."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from sklilp._base import SavedEstimator
from sklilp._core import (
    FloatArray,
    IntArray,
    Table,
    check_int,
    check_real,
    check_sample_weight,
    map_items_or_parts,
)
from sklilp.ilp._line_scores import holds_masks, line_f1
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._checks import (
    check_levels,
    check_n_components,
    check_pyramids,
)
from sklilp.ilp.clusters._features import cluster_features, feature_names
from sklilp.ilp.clusters._image import Mixtures
from sklilp.ilp.clusters._level import Fit
from sklilp.ilp.clusters._maps import label_map, regenerate
from sklilp.ilp.clusters._segments import Search, with_neighbours

PyramidsLike = Any  # whatever `check_pyramids` accepts


class PhaseGMM(TransformerMixin, SavedEstimator):
    """The edges and ridges of images, as Gaussian clusters of ILP coefficients.

    One mixture is fitted to each image, level and subband. Images share nothing, so
    every method fits the images that it is given, and nothing is random. See
    :doc:`/guide/phase-gmm`.

    Parameters
    ----------
    n_components : int, float or "auto", default=10
        The clusters in each subband. An integer keeps that many of the strongest, or
        fewer if the subband runs out. A share between 0 and 1 keeps the fewest that
        explain so much of its energy. "auto" keeps the edges and ridges that stand
        out from noise and texture.
    levels : sequence of int, default=(2,)
        The levels to cluster. Level ``l`` sees features about ``2**l`` pixels wide.
    threshold : float, default=1.0
        For "auto": how far a feature must stand out. Higher gives fewer and surer
        ones. From 1 up, pure noise gives none.
    max_iter : int, default=100
        The most rounds of EM. "auto" never takes more than 10.
    tol : float, default=0.01
        A cluster has converged when a round moves it by less than this, in
        coefficients, and changes its covariance by less than this share. "auto" does
        not use it.
    n_jobs : int, optional
        How many images to fit at once, or with "auto" how many tiles of a large one.
        -1 uses every core.
    verbose : int, default=0
        If above 0, show a progress bar.

    Attributes
    ----------
    clusters_ : list of structured ndarray
        A table for each image in `fit`, as from `describe`.
    n_iter_ : int
        The most rounds that any mixture in `fit` took.
    converged_ : bool
        Whether they all converged.

    References
    ----------
    R. Anderson, N. Kingsbury and J. Fauqueur, "Multiscale object features from
    clustered complex wavelet coefficients".

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklilp import ILPTransformer, PhaseGMM
    >>> image = np.zeros((96, 96))
    >>> np.fill_diagonal(image[20:70, 20:70], 1)
    >>> pipe = make_pipeline(ILPTransformer(output="coefficients"), PhaseGMM("auto"))
    >>> table = pipe.fit([image])[-1].clusters_[0]
    >>> (line,) = table[table["dominant"]]
    >>> print(line["kind"], round(line["angle"]), round(line["phase"], -1))
    ridge 135 90.0
    """

    def __init__(
        self,
        n_components: float | str = 10,
        *,
        levels: tuple[int, ...] = (2,),
        threshold: float = 1.0,
        max_iter: int = 100,
        tol: float = 0.01,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.levels = levels
        self.threshold = threshold
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: PyramidsLike, y: Any = None) -> Self:
        """Find each image's clusters, and keep them in `clusters_`.

        Parameters
        ----------
        X : list of ILPPyramid
            As from ``ILPTransformer(output="coefficients")``.
        y : ignored

        Returns
        -------
        self
        """
        self._remember(self._fit_each(self._check(X)))
        return self

    def describe(self, X: PyramidsLike) -> list[Table]:
        """List each image's clusters.

        Parameters
        ----------
        X : list of ILPPyramid

        Returns
        -------
        list of structured ndarray
            A row for each cluster, by level from the coarsest and then by falling
            mass. The fields are ``level, subband, row, col, angle, length, width,
            phase, kind, weight, mass, dominant, parent, cov_rr, cov_rc, cov_cc``, in
            pixels and degrees. The ``dominant`` rows name each feature once.
        """
        return [fit.table for fit in self._fit_each(self._check_new(X))]

    def segments(self, X: PyramidsLike) -> list[Table]:
        """List each image's features as line segments, each once over all `levels`.

        Images share nothing, so this needs no `fit`. See :doc:`/guide/lines`.

        Parameters
        ----------
        X : list of ILPPyramid
            Widths are read from the levels next to `levels` too, if they are there.

        Returns
        -------
        list of structured ndarray
            A row for each feature, by falling length times contrast, with the fields
            ``row0, col0, row1, col1, width, phase, kind, contrast, level``.
        """
        return [fit.table for fit in self._fit_each(self._check(X), Mixtures.segments)]

    def predict(self, X: PyramidsLike) -> list[IntArray]:
        """Assign the coefficients of the finest of `levels` to clusters.

        Parameters
        ----------
        X : list of ILPPyramid

        Returns
        -------
        list of ndarray of shape (h, w, 6)
            Row numbers of each image's table, and -1 for the background.
        """
        pyramids = self._check_new(X)
        return self._labels(pyramids, self._fit_each(pyramids))

    def fit_predict(self, X: PyramidsLike, y: Any = None) -> list[IntArray]:
        """Do `fit` and `predict`, fitting each image once.

        Parameters
        ----------
        X : list of ILPPyramid
        y : ignored

        Returns
        -------
        list of ndarray of shape (h, w, 6)
        """
        pyramids = self._check(X)
        return self._labels(pyramids, self._remember(self._fit_each(pyramids)))

    def transform(self, X: PyramidsLike) -> FloatArray:
        """Summarise each image's clusters as one row of features.

        Parameters
        ----------
        X : list of ILPPyramid

        Returns
        -------
        ndarray of shape (n_images, 53 * len(levels))
            The columns of `get_feature_names_out`.
        """
        return self._rows(self._fit_each(self._check_new(X)))

    def fit_transform(self, X: PyramidsLike, y: Any = None) -> FloatArray:
        """Do `fit` and `transform`, fitting each image once.

        Parameters
        ----------
        X : list of ILPPyramid
        y : ignored

        Returns
        -------
        ndarray of shape (n_images, 53 * len(levels))
        """
        return self._rows(self._remember(self._fit_each(self._check(X))))

    def reconstruct(self, X: PyramidsLike) -> list[ILPPyramid]:
        """Regenerate each image's coefficients from its clusters.

        Parameters
        ----------
        X : list of ILPPyramid

        Returns
        -------
        list of ILPPyramid
            With `levels` only. `sklilp.metrics.ilp_correlation` compares them with X.
        """
        pyramids, levels = self._check_new(X), check_levels(self.levels)
        pairs = zip(self._fit_each(pyramids), pyramids, strict=True)
        return [regenerate(fit.table, pyramid, levels) for fit, pyramid in pairs]

    def score(self, X: PyramidsLike, y: Any = None, sample_weight: Any = None) -> float:
        """Rate the choice of clusters; a search over the parameters maximises this.

        Given the true lines, it is `sklilp.metrics.line_f1` of the `segments`. Else
        a cluster counts up to 1 if it stands out as an edge or ridge, and down to -1
        if it does not; one that was asked for and not found counts -1. The strongest
        subbands weigh most.

        Parameters
        ----------
        X : list of ILPPyramid
        y : list of 2-D arrays, optional
            Each image's true centre lines, as a mask. Class labels are ignored.
        sample_weight : array-like of shape (n_images,), optional
            Each image's weight in the mean.

        Returns
        -------
        float
            Higher is better. Without true lines, a mean over images and levels.
        """
        pyramids = self._check_new(X)
        weights = check_sample_weight(sample_weight, len(pyramids))
        if holds_masks(y):
            tables = [fit.table for fit in self._fit_each(pyramids, Mixtures.segments)]
            return line_f1(y, tables, sample_weight=weights)
        scores = [fit.score for fit in self._fit_each(pyramids)]
        return float(np.average(scores, weights=weights))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : ignored
            Pyramids have no columns.

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self)
        return np.asarray(feature_names(check_levels(self.levels)), dtype=object)

    def _check(self, X: PyramidsLike) -> list[ILPPyramid]:
        check_n_components(self.n_components)
        check_int("max_iter", self.max_iter, 1)
        check_real("threshold", self.threshold, 0)
        check_real("tol", self.tol, 0)
        return check_pyramids(X, check_levels(self.levels))

    def _check_new(self, X: PyramidsLike) -> list[ILPPyramid]:
        check_is_fitted(self)
        return self._check(X)

    def _fit_each(
        self, pyramids: list[ILPPyramid], method: Callable[..., Fit] = Mixtures.fit
    ) -> list[Fit]:
        levels = check_levels(self.levels)
        search = Search(levels, float(self.threshold), int(self.max_iter))
        work = partial(method, Mixtures(self.n_components, search, float(self.tol)))
        # Workers in other processes are sent only the levels that they need.
        items = [
            p.with_levels({n: p[n] for n in with_neighbours(levels, p.levels)})
            for p in pyramids
        ]
        options: dict[str, Any] = {"n_jobs": self.n_jobs, "verbose": self.verbose}
        fits = list(map_items_or_parts(work, items, **options))
        if failed := [index for index, fit in enumerate(fits) if not fit.converged]:
            self._warn_of(failed)
        return fits

    def _warn_of(self, failed: list[int]) -> None:
        is_share = not isinstance(self.n_components, str) and self.n_components < 1
        warnings.warn(
            f"PhaseGMM did not converge on {len(failed)} image(s), the first being "
            f"sample {failed[0]}. Raise max_iter or tol"
            + (f", or ask for a share below {self.n_components}." if is_share else "."),
            ConvergenceWarning,
            stacklevel=4,
        )

    def _remember(self, fits: list[Fit]) -> list[Fit]:
        self.n_iter_ = max(fit.n_iter for fit in fits)
        self.converged_ = all(fit.converged for fit in fits)
        self.clusters_ = [fit.table for fit in fits]
        return fits

    def _labels(self, pyramids: list[ILPPyramid], fits: list[Fit]) -> list[IntArray]:
        finest = check_levels(self.levels)[0]
        pairs = zip(fits, pyramids, strict=True)
        return [label_map(f.table, pyramid, finest) for f, pyramid in pairs]

    def _rows(self, fits: list[Fit]) -> FloatArray:
        levels = check_levels(self.levels)
        return np.array([cluster_features(fit.table, levels) for fit in fits])
