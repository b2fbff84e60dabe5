"""What an index stores: shards, each of which holds a run of images.

New images come as a shard of their own, and shards are merged as in a log-structured
merge tree. So adding an image seldom copies the others, and there are never many.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel, scratch
from sklilp._input import Raster
from sklilp.search._buckets import Buckets, choose_depth, read_only, sort_into_buckets
from sklilp.search._codes import Codes, encode, grid_shape, window_centres
from sklilp.search._thumbnail import (
    MISSING,
    Thumbnail,
    make_thumbnail,
    thumbnail_shape,
    to_floats,
)

_GROWTH = 8  # Each shard has at least this many times the pixels of the next.
_MOST_WINDOWS = 2**32 - 1  # in a shard, which numbers them in 32 bits


class Shard(NamedTuple):
    """Some images. It holds plain arrays only, which can be memory-mapped."""

    image_shapes: IntArray  # (n, 2)
    pixels: Thumbnail  # all thumbnails, end to end
    pixel_starts: IntArray  # (n + 1,): where each begins, and the last ends
    window_starts: IntArray  # (n + 1,): the number of each image's first window
    codes: Codes  # these three are those of `Buckets`
    numbers: IntArray
    bucket_starts: IntArray

    @property
    def buckets(self) -> Buckets:
        return Buckets(self.codes, self.numbers, self.bucket_starts)


def shard_of_image(
    projection: FloatArray, raster: Raster, n_jobs: int | None = None, verbose: int = 0
) -> Shard:
    """Return a shard of one image, with all its windows in one bucket."""
    thumbnail = make_thumbnail(raster, n_jobs, verbose)
    codes, numbers = encode(thumbnail, projection, n_jobs)
    return Shard(
        image_shapes=np.array([raster.shape]),
        pixels=thumbnail.ravel(),
        pixel_starts=np.array([0, thumbnail.size]),
        window_starts=np.array([0, grid_shape(thumbnail.shape).prod()]),
        codes=codes,
        numbers=numbers,
        bucket_starts=np.array([0, len(codes)], np.uint32),
    )


def add_shards(old: Sequence[Shard], new: Sequence[Shard]) -> list[Shard]:
    """Return the shards of an index with more images. No given array is changed."""
    kept, merging = list(old), list(new)
    depth = choose_depth(sum(len(shard.numbers) for shard in (*old, *new)))
    size = sum(len(shard.pixels) for shard in new)
    while kept and (
        kept[-1].buckets.depth != depth or len(kept[-1].pixels) < _GROWTH * size
    ):
        size += len(kept[-1].pixels)
        merging.insert(0, kept.pop())
    return [*kept, _merge(merging, depth)]


def _merge(shards: Sequence[Shard], depth: int) -> Shard:
    image_shapes = np.concatenate([shard.image_shapes for shard in shards])
    shapes = thumbnail_shape(image_shapes)
    window_starts = np.append(0, grid_shape(shapes).prod(axis=1).cumsum())
    if window_starts[-1] > _MOST_WINDOWS:
        raise ValueError("An index holds up to 800 gigapixels. Use several.")
    tables = [shard.buckets for shard in shards]
    return Shard(
        image_shapes,
        np.concatenate([shard.pixels for shard in shards]),
        np.append(0, shapes.prod(axis=1).cumsum()),
        window_starts,
        *sort_into_buckets(tables, _first_windows(shards), depth),
    )


def _first_windows(shards: Sequence[Shard]) -> list[int]:
    counts = (int(shard.window_starts[-1]) for shard in shards[:-1])
    return list(accumulate(counts, initial=0))


class Collection:
    """The shards of an index as one, with images and windows numbered throughout."""

    def __init__(self, shards: Sequence[Shard], projection: FloatArray) -> None:
        self.projection = projection
        self.shards = list(shards)
        self.tables = [shard.buckets for shard in self.shards]
        self.first_windows = _first_windows(shards)
        counts = (len(shard.image_shapes) for shard in shards[:-1])
        self._first_images = list(accumulate(counts, initial=0))

    def locate(self, numbers: IntArray) -> tuple[IntArray, ComplexArray]:
        """Return the image of each window, and its centre on the thumbnail."""
        images, centres = np.empty(len(numbers), int), np.empty(len(numbers), complex)
        owners = np.searchsorted(self.first_windows, numbers, "right") - 1
        for index, shard in enumerate(self.shards):
            here = owners == index
            own = numbers[here] - self.first_windows[index]
            image = np.searchsorted(shard.window_starts, own, "right") - 1
            n_cols = grid_shape(thumbnail_shape(shard.image_shapes[image, 1]))
            rows, cols = np.divmod(own - shard.window_starts[image], n_cols)
            images[here] = self._first_images[index] + image
            centres[here] = window_centres(rows, cols)
        return images, centres

    def thumbnail(self, image: int) -> FloatArray:
        """Return an image's normalised detail, with NaN where it is missing."""
        index = bisect_right(self._first_images, image) - 1
        shard, own = self.shards[index], image - self._first_images[index]
        pixels = shard.pixels[shard.pixel_starts[own] : shard.pixel_starts[own + 1]]
        shape = thumbnail_shape(shard.image_shapes[own])
        return to_floats(pixels.reshape(shape), missing=np.nan)

    def cut(self, images: IntArray, corners: ComplexArray, side: int) -> FloatArray:
        """Return (n, 2, side, side) patches: the detail, and 1 where it is known."""
        patches = scratch((len(images), 2, side, side), np.float32)
        tops, lefts = corners.imag.astype(int), corners.real.astype(int)
        owners = np.searchsorted(self._first_images, images, "right") - 1
        for index, shard in enumerate(self.shards):
            which = np.flatnonzero(owners == index)
            own = images[which] - self._first_images[index]
            shapes = thumbnail_shape(shard.image_shapes[own])
            starts = shard.pixel_starts[own]
            _cut(read_only(shard.pixels), starts, shapes, which, tops, lefts, patches)
        return patches


@kernel
def _cut(
    pixels: Thumbnail,
    starts: IntArray,
    shapes: IntArray,
    which: IntArray,
    tops: IntArray,
    lefts: IntArray,
    patches: FloatArray,
) -> None:
    side = patches.shape[2]
    for at, k in enumerate(which):
        height, width, top, left = shapes[at, 0], shapes[at, 1], tops[k], lefts[k]
        first, last = max(0, -left), min(side, width - left)
        for i in range(side):
            for j in range(side):
                patches[k, 0, i, j] = patches[k, 1, i, j] = 0
            if 0 <= top + i < height:
                start = starts[at] + (top + i) * width + left
                for j in range(first, last):
                    value, col = pixels[np.uintp(start + j)], np.uintp(j)
                    patches[k, 0, i, col] = value if value != MISSING else 0
                    patches[k, 1, i, col] = value != MISSING
