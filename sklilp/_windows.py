"""A grid of windows over an image, for feature maps and for the sliding detector."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sklilp._core import FloatArray, count_workers, map_items
from sklilp._input import stack_size


def window_centres(
    image_shape: tuple[int, ...], shape: tuple[int, int], step: int
) -> tuple[FloatArray, FloatArray]:
    """Return the rows and the columns of the windows' centres, in pixels."""
    rows, cols = (
        np.arange(0, size - side + 1, step) + (side - 1) / 2
        for size, side in zip(image_shape[-2:], shape, strict=True)
    )
    return rows, cols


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
        raise ValueError(
            f"A {height}x{width} image is smaller than the {shape[0]}x{shape[1]} "
            "window. Choose a smaller window."
        )
    n_rows, n_cols = map(len, window_centres(image.shape, shape, step))
    size = n_stacks * stack_size(shape)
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
