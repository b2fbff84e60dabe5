"""What `PhaseGMM` does with one pyramid."""

from functools import partial
from typing import NamedTuple

from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._evident import evident_level
from sklilp.ilp.clusters._hierarchy import join_levels
from sklilp.ilp.clusters._level import Fit, fit_level
from sklilp.ilp.clusters._seams import crop_pyramid
from sklilp.ilp.clusters._segments import (
    Found,
    Search,
    axes_of_clusters,
    find_axes,
    make_segment_table,
)


class Mixtures(NamedTuple):
    """The estimator's checked parameters, which are all that a worker needs."""

    n_components: float | str
    search: Search
    tol: float

    def fit(self, pyramid: ILPPyramid, n_jobs: int, verbose: int) -> Fit:
        """Cluster each level."""
        levels = reversed(self.search.levels)
        if isinstance(self.n_components, str):
            found = self._find(pyramid, n_jobs, verbose, merge_levels=False)
            return join_levels([evident_level(pyramid, n, found) for n in levels])
        options = self.n_components, self.search.max_iter, self.tol
        return join_levels([fit_level(pyramid, n, *options) for n in levels])

    def segments(self, pyramid: ILPPyramid, n_jobs: int, verbose: int) -> Fit:
        """Do as `fit`, but with a table of segments, and no score."""
        if isinstance(self.n_components, str):
            found = self._find(pyramid, n_jobs, verbose, merge_levels=True)
            return Fit(make_segment_table(found.axes), 0.0, found.n_iter, True)
        fit = self.fit(pyramid, n_jobs, verbose)
        return fit._replace(
            table=make_segment_table(axes_of_clusters(fit.table, pyramid))
        )

    def _find(
        self, pyramid: ILPPyramid, n_jobs: int, verbose: int, merge_levels: bool
    ) -> Found:
        return find_axes(
            partial(crop_pyramid, pyramid),
            pyramid.image_shape,
            self.search,
            merge_levels=merge_levels,
            n_jobs=n_jobs,
            verbose=verbose,
        )
