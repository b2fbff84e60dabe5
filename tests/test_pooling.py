"""The pooling step, against weights that are written out in full."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from sklilp._core import inlined
from sklilp._pooling import (
    Axis,
    Grid,
    Regions,
    Spans,
    WholeImages,
    Windows,
    enlarge,
    pooled_at,
    shrink,
    smooth_cells,
    smooth_cells_along,
)

rng = np.random.default_rng(0)
SHAPE = (40, 600)
# Samples of 4x4 pixels, stored with two spare columns.
GRID = Grid(Axis(10, 10, 4, 2), Axis(152, 150, 4, 2))
VALUES = rng.random((1, 3, 10, 152))
IN_PIXELS = VALUES[0, :, :, :150].repeat(4, axis=1).repeat(4, axis=2)
PRESENT = [None, rng.random(SHAPE) > 0.3]


class Pair(NamedTuple):
    value: float
    less_pooled: float


@inlined
def pair(image, channel, at, values, pooled) -> Pair:
    value = values[image, channel, at]
    return Pair(value, value - pooled_at(pooled, image, at))


def means_of(pooling, grid=GRID, values=VALUES):
    weights, flat = pooling.weights(grid), values.reshape(1, 3, -1)
    zeros = weights.spread(np.zeros(len(pooling.sizes)))
    first = weights.mean(pair, flat, zeros, channels=3)
    return weights.mean(pair, flat, weights.spread(first.value[0]), channels=3)


def expected(weights, present):
    """A sample counts by the share of its pixels that are present."""
    if present is not None:
        shares = present.reshape(10, 4, 150, 4).mean(axis=(1, 3))
        weights = weights * shares.repeat(4, axis=0).repeat(4, axis=1)
    return (IN_PIXELS * weights).sum(axis=(1, 2)) / weights.sum()


@pytest.mark.parametrize("present", PRESENT, ids=["whole", "masked"])
class TestWeights:
    def test_image(self, present):
        means = means_of(WholeImages(1, SHAPE, present))
        assert_allclose(means.value[:, 0], expected(np.ones(SHAPE), present))
        assert_allclose(means.less_pooled[0], 0, atol=1e-9)

    def test_regions(self, present):
        labels = rng.choice([0, 7, -2, 300], (8, 40)).repeat(5, 0).repeat(15, 1)
        labels[3, 3] = 9
        regions = Regions(labels, present)
        means = means_of(regions)
        assert regions.labels.tolist() == [-2, 7, 9, 300]
        for pool, label in enumerate(regions.labels):
            inside = labels == label
            assert_allclose(means.value[:, pool], expected(inside, present), rtol=1e-6)
            assert regions.sizes[pool] == inside[present].sum()

    def test_windows(self, present):
        down, across = Spans((0, 7), (13, 40)), Spans((1, 20, 300), (30, 45, 331))
        means = means_of(Windows(SHAPE, down, across, present)).value.reshape(3, 2, 3)
        for i, j in np.ndindex(2, 3):
            inside = np.zeros(SHAPE)
            inside[
                down.starts[i] : down.stops[i], across.starts[j] : across.stops[j]
            ] = 1
            assert_allclose(means[:, i, j], expected(inside, present))


@pytest.mark.parametrize("kind", ["regions", "windows"])
def test_each_position_is_handed_its_own_pools_value(kind):
    halves = 1 + (np.arange(600) >= 300) + np.zeros((40, 1), int)
    windows = Windows(SHAPE, Spans((0,), (40,)), Spans((0, 300), (300, 600)))
    pooling = Regions(halves) if kind == "regions" else windows
    values = rng.random((1, 3, *SHAPE)) + halves
    means = means_of(pooling, Grid.of_pixels(SHAPE), values)
    assert_allclose(means.value[0], [1.5, 2.5], atol=0.02)
    assert_allclose(means.less_pooled[0], 0, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (25, 31)])
def test_smoothing_cells_is_a_gaussian_filter(shape):
    cells = np.random.default_rng(0).random((*shape, 3), np.float32)
    expected = ndimage.gaussian_filter(cells, 2.5, radius=6, axes=(0, 1))
    np.testing.assert_allclose(smooth_cells(cells, 2.5), expected, atol=1e-5)
    np.testing.assert_array_equal(smooth_cells(cells, 0), cells)


def test_smoothing_cells_leaves_out_missing_ones_and_follows_an_angle():
    present = np.random.default_rng(0).random((21, 21)) > 0.3
    smooth = smooth_cells(np.where(present, 2.0, 50.0), 1.5, present)
    np.testing.assert_allclose(smooth, 2, rtol=1e-5)
    rising = np.eye(21)[::-1]
    along, across = (smooth_cells_along(rising, x, (3, 0.5))[10, 10] for x in (45, 135))
    assert along > 0.5 > 0.2 > across


def test_cells_keep_their_places_among_the_pixels():
    ramp = np.indices((21, 43))[1].astype(np.float32)
    cells = shrink(ramp, 4)
    np.testing.assert_allclose(cells[0, [0, 1, -1]], [1.5, 5.5, 41])
    pixels = enlarge(cells, 4, ramp.shape)
    np.testing.assert_allclose(pixels[:, 2:37], ramp[:, 2:37], atol=1e-4)
