"""One subband's mixture: grow candidates, choose among them, refine those chosen."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from sklilp._typing import ComplexArray, FloatArray
from sklilp.ilp.clusters import _em
from sklilp.ilp.clusters._gaussians import areas, descending, segments
from sklilp.ilp.clusters._seeds import find_seeds

# The ILP grows as the square of contrast, so the brightest stretch of a line would
# outweigh the rest of it. Shapes are fitted to magnitudes raised to this power.
_POWER = 0.75
_FAINTEST = 1e-4  # of a subband within its level, and of a seed within its subband
_CANDIDATES_PER_CLUSTER = 3
_AMPLITUDE_SWEEPS = 4
_SHARE_STEPS = 128  # a count above this is searched to within 2%

# Set so that noise has no evident cluster, and that on aerial photographs nine in ten
# evident clusters follow the image's gradients.
_EVIDENT = 5.0
_LENGTH_EXPONENT = 0.4
_ALIGNMENT_EXPONENT = 3


class Mixture(NamedTuple):
    """A subband's clusters, and how well they fit it."""

    gaussians: FloatArray
    amplitudes: ComplexArray
    evidence: FloatArray  # above 1 where a cluster stands out as an edge or a ridge
    background: float  # the summed magnitude that no cluster explains
    explained: float  # the share of the energy that they do
    n_iter: int
    converged: bool


class Subband:
    """The coefficients of one subband, and three ways to choose their clusters.

    `chi` is scaled so that its level's largest magnitude is 1. `clutter` is the
    contrast, the root of a magnitude, against which a feature must stand out.
    """

    def __init__(
        self,
        chi: ComplexArray,
        angle: float,
        clutter: FloatArray,
        max_iter: int,
        tol: float,
    ) -> None:
        magnitude = np.abs(chi)
        peak = float(magnitude.max())
        self.chi = chi if peak > _FAINTEST else np.zeros_like(chi)
        self.faintest = _FAINTEST * max(peak, _FAINTEST)
        self.data = self.chi * np.maximum(magnitude, _FAINTEST**3) ** (_POWER - 1)
        self.energy = float(np.square(np.abs(self.chi)).sum())
        self.angle = angle
        self.clutter = clutter
        self.stopping = (int(max_iter), float(tol))

    def fit_count(self, count: int) -> Mixture:
        """Fit the `count` strongest features, or as many as there are."""
        candidates = self._candidates(_CANDIDATES_PER_CLUSTER * count, remnants=False)
        return self._refine(candidates[:count])

    def fit_share(self, share: float) -> Mixture:
        """Fit the fewest clusters that explain `share` of the energy."""

        def suffices(count: int) -> bool:
            return self._refine(candidates[:count]).explained >= share

        most = 8
        candidates = self._candidates(2 * most, remnants=True)
        while not suffices(most) and most < min(len(candidates), self.chi.size):
            most *= 2
            candidates = self._candidates(2 * most, remnants=True)
        step = max(most // _SHARE_STEPS, 1)
        fewest = step * bisect_left(range(0, most, step), True, key=suffices)
        mixture = self._refine(candidates[:fewest])
        return (
            mixture if mixture.explained >= share else mixture._replace(converged=False)
        )

    def fit_evident(self) -> Mixture:
        """Fit every edge and ridge that stands out from the clutter."""
        seeds = find_seeds(self.data, self.angle, self.clutter ** (2 * _POWER))
        gaussians = _em.grow(
            self.data, self.data.copy(), seeds, len(seeds), False, *self.stopping
        )
        amplitudes = _em.project(self.data.copy(), gaussians, 1)
        return self._refine(gaussians[self._evidence(gaussians, amplitudes) > 1])

    def _candidates(self, count: int, remnants: bool) -> FloatArray:
        """Grow up to `count` clusters, in order of the energy that they explain."""
        residual = self.data.copy()
        floor = np.full_like(self.clutter, self.faintest**_POWER)
        gaussians = np.empty((0, 5))
        while len(gaussians) < count:
            seeds = find_seeds(residual, self.angle, floor)
            limit = min(count - len(gaussians), len(seeds))
            new = _em.grow(self.data, residual, seeds, limit, remnants, *self.stopping)
            if len(new) == 0:
                break
            gaussians = np.concatenate([gaussians, new])
        amplitudes = _em.project(self.chi.copy(), gaussians, 1)
        return gaussians[descending(np.abs(amplitudes) ** 2 * areas(gaussians))]

    def _refine(self, candidates: FloatArray) -> Mixture:
        """Fit the clusters' shapes together, and then their amplitudes to `chi`."""
        gaussians, residual = candidates.copy(), self.data.copy()
        amplitudes = _em.project(residual, gaussians, 1)
        n_iter, converged = _em.refine(residual, gaussians, amplitudes, *self.stopping)
        evidence = self._evidence(gaussians, amplitudes)

        residual = self.chi.copy()
        amplitudes = _em.project(residual, gaussians, _AMPLITUDE_SWEEPS)
        left = np.abs(residual)
        explained = 1 - np.square(left).sum() / self.energy if self.energy else 1.0
        return Mixture(
            gaussians, amplitudes, evidence, left.sum(), explained, n_iter, converged
        )

    def _evidence(self, gaussians: FloatArray, amplitudes: ComplexArray) -> FloatArray:
        """Rate clusters by contrast over clutter, by length and by direction."""
        angle, length, _ = segments(gaussians)
        contrast = np.abs(amplitudes) ** (1 / (2 * _POWER))
        clutter = _em.window_means(self.clutter[np.newaxis], gaussians)[:, 0]
        alignment = np.abs(np.cos(np.radians(angle - self.angle)))
        shape = length**_LENGTH_EXPONENT * alignment**_ALIGNMENT_EXPONENT
        return contrast / clutter * shape / _EVIDENT
