"""The image under a plot."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sklilp import _input
from sklilp._core import FloatArray, ImagesLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def read_picture(
    image: ImagesLike, form: "_input.Form" = "grey", estimator: Any = None
) -> FloatArray:
    """Read one image as an estimator would, with NaN where a pixel is missing.

    With no estimator to say what its channels are, any but grey, RGB and RGBA are
    shown by their mean.
    """
    if estimator is not None:
        options = {"channels": estimator.channels, "data_range": estimator.data_range}
        return _input.check_images([image], estimator.image_shape, form, **options)[0]
    try:
        return _input.check_images([image], None, form)[0]
    except _input.BadImageError:
        return _input.check_images([image], None, form, channels="bands")[0]


def show_picture(ax: "Axes", picture: FloatArray, brightness: float) -> None:
    """Draw a grey picture, dimmed so that colours stand out on it."""
    low = float(np.nanmin(picture))
    span = (float(np.nanmax(picture)) - low) or 1
    ax.imshow(picture, cmap="gray", vmin=low, vmax=low + span / brightness)


def for_display(rgb: FloatArray) -> FloatArray:
    """Turn (3, h, w) planes into an image from 0 to 1, black where it is missing."""
    low, high = np.nanmin(rgb), np.nanmax(rgb)
    if low < 0 or high > 1:
        rgb = (rgb - low) / ((high - low) or 1)
    elif 0 < high <= 0.25:  # such as 12 or 14 bits in a type of 16
        rgb = rgb / high
    return np.nan_to_num(np.moveaxis(rgb, 0, -1))


def label_colour(index: int) -> str:
    """Return one of nine colours that show on grey scenes."""
    return f"C{(1, 9, 2, 6, 8, 3, 0, 4, 5)[index % 9]}"


def frame(ax: "Axes", shape: tuple[float, ...]) -> None:
    """Give axes the coordinates of an image's pixels, on black."""
    ax.set(xlim=(-0.5, shape[1] - 0.5), ylim=(shape[0] - 0.5, -0.5), aspect="equal")
    ax.set(xticks=[], yticks=[], facecolor="black")
