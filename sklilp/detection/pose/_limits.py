"""What the user asks of a search."""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import BoolArray, FloatArray

_FULL_RANGE = math.log(1.6 / 0.6)  # the scales that the quotas were tuned for
_ONE_ANGLE, _ONE_SCALE = 15, math.log(1.16)  # what a single template covers


class Limits(NamedTuple):
    """The poses and appearances that count as the model."""

    scale_range: tuple[float, float] = (0.6, 1.6)
    angle_range: tuple[float, float] = (-180.0, 180.0)
    mirror: bool = False  # also its mirror image
    polarity: bool = False  # only with dark and bright as in its picture
    color: bool = False  # only in its own hues
    solid_scale_range: tuple[float, float] | None = None  # None leaves it to the scene

    def of_solids(self) -> "Limits":
        """Return the limits with the scales that solids may have."""
        return self._replace(scale_range=self.solid_scale_range or (0, math.inf))

    def allow_scales(self, scales: FloatArray, slack: float) -> BoolArray:
        """Tell which scales are in range, give or take the factor `slack`."""
        low, high = self.scale_range
        return (scales > low / slack) & (scales < high * slack)

    def allow_angles(self, angles: FloatArray, slack: float) -> BoolArray:
        """Tell which angles are in range, give or take `slack` degrees."""
        low, high = self.angle_range
        return np.asarray((angles - low + slack) % 360 <= high - low + 2 * slack)

    @property
    def breadth(self) -> float:
        """The share of the default range of poses that is searched, up to 1."""
        (low, high), (first, last) = self.scale_range, self.angle_range
        scales = max(math.log(high / low), _ONE_SCALE) / _FULL_RANGE
        return min(1, scales * min(last - first + _ONE_ANGLE, 360) / 360)
