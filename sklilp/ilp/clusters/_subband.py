"""One subband's mixture: grow candidates, choose among them, refine those chosen."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, kernel
from sklilp.ilp._pyramid import SUBBAND_ANGLES
from sklilp.ilp.clusters import _em
from sklilp.ilp.clusters._contrast import Contrast
from sklilp.ilp.clusters._gaps import keep_off_missing, split_at_gaps
from sklilp.ilp.clusters._gaussians import areas, descending
from sklilp.ilp.clusters._seeds import find_seeds

# The ILP goes as contrast squared, so the brightest stretch of a line would outweigh
# the rest of it. Shapes are fitted to a copy that goes as this power of contrast.
_POWER = 1.5
# On a grating every place suits a cluster, and EM magnifies the least difference
# between them. So that copy is rounded, which erases the errors of arithmetic.
_BITS = 10
_FAINTEST = 1e-4  # magnitude of a subband in its level, and of a seed in its subband
_CANDIDATES_PER_CLUSTER = 3
AMPLITUDE_SWEEPS = 4
_SHARE_STEPS = 128  # a count above this is searched to within 2%


class Mixture(NamedTuple):
    """A subband's clusters, and how well they fit it."""

    gaussians: FloatArray
    amplitudes: ComplexArray
    contrasts: FloatArray
    energy: float  # of the subband
    energy_left: float
    background: float  # the summed magnitude that is left
    n_iter: int
    converged: bool


class Subband:
    """The coefficients of one subband, and two ways to choose their clusters."""

    def __init__(
        self,
        band: ComplexArray,
        index: int,
        contrast: Contrast,
        max_iter: int,
        tol: float,
    ) -> None:
        self.chi = np.ascontiguousarray(band / contrast.peak, dtype=np.complex64)
        self.data, peak, energy = _compress(self.chi, contrast.maps[index])
        is_flat = peak < max(_FAINTEST, contrast.rounding)
        self.energy = 0.0 if is_flat else energy
        self.floor = math.inf if is_flat else (_FAINTEST * peak) ** (_POWER / 2)
        self.index = index
        self.contrast = contrast
        self.stopping = (int(max_iter), float(tol))

    def fit(self, n_components: float) -> Mixture:
        """Fit the clusters that a count or a share asks for."""
        if n_components < 1:
            return self._fit_share(n_components)
        count = int(n_components)
        candidates = self._candidates(_CANDIDATES_PER_CLUSTER * count, remnants=False)
        return self._refine(candidates[:count])

    def _fit_share(self, share: float) -> Mixture:
        """Fit the fewest clusters that explain `share` of the energy."""

        def suffices(count: int) -> bool:
            left = self._refine(candidates[:count]).energy_left
            return self.energy == 0 or left <= (1 - share) * self.energy

        most = 8
        candidates = self._candidates(2 * most, remnants=True)
        while not suffices(most):
            if most >= min(len(candidates), self.chi.size):
                return self._refine(candidates)._replace(converged=False)
            most *= 2
            candidates = self._candidates(2 * most, remnants=True)
        step = max(most // _SHARE_STEPS, 1)
        fewest = step * bisect_left(range(0, most, step), True, key=suffices)
        return self._refine(candidates[:fewest])

    def _candidates(self, count: int, remnants: bool) -> FloatArray:
        """Grow up to `count` clusters, in order of the energy that they explain."""
        residual = self.data.copy()
        gaussians: FloatArray = np.empty((0, 5))
        while len(gaussians) < count:
            seeds = find_seeds(residual, SUBBAND_ANGLES[self.index], self.floor)
            limit = min(count - len(gaussians), len(seeds))
            new = _em.grow(self.data, residual, seeds, limit, remnants, *self.stopping)
            if len(new) == 0:
                break
            gaussians = np.concatenate([gaussians, new])
        if not remnants:  # Remnants would have cancelled a cluster over its gaps.
            gaussians = split_at_gaps(gaussians, self.contrast.maps[self.index])
        amplitudes = _em.project(self.chi, gaussians, 1)[0]
        return gaussians[descending(np.abs(amplitudes) ** 2 * areas(gaussians))]

    def _refine(self, candidates: FloatArray) -> Mixture:
        """Fit the clusters' shapes together, and then their amplitudes to `chi`."""
        gaussians = candidates.copy()
        heights, residual = _em.project(self.data, gaussians, 1)
        n_iter, converged = _em.refine(residual, gaussians, heights, *self.stopping)
        if self.contrast.present is not None:
            gaussians = keep_off_missing(gaussians, self.contrast.present)
            heights = _em.project(self.data, gaussians, 1)[0]
        amplitudes, residual = _em.project(self.chi, gaussians, AMPLITUDE_SWEEPS)
        energy_left, background = norms(residual)
        return Mixture(
            gaussians,
            amplitudes,
            _contrasts(heights),
            self.energy,
            energy_left,
            background,
            n_iter,
            converged,
        )


def _contrasts(heights: ComplexArray) -> FloatArray:
    return np.abs(heights) ** (1 / _POWER)


@kernel
def _compress(
    chi: ComplexArray, contrast: FloatArray
) -> tuple[ComplexArray, float, float]:
    """Return the copy for fitting shapes, the top magnitude and the energy."""
    highest = energy = 0.0
    for value in contrast.ravel():
        highest = max(highest, float(value))
        energy += float(value) ** 4
    step = np.float32(2.0 ** (np.rint(_POWER * np.log2(highest + 1e-12)) - _BITS))
    data = np.empty_like(chi)
    for r in range(chi.shape[0]):
        for c in range(chi.shape[1]):
            # This is contrast ** (_POWER - 2), without the cost of a general power.
            gain = np.float32(1) / (step * np.sqrt(contrast[r, c] + np.float32(1e-12)))
            real, imag = np.rint(chi[r, c].real * gain), np.rint(chi[r, c].imag * gain)
            data[r, c] = complex(step * real, step * imag)
    return data, highest**2, energy


@kernel
def norms(values: ComplexArray) -> tuple[float, float]:
    """Sum the squared magnitudes, and the magnitudes."""
    energy = total = 0.0
    for value in values.ravel():
        power = float(value.real**2 + value.imag**2)
        energy += power
        total += math.sqrt(power)
    return energy, total
