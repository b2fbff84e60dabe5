"""Features for classifiers: few, smooth and normalised joint statistics.

The raw statistics have hundreds of noisy columns that all grow with contrast. Here
contrast stands in a few columns of its own. The others are ratios, pooled over
orientations and over two neighbouring octaves, so that they hold when a texture is
seen a little turned or from a little nearer.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, opponent_planes
from sklilp.steerable._local import tail_means
from sklilp.steerable._octaves import FLOOR, measure_octaves
from sklilp.steerable._statistics import FLAT, normalize

CHROMA = ("red_green", "yellow_blue")
HUES = ("red", "green", "blue", "cyan", "magenta", "yellow")

_LEAST = 0.01  # added to a ratio before its logarithm
_LOCKED = 0.02  # the squared share of locked phase past which congruence is logarithmic
_AREA = 2  # samples over which an interlevel product of noise stays correlated


class Group(NamedTuple):
    """Columns that come from one formula."""

    constraint: str
    name: str
    per: str | None = None  # "scale" or "orientation", if it has a column for each
    needs: str | None = None  # from `measure_octaves`
    of_chroma: bool = False  # whether colour repeats it for each plane in CHROMA


GROUPS = (
    Group("marginal", "mean", of_chroma=True),
    Group("marginal", "contrast", of_chroma=True),
    Group("marginal", "flatness", of_chroma=True),
    Group("marginal", "high_tail", of_chroma=True),
    Group("marginal", "low_tail", of_chroma=True),
    Group("raw_correlation", "energy", "scale", "spectra", of_chroma=True),
    Group("raw_correlation", "regularity", "scale", "spectra"),
    Group("magnitude", "sparsity", "scale", "totals", of_chroma=True),
    Group("magnitude", "coherence", "scale", "totals"),
    Group("magnitude", "persistence", "scale", "envelopes"),
    Group("magnitude", "raggedness", "scale", "envelopes"),
    Group("magnitude", "elongation", "scale", "envelopes"),
    Group("magnitude", "direction", "orientation", "envelopes"),
    Group("phase", "polarity", "scale", "totals"),
    Group("phase", "congruence", "scale", "phases"),
)


@dataclass(frozen=True)
class Features:
    """One choice of parameters, callable on (n, h, w), or (n, 3, h, w) for colour."""

    n_scales: int
    n_orientations: int
    neighborhood: int
    constraints: Collection[str]
    rotation_invariant: bool
    color: bool

    def names(self) -> list[str]:
        names = [name for group in self._groups() for name in self._names_of(group)]
        if not self.color:
            return names
        for plane in CHROMA:
            for group in self._groups(chroma=True):
                names += (f"{name}_{plane}" for name in self._names_of(group))
        if "marginal" in self.constraints:
            names += (f"marginal_hue_{hue}" for hue in HUES)
        if "raw_correlation" in self.constraints:
            pairs = combinations(("luminance", *CHROMA), 2)
            names += (f"raw_correlation_{a}_with_{b}" for a, b in pairs)
        return names

    def __call__(self, images: FloatArray) -> FloatArray:
        if not self.color:
            columns = self._describe(normalize(images), self._groups())
            return np.column_stack(columns).astype(images.dtype)

        pixels = images.reshape(len(images), -1)
        largest = np.maximum(pixels.max(axis=1), -pixels.min(axis=1)).astype(float)
        planes = [normalize(plane, largest) for plane in opponent_planes(images)]
        columns = []
        for index, plane in enumerate(planes):
            columns += self._describe(plane, self._groups(chroma=index > 0))
        if "marginal" in self.constraints:
            columns.append(
                np.sqrt(np.maximum(_hues(images) - FLAT * largest[:, None], 0))
            )
        if "raw_correlation" in self.constraints:
            columns.append(_correlations([unit for unit, *_ in planes]))
        return np.column_stack(columns).astype(images.dtype)

    def _groups(self, chroma: bool = False) -> list[Group]:
        return [
            group
            for group in GROUPS
            if group.constraint in self.constraints
            and (group.of_chroma or not chroma)
            and not (self.rotation_invariant and group.per == "orientation")
        ]

    def _names_of(self, group: Group) -> list[str]:
        suffixes = {
            None: [""],
            "scale": [f"_s{s}" for s in range(self.n_scales)],
            "orientation": [f"_o{k}" for k in range(self.n_orientations)],
        }
        return [f"{group.constraint}_{group.name}{end}" for end in suffixes[group.per]]

    def _describe(
        self, plane: tuple[FloatArray, ...], groups: list[Group]
    ) -> list[FloatArray]:
        """Make the columns of one plane, given as `normalize` returns it."""
        unit, mean, low, high = plane
        absolute, variance, above, below = tail_means(unit.reshape(len(unit), -1)).T
        contrast = np.sqrt(variance) * (high - low)
        gain = 1 / np.sqrt(np.where(variance > 0, variance, 1))
        columns = {
            "mean": mean,
            "contrast": _compress(contrast),
            "flatness": absolute * gain,
            "high_tail": np.log1p(above * gain**8),
            "low_tail": np.log1p(below * gain**8),
        }
        if wanted := {group.needs for group in groups if group.needs}:
            sizes = self.n_scales, self.n_orientations, self.neighborhood
            means = measure_octaves(unit, gain, *sizes, wanted)
            samples = unit[0].size / 4.0 ** np.maximum(np.arange(-1, self.n_scales), 0)
            columns.update(_from_spectra(means, contrast, samples))
            columns.update(_from_bands(means, samples))
        return [columns[group.name] for group in groups]


def _from_spectra(
    means: dict[str, FloatArray], contrast: FloatArray, samples: FloatArray
) -> Iterator[tuple[str, FloatArray]]:
    if "autocovariance" not in means:
        return
    reach = means["autocovariance"].shape[2]
    variance = means["autocovariance"][..., 0, reach - 1] + FLOOR**2
    amplitude = np.exp(_paired(np.log(variance)) / 2)
    yield "energy", _compress(amplitude * contrast[:, None])

    dy, dx = np.ogrid[:reach, 1 - reach : reach]
    length, is_first = np.hypot(dy, dx), (dy > 0) | (dx > 0)  # of two opposite lags
    squares = (means["autocovariance"] / variance[..., None, None]) ** 2
    near = squares[..., is_first & (length <= reach / 2)]
    far = squares[..., is_first & (reach / 2 < length) & (length < reach)]
    # Bartlett's formula for what chance adds to a squared correlation.
    chance = (squares[..., 0, reach - 1] + 2 * near.sum(axis=2)) / samples
    yield "regularity", _paired(np.arcsinh((far.mean(axis=2) - chance) / _LEAST))


def _from_bands(
    means: dict[str, FloatArray], samples: FloatArray
) -> Iterator[tuple[str, FloatArray]]:
    if "totals" not in means:
        return
    total, square, resultant, share, ridge, deviation = _parts(means["totals"])
    yield "sparsity", _paired(_log(deviation / total))
    yield "coherence", _paired(share)
    yield "polarity", _paired(ridge / square)

    if "wide_resultant" in means:
        lasting = means["wide_resultant"] / (resultant + _LEAST * total)
        yield "persistence", _paired(_log(lasting))

        level, along, _ = _parts(means["near_slopes"])
        yield "raggedness", _paired(_log(along.sum(axis=2) / level.sum(axis=2)))
        by_band = _log(along / level).mean(axis=1)
        yield "direction", by_band - by_band.mean(axis=1, keepdims=True)
        level, along, across = _parts(means["wide_slopes"].sum(axis=3))
        yield "elongation", _paired(_log(across / level) - _log(along / level))

    if "interlevel" in means:
        real, imag, weight, power = _parts(means["interlevel"])
        chance = _AREA * power.sum(axis=2) / samples[1:]
        locked = (real**2 + imag**2).sum(axis=2) - chance
        most = (weight**2).sum(axis=2) + (FLOOR * total[:, 1:]) ** 2
        yield "congruence", np.arcsinh(locked / most / _LOCKED)


def _parts(means: FloatArray) -> FloatArray:
    return np.moveaxis(means, 2, 0)


def _paired(octaves: FloatArray) -> FloatArray:
    """Average each scale with the next finer octave."""
    return (octaves[:, 1:] + octaves[:, :-1]) / 2


def _log(ratio: FloatArray) -> FloatArray:
    return np.log(ratio + _LEAST)


def _compress(amplitude: FloatArray) -> FloatArray:
    """Take the fourth root: as good as a logarithm, and 0 for a flat image."""
    return amplitude**0.25


def _hues(images: FloatArray) -> FloatArray:
    """Return (n, 6): by how much each channel tops, then trails, both the others."""
    channels = list(images.swapaxes(0, 1))
    means = []
    for sign, nearer in (1, np.maximum), (-1, np.minimum):
        for index, channel in enumerate(channels):
            rival = nearer(channels[index - 1], channels[index - 2])
            margin = nearer(channel, rival) - rival
            means.append(
                sign * margin.reshape(len(images), -1).mean(axis=1, dtype=float)
            )
    return np.column_stack(means)


def _correlations(planes: list[FloatArray]) -> FloatArray:
    """Return (n, 3): the correlations of three planes with mean 0; 0 if one is flat."""
    flat = [plane.reshape(len(plane), -1) for plane in planes]
    sizes = [np.sqrt((x * x).mean(axis=1)) for x in flat]
    scaled = [
        (x, np.where(size > 0, size, 1)) for x, size in zip(flat, sizes, strict=True)
    ]
    pairs = combinations(scaled, 2)
    return np.column_stack([(x * y).mean(axis=1) / (a * b) for (x, a), (y, b) in pairs])
