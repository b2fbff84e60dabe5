"""The bounds that a source's colours set to the planes taken together."""

from typing import NamedTuple, Self

import numpy as np

from sklilp._core import FloatArray, kernel
from sklilp.steerable._color import covariance_of, recolor
from sklilp.steerable._layout import GAMUT_AXES
from sklilp.steerable._pyramid import pad_images

_BLOCK = 512  # pixels
_CONSTANT = 1e-3  # An axis that varies less, beside the longest, holds only rounding.
_SWEEPS = 3  # Meeting one bound can break another.
_STRETCHES = 20  # at most; each is clipped again, and so regains only a part
_TOLERANCE = 0.03  # of the covariance


class Gamut(NamedTuple):
    """Pixels x of the planes are inside if ``lows <= axes @ x <= highs``."""

    axes: FloatArray  # (n_axes, n_planes), each of length 1
    lows: FloatArray
    highs: FloatArray

    @classmethod
    def of(cls, extremes: FloatArray, mean: FloatArray, matrix: FloatArray) -> Self:
        """Express extremes on `GAMUT_AXES` in planes with RGB ``mean + matrix @ x``."""
        mixtures = np.array(list(GAMUT_AXES.values()))
        axes, limits = mixtures @ matrix, extremes.T - mixtures @ mean
        lengths = np.linalg.norm(axes, axis=1)
        varies = lengths > _CONSTANT * lengths.max()
        scaled = (
            axes[varies] / lengths[varies, None],
            *limits[:, varies] / lengths[varies],
        )
        return cls(*(np.ascontiguousarray(x, np.float32) for x in scaled))

    def add_excess(self, image: FloatArray, out: FloatArray) -> float:
        """Add to `out` how far pixels pass each bound; return the sum of squares."""
        flat = len(image), -1
        return _add_excess(image.reshape(flat), *self, 1.0, out.reshape(flat))

    def project(self, image: FloatArray) -> None:
        """Move the pixels of (n_planes, h, w) back to the bounds, in place."""
        pixels = image.reshape(len(image), -1)
        for _ in range(_SWEEPS):
            _add_excess(pixels, *self, -1.0, pixels)

    def restore_contrast(self, image: FloatArray, n_scales: int) -> FloatArray:
        """Bring planes back to unit covariance inside the gamut, if they fall short.

        Where most pixels lie on the bounds, as in flat areas of pure colours, the last
        clipping takes a share of the variance away.
        """
        unit, (_, height, width) = np.eye(len(image)), image.shape
        for _ in range(_STRETCHES):
            padded = pad_images(image, n_scales)
            if np.abs(covariance_of(padded) - unit).max() < _TOLERANCE:
                break
            image = np.ascontiguousarray(recolor(padded, unit)[:, :height, :width])
            self.project(image)
        return image


@kernel
def _add_excess(
    planes: FloatArray,
    axes: FloatArray,
    lows: FloatArray,
    highs: FloatArray,
    sign: float,
    out: FloatArray,
) -> float:
    n_planes, size = planes.shape
    excess, total = np.empty(_BLOCK, planes.dtype), 0.0
    for start in range(0, size, _BLOCK):
        at, count = np.uintp(start), np.uintp(min(_BLOCK, size - start))
        for axis in range(len(axes)):
            excess.fill(0)
            for plane in range(n_planes):
                weight = axes[axis, plane]
                for p in range(count):
                    excess[p] += weight * planes[plane, at + p]
            low, high, squares = lows[axis], highs[axis], planes.dtype.type(0)
            for p in range(count):
                excess[p] -= min(max(excess[p], low), high)
                squares += excess[p] * excess[p]
            total += float(squares)
            for plane in range(n_planes if squares else 0):
                weight = np.float32(sign) * axes[axis, plane]
                for p in range(count):
                    out[plane, at + p] += weight * excess[p]
    return total
