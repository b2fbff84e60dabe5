"""What an array must be to hold one image, and the error that says it is not."""

from typing import Any

import numpy as np

MIN_SIDE = 8
MAX_PIXELS = 128_000_000

CHANNELS = ("auto", "alpha", "bands")
ALPHA_OR_BANDS = (
    'Set channels="bands" if each channel is a measurement, such as near infrared or '
    'a stain, or channels="alpha" if the last of two or four is transparency.'
)


class BadImageError(ValueError):
    """What is wrong with an image, worded to follow the name of the sample."""


def check_size(height: int, width: int) -> None:
    if min(height, width) < MIN_SIDE:
        raise BadImageError(
            f"is {height}x{width} pixels, and each side needs at least {MIN_SIDE}. "
            "Enlarge it or leave it out."
        )
    if height * width > MAX_PIXELS:
        raise BadImageError(
            f"is {height}x{width} pixels, over the limit of {MAX_PIXELS:,} pixels an "
            "image. Shrink it or cut it into tiles."
        )


def check_layout(shape: tuple[int, ...], dtype: np.dtype[Any], channels: str) -> None:
    """Refuse what cannot be one image, without reading its pixels."""
    if dtype.kind == "c":
        raise BadImageError(
            "is complex. Complex data not supported: pass its magnitude or real part."
        )
    if dtype.kind not in "buif":
        raise BadImageError(
            f"holds {dtype} values. Pass an array of numbers, a PIL image or a path."
        )
    if 0 in shape:
        raise BadImageError(f"is empty, with shape {shape}. Leave it out.")
    if len(shape) not in (2, 3):
        raise BadImageError(
            f"has shape {shape}, but an image is (height, width) or (height, width, "
            "channels). For flat rows set image_shape; pass a lone image as [image]."
        )
    if len(shape) == 3 and shape[2] > 4 and channels != "bands":
        raise BadImageError(f"has {shape[2]} channels. {ALPHA_OR_BANDS}")
    check_size(*shape[:2])


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """Tell whether an array's first axis is too short to be its rows."""
    if len(shape) != 3 or shape[2] <= 4:
        return False
    return 0 < shape[0] < MIN_SIDE or 0 < 2 * shape[0] < min(shape[1:])
