"""A grid of crops, each taken for an image of its own, as the geon paper scans."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sklilp._base._features import mask_rows
from sklilp._core import FloatArray, count_workers, map_items
from sklilp._input import STACK_PIXELS, BadImageError, Raster


def window_centres(
    image_shape: tuple[int, ...], shape: tuple[int, int], step: int
) -> tuple[FloatArray, FloatArray]:
    """Return the rows and the columns of the windows' centres, in pixels."""
    rows, cols = (
        np.arange(0, size - side + 1, step) + (side - 1) / 2
        for size, side in zip(image_shape[-2:], shape, strict=True)
    )
    return rows, cols


def describe_crops(
    extract: Callable[[FloatArray], FloatArray],
    raster: Raster,
    shape: tuple[int, int],
    step: int,
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FloatArray:
    """Return each crop's row. If pixels are missing, the crops with none are masked."""
    image = raster.read()[0]
    rows = map_windows(extract, image, shape, step, n_jobs=n_jobs, verbose=verbose)
    if raster.missing is None:
        return rows
    crops = sliding_window_view(raster.missing, shape)[::step, ::step]
    return mask_rows(rows, np.logical_and.reduce(crops, axis=(2, 3)))


def map_windows(
    func: Callable[[FloatArray], FloatArray],
    image: FloatArray,
    shape: tuple[int, int],
    step: int,
    *,
    n_stacks: int = 1,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FloatArray:
    """Return (rows, cols, d) results for the windows that lie wholly in the image.

    `image` is (h, w) or (planes, h, w). `func` takes a stack of windows and returns
    a row for each. Window (i, j) has its top left corner at (i * step, j * step).
    `func` is given up to `n_stacks` times the usual number of windows at once.
    """
    height, width = image.shape[-2:]
    if height < shape[0] or width < shape[1]:
        raise BadImageError(
            f"is {height}x{width} pixels, smaller than the {shape[0]}x{shape[1]} "
            "window. Choose a smaller window."
        )
    n_rows, n_cols = map(len, window_centres(image.shape, shape, step))
    size = n_stacks * max(1, STACK_PIXELS // math.prod(shape))
    # A strip has as many rows of windows as fill a stack, if each worker gets a few.
    n_taken = max(1, min(size // n_cols, n_rows // (4 * count_workers(n_jobs))))
    tall = shape[0] + (n_taken - 1) * step
    tops = range(0, n_rows * step, n_taken * step)
    strips = [image[..., top : top + tall, :] for top in tops]
    work = partial(_in_strip, func, shape, step, size)
    found = np.concatenate(
        list(map_items(work, strips, n_jobs=n_jobs, verbose=verbose))
    )
    return found.reshape(n_rows, n_cols, *found.shape[1:])


def _in_strip(
    func: Callable[[FloatArray], FloatArray],
    shape: tuple[int, int],
    step: int,
    size: int,
    strip: FloatArray,
) -> FloatArray:
    every = sliding_window_view(strip, shape, axis=(-2, -1))
    windows = np.moveaxis(every, (-4, -3), (0, 1))[::step, ::step]
    stacks = (windows[:, i : i + size].copy() for i in range(0, windows.shape[1], size))
    return np.concatenate([func(x.reshape(-1, *x.shape[2:])) for x in stacks])
