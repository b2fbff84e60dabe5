"""Aligns a crop with patches of thumbnails, by the detector's Gauss-Newton steps."""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel
from sklilp.detection import QUADRATIC, Grid, Warps, fill_system, solve, warp_terms
from sklilp.search._crop import Crop
from sklilp.search._shards import Collection

# The price of each coefficient of a warp, against a mean squared miss: shifts and turns
# cost just enough to hold still what stripes leave open.
_STIFFNESS = np.array([5e-4, 5e-4, 4e-3, 1e-3, 1e-3, 1e-3])


class Candidates(NamedTuple):
    """Places that a crop may have come from."""

    images: IntArray
    warps: Warps  # rigid, from the image's thumbnail to the crop
    anchors: ComplexArray  # the point of the crop around which the warp is known best

    @classmethod
    def none(cls) -> Self:
        nothing = np.empty(0, complex)
        return cls(np.empty(0, int), Warps.rigid(nothing, nothing), nothing)

    @classmethod
    def concatenate(cls, *parts: Self) -> Self:
        images, warps, anchors = zip(*parts, strict=True)
        return cls(
            np.concatenate(images), Warps.concatenate(warps), np.concatenate(anchors)
        )

    def take(self, which: Any) -> Self:
        return type(self)(self.images[which], self.warps[which], self.anchors[which])

    @property
    def centres(self) -> ComplexArray:
        """Where the crop's centre lies on each thumbnail."""
        return -self.warps.shift / self.warps.turn


class Alignment:
    """A square patch of each candidate's thumbnail, and a warp of it onto the crop.

    As in the detector, a patch's frame has its origin in the middle and a side of 1.
    """

    def __init__(
        self, collection: Collection, crop: Crop, candidates: Candidates, side: int
    ) -> None:
        self._crop, self._side = crop, side
        self._images, warps, self._anchors = candidates
        # Each patch lies on its anchor, or as much nearer the middle as fills it best.
        rows, cols = (np.maximum(x - side * warps.size, 0) / 2 for x in crop.shape)
        x, y = (
            self._anchors.real.clip(-cols, cols),
            self._anchors.imag.clip(-rows, rows),
        )
        to_middle = -centred_grid(side).corner
        corners = np.round((x + 1j * y - warps.shift) / warps.turn - to_middle)
        self._middles = corners + to_middle
        self.patches = collection.cut(self._images, corners, side)
        shift = warps.shift + warps.turn * self._middles
        self._warps = Warps.rigid(shift, warps.turn * side)

    @property
    def candidates(self) -> Candidates:
        turn = self._warps.turn / self._side
        warps = Warps.rigid(self._warps.shift - turn * self._middles, turn)
        return Candidates(self._images, warps, self._anchors)

    def windows(self) -> FloatArray:
        """Return the crop as it lies on each patch, in the patches' layout."""
        return self._crop.sample(self._warps, centred_grid(self._side, 1 / self._side))

    def step(self, n_terms: int) -> FloatArray:
        """Improve each warp's first `n_terms`, and return the old warps' merits."""
        merits, terms = np.empty(len(self._images)), _terms(self._side)[:n_terms]
        _step(self._warps.coefficients, terms, self.patches, self.windows(), merits)
        return merits

    def keep(self, which: IntArray) -> None:
        self._images, self._anchors = self._images[which], self._anchors[which]
        self._middles, self._warps = self._middles[which], self._warps[which]
        self.patches = self.patches[which]


def centred_grid(side: int, pitch: float = 1.0) -> Grid:
    """Return a square grid with its origin in the middle."""
    return Grid(-(side - 1) / 2 * pitch * (1 + 1j), pitch, (side, side))


@lru_cache(maxsize=16)
def _terms(side: int) -> FloatArray:
    """Return (QUADRATIC, 2, side**2): the x and y by which a term moves a pixel."""
    terms = side * warp_terms(centred_grid(side, 1 / side).points())[:, :QUADRATIC].T
    return np.ascontiguousarray(np.stack([terms.real, terms.imag], axis=1), np.float32)


@kernel
def _step(
    coefficients: ComplexArray,
    terms: FloatArray,
    patches: FloatArray,
    windows: FloatArray,
    merits: FloatArray,
) -> None:
    """Linearise each window's difference from its patch, and take a step.

    The gradient is the patch's, since a thumbnail has less noise than a crop. A merit
    is the log likelihood ratio of the correlation, were the pixels independent.
    """
    n, _, side, _ = patches.shape
    size, tiny = side * side, np.float32(1e-6)
    all_patches, all_windows = patches.reshape(n, 2, size), windows.reshape(n, 2, size)
    jacobian = np.empty((2 * len(terms), size), np.float32)
    pulls, offsets = np.empty(size, np.float32), np.empty(size, np.float32)
    system = np.empty((len(jacobian), len(jacobian) + 1))
    gx, gy = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for k in range(n):
        patch, window = all_patches[k, 0], all_windows[k, 0]
        above, below = patch[: -2 * side], patch[2 * side :]
        before, after = patch[side - 1 :], patch[side + 1 :]
        inner_x, inner_y = gx[side:], gy[side:]
        for p in range(size - 2 * side):
            inner_x[p] = np.float32(0.5) * (after[p] - before[p])
            inner_y[p] = np.float32(0.5) * (below[p] - above[p])
        for p in range(0, size, side):  # where a neighbour was in another row
            gx[p] = gx[p + side - 1] = 0

        count = product = patch_power = window_power = slope_power = tiny
        for p in range(size):
            pulls[p] = weight = all_patches[k, 1, p] * all_windows[k, 1, p]
            count += weight
            product += weight * patch[p] * window[p]
            patch_power += weight * patch[p] * patch[p]
            window_power += weight * window[p] * window[p]
            slope_power += weight * (gx[p] * gx[p] + gy[p] * gy[p])
        correlation = min(max(product / np.sqrt(patch_power * window_power), 0), 0.99)
        merits[k] = -count / 2 * np.log(1 - correlation**2)

        # Least squares would divide by the correlation, which overshoots from afar.
        gain = np.float32(np.sqrt(patch_power / window_power) * 2 / (1 + correlation))
        for p in range(size):
            offsets[p] = patch[p] - gain * window[p]
        for t in range(len(terms)):
            for p in range(size):
                x, y = terms[t, 0, p], terms[t, 1, p]
                jacobian[2 * t, p] = x * gx[p] + y * gy[p]
                jacobian[2 * t + 1, p] = x * gy[p] - y * gx[p]
        fill_system(jacobian, pulls, offsets, system)
        for a in range(len(system)):
            system[a, a] += _STIFFNESS[a // 2] * size * slope_power
        solve(system)
        turn = coefficients[k, 1]
        for t in range(len(terms)):
            coefficients[k, t] += turn * complex(
                system[2 * t, -1], system[2 * t + 1, -1]
            )
