"""From pixels as users hold them to planes of finite floats."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sklilp._core import FloatArray

Channels: TypeAlias = Literal["grey", "rgb", "grey+alpha"]

MIN_SIDE = 8
MAX_PIXELS = 128_000_000

_N_PLANES = {"grey": 1, "grey+alpha": 2, "rgb": 3}
_FULL_SCALE = {"u1": 255, "u2": 65535}
_STRIP_PIXELS = 2**15  # temporaries of this size stay in the cache
_MID_GREY = 0.5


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


def check_layout(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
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
    if len(shape) == 3 and shape[2] > 4:
        remedy = (
            "It seems to have channels first: use np.moveaxis(image, -3, -1)."
            if shape[0] <= 4
            else "Pass each band or slice as an image of its own."
        )
        raise BadImageError(
            f"has shape {shape}, but the last axis must hold 1 to 4 channels. {remedy}"
        )
    check_size(*shape[:2])


def to_planes(pixels: NDArray[Any], channels: Channels) -> FloatArray:
    """Convert (n, h, w[, c]) pixels to new (n, h, w) or (n, planes, h, w) floats."""
    if pixels.ndim == 3:
        pixels = pixels[..., None]
    n, height, width, n_channels = pixels.shape
    if channels == "grey" and n_channels == 1:
        return _to_float(pixels[..., 0])

    planes = np.empty((n, _N_PLANES[channels], height, width), _precision(pixels))
    rows = math.ceil(_STRIP_PIXELS / (n * width))
    for top in range(0, height, rows):
        strip = _to_float(np.moveaxis(pixels[:, top : top + rows], -1, 0))
        _mix(strip, channels, out=planes[:, :, top : top + rows].swapaxes(0, 1))
    return planes[:, 0] if channels == "grey" else planes


def _precision(pixels: NDArray[Any]) -> type[np.floating[Any]]:
    """Single, unless that would lose digits."""
    return np.float32 if np.can_cast(pixels.dtype, np.float32) else np.float64


def _to_float(pixels: NDArray[Any]) -> FloatArray:
    floats = pixels.astype(_precision(pixels), order="C", subok=False)
    if full_scale := _FULL_SCALE.get(pixels.dtype.str[1:]):
        floats /= full_scale
    elif pixels.dtype.kind == "f" and not np.isfinite(floats).all():
        raise BadImageError(
            "contains NaN or infinity. Fill those pixels, with the median of the "
            "others for example, or leave the image out."
        )
    return floats


def _mix(source: FloatArray, channels: Channels, out: FloatArray) -> None:
    """Write the wanted planes; channels run along the first axis of both arrays."""
    has_alpha = len(source) in (2, 4)
    color, alpha = (source[:-1], source[-1]) if has_alpha else (source, None)
    if alpha is not None and not 0 <= alpha.min() <= alpha.max() <= 1:
        raise BadImageError(
            f"has {len(source)} channels, and the last, alpha, is not within 0 to 1. "
            "Use uint8, scale alpha to that range, or drop the channel."
        )
    if channels != "rgb" and len(color) == 3:
        red, green, blue = color
        # ITU-R BT.601, arranged so that a grey pixel keeps its value exactly.
        color = (green + 0.299 * (red - green) + 0.114 * (blue - green))[None]

    if channels == "grey+alpha":
        out[:1], out[1] = color, 1 if alpha is None else alpha
    elif alpha is None:
        out[:] = color
    else:
        out[:] = alpha * color + (1 - alpha) * _MID_GREY
