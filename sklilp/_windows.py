"""A grid of windows over an image, for feature maps and for the sliding detector."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sklilp._input import stack_size
from sklilp._parallel import map_items
from sklilp._typing import FloatArray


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
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FloatArray:
    """Return (rows, cols, d) results for the windows that lie wholly in the image.

    `image` is (h, w) or (planes, h, w). `func` takes a stack of windows and returns
    a row for each. Window (i, j) has its top left corner at (i * step, j * step).
    """
    height, width = image.shape[-2:]
    if height < shape[0] or width < shape[1]:
        raise ValueError(
            f"A {height}x{width} image is smaller than the {shape[0]}x{shape[1]} "
            "window. Choose a smaller window."
        )
    tops = range(0, height - shape[0] + 1, step)
    strips = [image[..., top : top + shape[0], :] for top in tops]
    work = partial(_along_strip, func, shape[1], step)
    return np.stack(list(map_items(work, strips, n_jobs=n_jobs, verbose=verbose)))


def _along_strip(
    func: Callable[[FloatArray], FloatArray], width: int, step: int, strip: FloatArray
) -> FloatArray:
    windows = np.moveaxis(sliding_window_view(strip, width, axis=-1), -2, 0)[::step]
    size = stack_size(windows.shape[-2:])
    starts = range(0, len(windows), size)
    return np.concatenate([func(windows[i : i + size].copy()) for i in starts])
