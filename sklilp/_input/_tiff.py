"""What a TIFF's tags say of its values. tifffile does the decoding."""

import math
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray
from sklilp._input._layout import MIN_SIDE, check_size
from sklilp._input._stored import Stored, refuse_pages, unreported, upright

SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"

# Tags and their values, as TIFF 6.0 and GDAL number them.
_PHOTOMETRIC, _ORIENTATION, _NODATA = 262, 274, 42113
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _YCBCR = 0, 1, 2, 6
_JPEG = 7
_PREMULTIPLIED_ALPHA = 1


def read_tiff(file: IO[bytes], bands: bool) -> Stored | None:
    """Return a TIFF's one image, or None if it needs Pillow's colour conversions.

    Those are palette, CMYK and Lab files.
    """
    import tifffile

    # tifffile reports that it cannot parse some values of nodata, which we do.
    with unreported("tifffile", "GDAL_NODATA"), tifffile.TiffFile(file) as tiff:
        masks = [series for series in tiff.series if series.keyframe.is_mask]
        images = [series for series in tiff.series if not series.keyframe.is_mask]
        full = [series for series in images if not series.keyframe.is_reduced]
        series, *others = full or images
        if others:
            refuse_pages(sum(len(each.pages) for each in (series, *others)))
        axes = _image_axes(series.axes, series.shape, bands)
        check_size(*(series.shape[axis] for axis in axes[:2]))

        page: Any = series.keyframe
        photometric = page.tags.valueof(_PHOTOMETRIC, _BLACK_IS_ZERO)
        is_rgb = photometric == _YCBCR and page.compression == _JPEG  # once decoded
        if not (is_rgb or photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB)):
            return None
        pixels = np.moveaxis(series.asarray(maxworkers=1), axes, range(len(axes)))
        pixels = pixels.reshape(*pixels.shape[:2], -1)

        missing = _nodata(pixels, page.tags.valueof(_NODATA))
        if masks and masks[0].shape == pixels.shape[:2]:  # as GDAL writes beside JPEG
            hidden = masks[0].asarray(maxworkers=1) == 0
            missing = hidden if missing is None else missing | hidden
        pixels = _brightness(pixels, page, photometric)
        orientation = page.tags.valueof(_ORIENTATION)
    return Stored(
        upright(pixels, orientation),
        None if missing is None else upright(missing, orientation),
        has_alpha=_is_premultiplied(page),  # GDAL marks any fourth band as plain alpha.
    )


def _image_axes(letters: str, shape: tuple[int, ...], bands: bool) -> list[int]:
    """Return the axes of the rows, the columns and any channels; refuse other axes."""
    rows, cols = letters.index("Y"), letters.index("X")
    rest = [a for a, size in enumerate(shape) if size > 1 and a not in (rows, cols)]
    channels = [axis for axis in rest if letters[axis] in "CSE"]
    # Of a plain array, tifffile takes the last two axes for a page's.
    if letters in ("QYX", "IYX") and (bands or shape[cols] < MIN_SIDE):
        is_last = letters == "QYX" and shape[cols] < min(shape[:cols])
        return [0, 1, 2] if is_last or not bands else [rows, cols, 0]
    refuse_pages(math.prod(shape[axis] for axis in rest if axis not in channels))
    return [rows, cols, *channels]


def _nodata(pixels: NDArray[Any], text: str | None) -> BoolArray | None:
    """Find the pixels of (h, w, channels) that have GDAL's value for "no data"."""
    if text is None:
        return None
    value = float(text.replace(",", "."))
    if pixels.dtype.kind == "f":  # The text may round the type's limit outwards.
        limit = float(np.finfo(pixels.dtype).max)
        value = value if math.isinf(value) else min(max(value, -limit), limit)
    matches = pixels == value
    # One channel of a photograph is often 0 or 255 where the others are not.
    return matches.all(axis=2) if pixels.dtype == np.uint8 else matches.any(axis=2)


def _brightness(pixels: NDArray[Any], page: Any, photometric: int) -> NDArray[Any]:
    """Make stored values (h, w, channels) rise with brightness, over their type."""
    bits = page.bitspersample
    if photometric == _WHITE_IS_ZERO:
        grey = pixels[..., 0]
        if pixels.dtype.kind in "uf":
            white = 2**bits - 1 if pixels.dtype.kind == "u" else 1
            np.subtract(white, grey, out=grey)
        else:
            np.invert(grey, out=grey)
    if pixels.dtype == np.uint8 and bits != 8:
        pixels = np.rint(pixels * (255 / (2 ** np.array(bits) - 1))).astype(np.uint8)
    if _is_premultiplied(page):
        color, alpha = pixels[..., :-1], pixels[..., -1:]
        if pixels.dtype.kind == "u":
            white = np.iinfo(pixels.dtype).max
            color[:] = np.rint(color * (white / np.maximum(alpha, 1))).clip(max=white)
        elif pixels.dtype.kind == "f":
            np.divide(color, alpha, out=color, where=alpha > 0)
    return pixels


def _is_premultiplied(page: Any) -> bool:
    return tuple(page.extrasamples) == (_PREMULTIPLIED_ALPHA,)
