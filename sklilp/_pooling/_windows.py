"""Pooling over the sliding windows of one tile.

Windows overlap, so a measure is first summed over *blocks*, the rectangles between
the windows' edges, and each window is then a weighted sum of a few blocks.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import (
    BoolArray,
    FloatArray,
    IntArray,
    inlined,
    kernel,
    scratch,
)
from sklilp._pooling._base import Pooling, Weights
from sklilp._pooling._grid import Axis, Grid
from sklilp._pooling._sums import CHUNK, Measure, sum_over_blocks

# A window this many samples wide takes whole ones, which halves the number of blocks
# and moves it by a 32nd of its size at most.
_MANY_SAMPLES = 16


class Spans(NamedTuple):
    """Where the windows begin and end along one side of a tile, as in `Axis`."""

    starts: tuple[float, ...]
    stops: tuple[float, ...]


class Windows(Pooling):
    """One pool for each pair of a span down and a span across, row by row."""

    def __init__(
        self,
        shape: tuple[int, ...],
        down: Spans,
        across: Spans,
        present: BoolArray | None = None,
    ) -> None:
        super().__init__(shape, present)
        self._spans = down, across
        heights, widths = (np.subtract(span.stops, span.starts) for span in self._spans)
        self.sizes = np.outer(heights, widths).ravel()
        if present is not None:
            pixels = self.weights(Grid.of_pixels(shape))
            assert isinstance(pixels, _WindowWeights)
            self.sizes *= pixels.totals

    def _weigh(self, grid: Grid) -> Weights:
        down, across = map(_blocks_along, grid[:2], self._spans)
        return _WindowWeights(down, across, self._presence(grid), self.present is None)


class _Blocks(NamedTuple):
    """How the samples of one axis make up the windows."""

    bounds: IntArray  # (blocks + 1,): the samples at which blocks begin and end
    of_sample: IntArray  # (used,)
    firsts: IntArray  # (windows,): each one's first block
    shares: FloatArray  # (windows, most): of a sample in that block and the next ones
    nearest: IntArray  # (size,): the window whose centre is closest to each sample


@lru_cache(maxsize=128)
def _blocks_along(axis: Axis, spans: Spans) -> _Blocks:
    starts, stops = np.array(spans)
    centres = (starts + stops) / 2
    if np.max(stops - starts) >= _MANY_SAMPLES * axis.spacing:
        origin = axis.first - axis.spacing / 2
        starts, stops = (
            origin + axis.spacing * np.floor((ends - origin) / axis.spacing + 0.5)
            for ends in (starts, stops)
        )
    edges = axis.edges()
    overlaps = np.minimum(stops[:, None], edges[1:])
    overlaps -= np.maximum(starts[:, None], edges[:-1])
    overlaps = overlaps.clip(min=0)
    overlaps /= overlaps.sum(axis=1, keepdims=True)

    is_new = np.concatenate([[True], np.diff(overlaps, axis=1).any(axis=0)])
    by_block = overlaps[:, is_new]
    most = np.count_nonzero(by_block, axis=1).max()
    firsts = np.minimum((by_block > 0).argmax(axis=1), by_block.shape[1] - most)
    shares = np.take_along_axis(by_block, firsts[:, None] + np.arange(most), axis=1)
    places = axis._replace(used=axis.size).centres()
    return _Blocks(
        bounds=np.append(np.flatnonzero(is_new), axis.used),
        of_sample=np.cumsum(is_new)[: axis.used] - 1,
        firsts=firsts,
        shares=np.ascontiguousarray(shares),
        nearest=np.searchsorted((centres[1:] + centres[:-1]) / 2, places),
    )


class _One(NamedTuple):
    value: Any


@inlined
def _one(image: int, channel: int, position: int, presence: FloatArray) -> _One:
    return _One(1.0)


class _WindowWeights(Weights):
    def __init__(
        self, down: _Blocks, across: _Blocks, presence: FloatArray, is_complete: bool
    ) -> None:
        self.down, self.across, self.presence = down, across, presence
        self.shape = len(down.firsts), len(across.firsts)
        self.totals: FloatArray = np.ones(self.shape).ravel()
        if not is_complete:
            self.totals = self.mean(_one, presence, dtype=float).value

    def _means(
        self,
        measure: Measure,
        inputs: tuple[Any, ...],
        zeros: tuple[Any, ...],
        channels: int,
    ) -> FloatArray:
        down, across, dtype = self.down, self.across, zeros[0].dtype
        n_blocks = len(down.bounds) - 1, len(across.bounds) - 1
        blocks = scratch((*n_blocks, channels, len(zeros)), dtype)
        blocks.fill(0)
        workspace = scratch((len(zeros) * CHUNK,), dtype)
        layout = down.bounds, across.of_sample, self.presence
        sum_over_blocks(measure)(inputs, zeros, *layout, workspace, blocks)

        means = scratch((channels * len(zeros), *self.shape), dtype)
        _combine_blocks(
            blocks.reshape(n_blocks[0], -1),
            down.firsts,
            down.shares,
            across.firsts,
            across.shares,
            self.totals.reshape(self.shape),
            means,
        )
        return means.reshape(channels, len(zeros), -1).swapaxes(0, 1)

    def spread(self, values: FloatArray) -> FloatArray:
        rows = values.reshape(self.shape).take(self.across.nearest, axis=1)
        out = scratch(self.presence.shape, values.dtype)
        return rows.take(self.down.nearest, 0, out, mode="clip").reshape(1, -1)


@kernel
def _combine_blocks(
    blocks: FloatArray,
    tops: IntArray,
    down: FloatArray,
    lefts: IntArray,
    across: FloatArray,
    totals: FloatArray,
    means: FloatArray,
) -> None:
    """Fill `means` (depth, rows, cols) from `blocks` (rows, cols * depth)."""
    depth, n_rows, n_cols = means.shape
    real = means.dtype.type
    strip = np.empty(blocks.shape[1], means.dtype)
    windows = np.empty((n_cols, depth), means.dtype)
    for i in range(n_rows):
        strip.fill(0)
        for t in range(down.shape[1]):
            share, source = real(down[i, t]), blocks[tops[i] + t]
            for x in range(len(strip)):
                strip[x] += share * source[x]
        windows.fill(0)
        for j in range(n_cols):
            for t in range(across.shape[1]):
                share = real(across[j, t] / totals[i, j])
                first = np.uintp((lefts[j] + t) * depth)
                for d in range(np.uintp(depth)):
                    windows[j, d] += share * strip[first + d]
        for d in range(depth):
            for j in range(n_cols):
                means[d, i, j] = windows[j, d]
