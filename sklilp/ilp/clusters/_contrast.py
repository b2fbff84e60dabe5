"""Judges the clusters of a count or a share by comparing the six subbands."""

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray, ComplexArray, FloatArray, IntArray
from sklilp.ilp._pyramid import SUBBAND_ANGLES
from sklilp.ilp.clusters import _em
from sklilp.ilp.clusters._gaussians import areas, descending, segments

# These are set so that a search finds the count of drawn segments, in noise or none.
_LEAST_CLUTTER = 0.06  # of the level's highest contrast
_NOISE_MARGIN = 2.45  # times the first decile of contrast, which features do not raise
_LENGTH_EXPONENT = 0.4
_ALIGNMENT_EXPONENT = 3
_EVIDENT = 5.5
_ROUND = 1.1  # up to this ratio of length to width, a cluster has no direction

_NEARLY_STRONGEST = 0.8
_MOST_COVERED = 0.6
# A horizontal line is as strong at 15 degrees as at 165. Quarter turns keep this bias.
_TIE_BREAK = np.array([1.02, 1.01, 1.0, 1.02, 1.01, 1.0])
_ACROSS = (np.arange(6)[:, np.newaxis] + [2, 3, 4]) % 6  # 60 to 120 degrees away


class Contrast:
    """The roots of one level's magnitudes, scaled so that the highest is 1.

    `rounding` is the magnitude that rounding errors in the image can reach. `present`
    (h, w) tells which positions are clear of missing pixels; None means all.
    """

    def __init__(
        self, bands: ComplexArray, rounding: float, present: BoolArray | None
    ) -> None:
        self.present = present
        magnitude = np.abs(bands)
        self.peak = float(magnitude.max()) or 1.0
        self.rounding = rounding / self.peak
        magnitude /= self.peak
        self.maps = np.sqrt(magnitude, dtype=np.float32, order="C")
        seen = (
            self.maps if present is None or not present.any() else self.maps[:, present]
        )
        decile = seen.size // 10
        self.noise = _NOISE_MARGIN * np.partition(seen, decile, axis=None)[decile]

    def _clutter(self, gaussians: FloatArray, subbands: IntArray) -> FloatArray:
        """Measure the contrast against which each cluster must stand out.

        Noise, texture and corners reach the subbands across a line; a line does not.
        """
        responses = _em.window_means(self.maps, gaussians)
        across = responses[np.arange(len(gaussians))[:, np.newaxis], _ACROSS[subbands]]
        return np.maximum(np.hypot(across.mean(axis=1), _LEAST_CLUTTER), self.noise)

    def evidence(
        self, gaussians: FloatArray, contrasts: FloatArray, subbands: IntArray
    ) -> FloatArray:
        """Rate each cluster, so that it passes 1 if it is an edge or a ridge."""
        angle, length, width = segments(gaussians)
        alignment = np.cos(np.radians(angle - np.take(SUBBAND_ANGLES, subbands)))
        shape = length**_LENGTH_EXPONENT * np.abs(alignment) ** _ALIGNMENT_EXPONENT
        shape *= length > _ROUND * width
        return contrasts / self._clutter(gaussians, subbands) * shape / _EVIDENT

    def dominant(self, gaussians: FloatArray, subbands: IntArray) -> NDArray[np.bool_]:
        """Choose one cluster for each feature, in the subband that answers best."""
        responses = _em.window_means(self.maps, gaussians) * _TIE_BREAK
        own = responses[np.arange(len(subbands)), subbands]
        rivals = np.flatnonzero(own >= _NEARLY_STRONGEST * responses.max(axis=1))
        rivals = rivals[descending((own**2 * areas(gaussians))[rivals])]
        dominant = np.zeros(len(subbands), dtype=bool)
        shape = self.maps.shape[1:]
        dominant[rivals] = _em.uncovered(gaussians[rivals], shape, _MOST_COVERED)
        return dominant
