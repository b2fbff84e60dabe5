"""The layout of the raw vector, with what synthesis adds to it."""

from collections.abc import Collection

import numpy as np

from sklilp._core import FloatArray
from sklilp.steerable._layout import CONSTRAINTS, Layout
from sklilp.steerable._statistics import raw_statistics


class Model(Layout):
    """A texture model: the statistics of one layout."""

    def measure(
        self, image: FloatArray, constraints: Collection[str] = CONSTRAINTS
    ) -> FloatArray:
        return raw_statistics(image[None], self, constraints)[0].astype(float)

    def gains(self) -> FloatArray:
        """Return how much the pyramid multiplies a variance at scales 0 to N."""
        return 16.0 ** np.arange(self.n_scales + 1)
