"""The layout of the raw vector, with what synthesis adds to it."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray, FloatArray
from sklilp.steerable._layout import CONSTRAINTS, Layout, Statistics, moment_powers
from sklilp.steerable._pyramid import pad_images
from sklilp.steerable._statistics import full_rows


class Model(Layout):
    """A texture model: the statistics of one layout."""

    def measure(
        self, image: FloatArray, constraints: Collection[str] = CONSTRAINTS
    ) -> FloatArray:
        """Return the full row of planes (n_planes, h, w), rounded as users get it."""
        planes = image.reshape(1, self.n_planes, *image.shape[-2:])
        row = full_rows(pad_images(planes, self.n_scales), self, constraints)[0]
        return row.astype(image.dtype).astype(float)

    def by_plane(self, row: NDArray[Any]) -> Statistics:
        """View the planes' own parts of a full row, with planes as the first axis."""
        return self.split(self.planes(row))

    def keep_planes(self, row: FloatArray, is_kept: BoolArray) -> FloatArray:
        """Return the full row that some of the planes have by themselves."""
        own, relations = self.planes(row)[is_kept], self.relations(row)
        if len(own) == 1:
            return own[0]
        pairs = is_kept[np.array(self.pairs)].all(axis=1)
        moments = ~moment_powers(self.n_planes)[:, ~is_kept].any(axis=1)
        kept = relations._replace(
            covariance=relations.covariance[pairs],
            moments=relations.moments[moments],
            highpass=relations.highpass[pairs],
            bands=relations.bands[pairs],
            magnitudes=relations.magnitudes[pairs],
        )
        return np.concatenate([own, *kept], axis=None)

    def gains(self) -> FloatArray:
        """Return how much the pyramid multiplies a variance at scales 0 to N."""
        return 16.0 ** np.arange(self.n_scales + 1)
