"""Takes images through the transform to the means that the features are made of."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise, product
from typing import TypeAlias

import numpy as np

from sklilp._core import ComplexArray, FloatArray, opponent_planes
from sklilp.ilp import _means
from sklilp.ilp._dtcwt import dual_tree
from sklilp.ilp._product import multiply_by_parent, with_parents

# For each kind of mean, an array indexed [mean, image, level] or [..., subband].
Means: TypeAlias = dict[str, FloatArray]

CONTRAST_FLOOR = 1e-2  # Detail under this share of the standard deviation fades out.
FLAT_FLOOR = 3e-6  # An image that varies by less than this share of its mean is flat.


def measure(
    stack: FloatArray, n_levels: int, levels: Sequence[int], phase_steps: bool
) -> tuple[Means, FloatArray, FloatArray]:
    """Measure (n, channels, h, w) images, brought to zero mean and unit variance.

    Returns the means, and the images' own (n, channels) means and (n,) scales.
    """
    centres, scales, gains = _normalisation(stack)
    means: Means = {}
    for rows, cols in product(*(_tiles(side, n_levels) for side in stack.shape[2:])):
        tile = stack[..., rows, cols] - centres[..., None, None].astype(stack.dtype)
        tile *= gains[:, None, None, None].astype(stack.dtype)
        for kind, values in _measure_tile(tile, n_levels, levels, phase_steps).items():
            by_level = np.stack(values, axis=2, dtype=np.float64)
            means[kind] = means.get(kind, 0) + tile.size / stack.size * by_level
    return means, centres, scales


def _normalisation(stack: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each channel's mean, and each image's scale and normalising gain."""
    n, channels = stack.shape[:2]
    moments = _means.means_and_variances(stack.reshape(n * channels, -1))
    centres, variances = moments.reshape(2, n, channels)
    deviations = np.sqrt(variances.mean(axis=1))
    scales = np.hypot(deviations, FLAT_FLOOR * np.abs(centres).max(axis=1))
    scales[scales == 0] = FLAT_FLOOR  # A black image is measured as a white one.
    if not np.all((scales > 1e-30) & (scales < 1e30)):
        raise ValueError(
            "An image's contrast lies outside 1e-30 to 1e30. Rescale the image."
        )
    # The gain is 1 / scale, but for a flat image, whose rounding noise it suppresses.
    return centres, scales, (deviations / scales) ** 2 / scales


def _tiles(side: int, n_levels: int) -> list[slice]:
    """Cut a long side evenly, which bounds the memory that a large image needs."""
    count = -(-side // min(max(32 << n_levels, 512), 2048))
    # Cuts at multiples of 32 pixels need no padding, up to four levels.
    cuts = [32 * round(side * k / count / 32) for k in range(count)]
    return [slice(*ends) for ends in pairwise([*cuts, side])]


def _measure_tile(
    tile: FloatArray, n_levels: int, levels: Sequence[int], phase_steps: bool
) -> dict[str, list[FloatArray]]:
    luminance, *chroma = opponent_planes(tile)
    subbands, lowpasses = with_parents(luminance, n_levels, levels)
    chroma_trees = [dual_tree(plane, levels, 2 ** (n_levels + 1)) for plane in chroma]

    means = defaultdict(list)
    for level in levels:
        # Coefficients that overlap the padding would tell the image's size.
        h, w = (max(side >> level, 1) for side in tile.shape[2:])
        gain = 2.0 ** (1 - level)  # The filters double the signal at each later level.
        child = _polar(subbands[level], h, w, gain, CONTRAST_FLOOR)
        multiply_by_parent(subbands[level], subbands[level + 1], level)
        chi = _polar(subbands[level], h, w, gain**2 / 2, CONTRAST_FLOOR**2)
        magnitudes, cos, sin = child
        contrast = _subband_mean(magnitudes)

        powers = _means.contrast_means(contrast, _subband_mean(chi[0]))
        means["contrast"].append(powers)
        means["orientation"].append(_means.orientation_means(magnitudes, contrast))
        means["product"].append(_means.product_means(*chi))
        if phase_steps:
            means["phase_step"].append(_means.phase_step_means(cos, sin, w))

        # Shapes come from the level's input, which levels 1 and 2 get at full size.
        halvings = max(level - 2, 0)
        sides = (max(side >> halvings, 3) for side in tile.shape[2:])
        softness = powers[1] * 2**halvings
        shapes = _means.shape_means(lowpasses[level - 1], *sides, softness)
        means["shape"].append(shapes)

        if chroma_trees:
            others = [
                _polar(bands[level], h, w, gain, CONTRAST_FLOOR)
                for bands, _ in chroma_trees
            ]
            tints = [gain * _block_mean(lows[level], h, w) for _, lows in chroma_trees]
            means["color"].append(_color_means(child, others, tints, contrast))
    return means


def _color_means(
    luminance: FloatArray,
    chroma: list[FloatArray],
    tints: list[FloatArray],
    contrast: FloatArray,
) -> FloatArray:
    """Return (9, n) means, from the planes' polar subbands and the local chroma.

    They are the two chroma magnitudes, the cosine of the phase difference of each of
    three pairs of planes, and the two `tints` times the `contrast`, then over it.
    """
    maps = [magnitudes for magnitudes, _, _ in chroma]
    for (_, cos_a, sin_a), (_, cos_b, sin_b) in combinations([luminance, *chroma], 2):
        maps.append(cos_a * cos_b + sin_a * sin_b)
    maps += [tint * contrast for tint in tints] + [tint / contrast for tint in tints]
    return np.array([values.reshape(len(values), -1).mean(axis=1) for values in maps])


def _polar(
    bands: ComplexArray, h: int, w: int, gain: float, floor: float
) -> FloatArray:
    return _means.to_polar(bands.view(bands.real.dtype), h, w, gain, floor)


def _subband_mean(values: FloatArray) -> FloatArray:
    return values.sum(axis=1) / 6


def _block_mean(lowpass: FloatArray, h: int, w: int) -> FloatArray:
    """Average the four trees' lowpass samples at each of (n, h * w) positions."""
    rows = lowpass[:, : 2 * h : 2, : 2 * w] + lowpass[:, 1 : 2 * h : 2, : 2 * w]
    return (rows[..., ::2] + rows[..., 1::2]).reshape(len(lowpass), -1) / 4
