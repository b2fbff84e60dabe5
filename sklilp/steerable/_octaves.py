"""Takes one tile through the pyramid, and pools the local measures of each octave.

The octaves are the highpass, split by orientation like any scale, and then the scales.
"""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from sklilp._core import FloatArray
from sklilp._pooling import Axis, Grid, NamedMeans, Pooling
from sklilp.steerable import _local
from sklilp.steerable._autocovariance import autocovariance
from sklilp.steerable._bands import BandSums, directions, halve, sum_bands, wrapped
from sklilp.steerable._fft import filter_spectra
from sklilp.steerable._layout import Layout
from sklilp.steerable._masks import octave_masks
from sklilp.steerable._periodic import margins, periodic_spectra
from sklilp.steerable._pyramid import Scale, every_second, flatten

_FILTER_REACH = 2  # samples of its own scale, over which a filter answers most


def measure_octaves(
    images: FloatArray, layout: Layout, wanted: Collection[str], pooling: Pooling
) -> NamedMeans:
    """Yield each octave's means by name, for (n, h, w) of about unit variance.

    `wanted` chooses among the "variance", "autocovariance", and the bands' "sums",
    "envelopes" and "phases". The first octave has no "interlevel".
    """
    multiple = 2 ** (layout.n_scales - 1)
    scale = Scale(periodic_spectra(images, multiple), layout.n_orientations)
    dtype, children = images.dtype, None
    for s in range(-1, layout.n_scales):
        scale = scale.coarser() if s > 0 else scale
        spacing = 2 ** max(s, 0)
        gain = 1 / spacing**2  # Cropping a spectrum multiplies its image by 4.
        grid = _grid(pooling.shape, multiple, scale.shape, _FILTER_REACH * 2.0**s)
        masks = octave_masks(scale.shape, scale.n_orientations, dtype, s < 0)
        if "variance" in wanted or "autocovariance" in wanted:
            limit = layout.neighborhood if "autocovariance" in wanted else 1
            (means,) = autocovariance(scale.spectra, masks.power, limit, grid, pooling)
            yield "autocovariance", _local.Product(means * gain**2)
        if not {"sums", "envelopes", "phases"}.intersection(wanted):
            continue

        bands = filter_spectra(scale.spectra, masks.bands, gain=gain)
        sums, weights = sum_bands(flatten(bands)), pooling.weights(grid)
        strength = weights.mean(
            _local.strength, sums.totals, sums.resultants, sums.evens
        )
        yield "strength", strength
        mean_totals = weights.spread(strength.total.astype(dtype))
        yield "spread", weights.mean(_local.spread, sums.totals, mean_totals)
        if "envelopes" in wanted:
            yield from _measure_envelopes(sums, grid, multiple, pooling)
        if "phases" in wanted:
            if children is not None:
                planes = flatten(children), flatten(bands), sums.magnitudes
                k = scale.n_orientations
                yield "interlevel", weights.mean(_local.interlevel, *planes, channels=k)
            if s < layout.n_scales - 1:  # The highpass is on the next grid already.
                children = every_second(bands) if s >= 0 else bands
        del bands, sums  # so that the next octave takes their memory


def _measure_envelopes(
    sums: BandSums, grid: Grid, multiple: int, pooling: Pooling
) -> NamedMeans:
    """Measure the magnitudes halved once ("near"), and twice ("wide")."""
    n, k, _ = sums.magnitudes.shape
    normals, doubled = directions(k, sums.magnitudes.dtype)
    envelopes = sums.magnitudes.reshape(n, k, *grid.shape)
    for name in "near_gradients", "wide_gradients":
        envelopes = halve(envelopes)
        reach = grid.reach + grid.rows.spacing
        grid = _grid(pooling.shape, multiple, envelopes.shape[2:], reach)
        squares = wrapped(envelopes, 0, 1)
        weights = pooling.weights(_grid_of_squares(grid))
        inputs = flatten(squares), np.uintp(squares.shape[3]), normals
        yield name, weights.mean(_local.gradients, *inputs, channels=k)
    weights = pooling.weights(grid)
    yield "wide_resultant", weights.mean(_local.resultant, flatten(envelopes), doubled)


@lru_cache(maxsize=256)
def _grid(
    tile: tuple[int, ...], multiple: int, shape: tuple[int, ...], reach: float
) -> Grid:
    """Return the grid of a plane that spans the padded tile, from its corner."""
    axes = []
    for side, count in zip(tile, shape, strict=True):
        before, after = margins(side, multiple)
        axes.append(Axis(count, count, (before + side + after) / count, -before))
    return Grid(axes[0], axes[1], reach)


@lru_cache(maxsize=256)
def _grid_of_squares(grid: Grid) -> Grid:
    """Return the grid of a plane's 2x2 squares, once it has been `wrapped`."""
    between = Grid(grid.rows.moved(0.5), grid.cols.moved(0.5), grid.reach)
    return between.stored_in((grid.rows.size + 1, grid.cols.size + 1))
