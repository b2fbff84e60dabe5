"""The feature columns: ratios of means, on scales that suit a linear classifier.

Logarithms and arcsinh tame heavy tails, so that a few extreme images do not squeeze
the rest together when the columns are standardised. The small constants beside them
keep flat and periodic images stable.
"""

from collections.abc import Sequence

import numpy as np

from sklilp._core import FloatArray, opponent_planes
from sklilp.ilp._measure import measure
from sklilp.ilp._pyramid import SUBBAND_ANGLES

# Each group's statistics, in the order in which its function below returns them.
GROUPS = {
    "contrast": ("low", "mean", "high"),
    "fineness": ("mean", "spread"),
    "anisotropy": ("lines", "grid"),
    "cooccurrence": ("30", "60", "90"),
    "product": ("sparsity", "ridge", "edginess"),
    "spot": ("mean", "skew", "on_slope", "on_saddle", "with_slope", "with_saddle"),
    "direction": ("horizontal", "diagonal", "axes"),
    "regularity": ("along", "across", "diagonal"),
    "color": (
        *("rg_contrast", "yb_contrast", "l_rg_phase", "l_yb_phase", "rg_yb_phase"),
        *("rg_textured", "yb_textured", "rg_smooth", "yb_smooth"),
    ),
}
ORIENTED_GROUPS = ("direction", "regularity")

# An orientation repeats every half turn, so its angle is doubled.
DOUBLED_ANGLES = np.exp(2j * np.radians(SUBBAND_ANGLES))


def feature_names(
    levels: Sequence[int], rotation_invariant: bool, color: bool
) -> list[str]:
    """Name the columns of `ilp_features`."""
    return [
        f"{group}_{statistic}_{place}"
        for group, statistics in GROUPS.items()
        if not (rotation_invariant and group in ORIENTED_GROUPS)
        and (color or group != "color")
        for statistic in statistics
        for place in [f"level{level}" for level in levels]
        + (["min", "max"] if _has_extremes(group, levels) else [])
    ]


def ilp_features(
    stack: FloatArray, n_levels: int, levels: Sequence[int], rotation_invariant: bool
) -> FloatArray:
    """Return a row for each of (n, h, w) or (n, 3, h, w) images; `levels` ascend."""
    stack = stack.reshape(len(stack), -1, *stack.shape[-2:])
    means, centres, scales = measure(stack, n_levels, levels, not rotation_invariant)
    groups = {
        "contrast": _contrast(means["contrast"], scales),
        "fineness": _fineness(means["contrast"]),
        "anisotropy": _anisotropy(means["orientation"]),
        "cooccurrence": _cooccurrence(means["orientation"]),
        "product": _product(means["product"]),
        "spot": _spot(means["shape"]),
    }
    if not rotation_invariant:
        groups["direction"] = _direction(means["orientation"])
        groups["regularity"] = _regularity(means["phase_step"])
    if "color" in means:
        groups["color"] = _color(means["color"], means["contrast"], centres, scales)

    blocks = []
    for group, statistics in groups.items():
        block = np.stack(statistics, axis=1)  # [image, statistic, level]
        if _has_extremes(group, levels):
            block = np.dstack([block, block.min(axis=2), block.max(axis=2)])
        blocks.append(block.reshape(len(stack), -1))
    return np.hstack(blocks, dtype=stack.dtype)


def _has_extremes(group: str, levels: Sequence[int]) -> bool:
    # A zoom moves a peak from one level to another, but the extremes stay.
    return len(levels) > 1 and group != "direction"


def _contrast(means: FloatArray, scales: FloatArray) -> list[FloatArray]:
    inverse, first, fourth, _, _ = means
    return list(np.log(scales[:, None] * [1 / inverse, first, fourth**0.25]))


def _fineness(means: FloatArray) -> list[FloatArray]:
    *_, share, share_squared = means
    return [share, np.log(share_squared - share**2 + 1e-3)]


def _harmonics(means: FloatArray) -> FloatArray:
    """Return the first two circular harmonics of the subbands' shares of contrast."""
    shares = means[1]
    return np.array([(shares * DOUBLED_ANGLES**k).mean(axis=-1) for k in (1, 2)])


def _anisotropy(means: FloatArray) -> list[FloatArray]:
    return list(np.sqrt(np.abs(_harmonics(means)) + 2e-3))


def _direction(means: FloatArray) -> list[FloatArray]:
    first, second = _harmonics(means)
    return list(np.arcsinh(12 * np.array([first.real, first.imag, second.real])))


def _cooccurrence(means: FloatArray) -> list[FloatArray]:
    magnitudes, _, *products = means
    variance, *covariances = (
        (products[k] / (magnitudes * np.roll(magnitudes, -k, axis=-1))).mean(-1) - 1
        for k in range(4)
    )
    return [covariance / (variance + 1e-2) for covariance in covariances]


def _product(means: FloatArray) -> list[FloatArray]:
    first, second, imag, doubled = means
    return [
        np.log(second.mean(axis=-1) / first.mean(axis=-1) ** 2 - 1 + 1e-2),
        np.arcsinh(10 * (imag / first).mean(axis=-1)),
        doubled.mean(axis=-1),
    ]


def _spot(means: FloatArray) -> list[FloatArray]:
    spot_power, slope, saddle = means[:3] + 1e-2
    odd = means[3:7] / np.sqrt(spot_power)
    return [
        np.arcsinh(100 * odd[0]),
        *np.arcsinh(20 * odd[1:] / [spot_power, slope, saddle]),
        *np.log((means[7:] + 1e-4) / (spot_power * [slope, saddle])),
    ]


def _regularity(means: FloatArray) -> list[FloatArray]:
    down, across = np.hypot(means[::2], means[1::2])
    level, upright, diagonal = [0, 5], [2, 3], [1, 4]
    return [
        (across[..., level] + down[..., upright]).mean(axis=-1) / 2,
        (down[..., level] + across[..., upright]).mean(axis=-1) / 2,
        (down[..., diagonal] + across[..., diagonal]).mean(axis=-1) / 2,
    ]


def _color(
    means: FloatArray,
    contrast_means: FloatArray,
    centres: FloatArray,
    scales: FloatArray,
) -> list[FloatArray]:
    inverse, first, *_ = contrast_means
    scale = scales[:, None]
    tint = np.array(opponent_planes(centres[..., None])[1:])
    return [
        *np.log(scale * means[:2]),
        *means[2:5],
        *(tint + scale * means[5:7] / first),
        *(tint + scale * means[7:] / inverse),
    ]
