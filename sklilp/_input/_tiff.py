"""What a TIFF's tags say of its values. tifffile does the decoding."""

import math
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray
from sklilp._input._layout import MIN_SIDE, check_size, has_channels_first
from sklilp._input._stored import Stored, refuse_pages, unreported, upright

SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"

# Tags and their values, as TIFF 6.0 and GDAL number them.
_PHOTOMETRIC, _ORIENTATION, _NODATA = 262, 274, 42113
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _YCBCR = 0, 1, 2, 3, 6
_JPEG = 7
_PREMULTIPLIED_ALPHA = 1
_SIDE_IMAGES = ("thumbnail", "label", "macro")  # that slide scanners add


def read_tiff(file: IO[bytes], bands: bool, indices: bool) -> Stored | None:
    """Return a TIFF's one image, or None if it is in CMYK or Lab, for Pillow."""
    import tifffile

    # tifffile reports that it cannot parse some values of nodata, which we do.
    with unreported("tifffile", "GDAL_NODATA"), tifffile.TiffFile(file) as tiff:
        parts = _main_series(tiff, bands)
        _refuse_truncated(tiff, parts)
        letters, shape = parts[0].axes, parts[0].shape
        if len(parts) > 1:
            letters, shape = "C" + letters, (len(parts), *shape)
        axes = _image_axes(letters, shape, bands)
        check_size(*(shape[axis] for axis in axes[:2]))
        page = parts[0].keyframe
        photometric = _photometric(tiff, page, indices)
        if photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE):
            return None

        arrays = [part.asarray(maxworkers=1) for part in parts]
        pixels = np.stack(arrays) if len(arrays) > 1 else arrays[0]
        pixels = np.moveaxis(pixels, axes, range(len(axes)))
        pixels = pixels.reshape(*pixels.shape[:2], -1)
        missing = _nodata(pixels, page.tags.valueof(_NODATA))
        for series in tiff.series:  # GDAL writes such a mask beside JPEG.
            if series.keyframe.is_mask and series.shape == pixels.shape[:2]:
                hidden = series.asarray(maxworkers=1) == 0
                missing = hidden if missing is None else missing | hidden
        pixels = _brightness(pixels, page, photometric)
        orientation = page.tags.valueof(_ORIENTATION)
    return Stored(
        upright(pixels, orientation),
        None if missing is None else upright(missing, orientation),
        has_alpha=_is_premultiplied(page),  # GDAL marks any fourth band as plain alpha.
    )


def _main_series(tiff: Any, bands: bool) -> list[Any]:
    """Return the image, or its bands if they were written one by one."""
    images = [series for series in tiff.series if not series.keyframe.is_mask]
    main = [
        series
        for series in images
        if not (series.keyframe.is_reduced or series.name.lower() in _SIDE_IMAGES)
    ] or images[:1]
    kinds = {(series.axes, series.shape, series.dtype) for series in main}
    if len(main) > 1 and not (bands and len(kinds) == 1 and main[0].axes == "YX"):
        refuse_pages(sum(len(series.pages) for series in main))
    return main


def _refuse_truncated(tiff: Any, parts: list[Any]) -> None:
    """tifffile would decode half a JPEG, or the first of ImageJ's planes."""
    pages = [page for part in parts for page in part.pages if page is not None]
    ends = (np.add(page.dataoffsets, page.databytecounts).max() for page in pages)
    n_planes = sum(part.size for part in parts) // parts[0].keyframe.size
    n_promised = (tiff.imagej_metadata or {}).get("images", 1)
    if max(ends) > tiff.filehandle.size or n_planes < n_promised:
        raise EOFError("the file is truncated.")


def _image_axes(letters: str, shape: tuple[int, ...], bands: bool) -> list[int]:
    """Return the axes of the rows, the columns and any channels; refuse other axes."""
    rows, cols = letters.index("Y"), letters.index("X")
    if letters in ("QYX", "IYX") and shape[0] > 1:  # a plain array, or plain pages
        is_array = letters == "QYX" and not has_channels_first(shape)
        if is_array and (bands or shape[cols] < MIN_SIDE):
            return [0, 1, 2]
        if not bands:
            refuse_pages(shape[0], ' If they are bands, set channels="bands".')
        return [rows, cols, 0]
    rest = [a for a, size in enumerate(shape) if size > 1 and a not in (rows, cols)]
    channels = [axis for axis in rest if letters[axis] in "CSE"]
    refuse_pages(math.prod(shape[axis] for axis in rest if axis not in channels))
    return [rows, cols, *channels]


def _photometric(tiff: Any, page: Any, indices: bool) -> int:
    """Tell what the values mean once tifffile has decoded them."""
    tagged = page.tags.valueof(_PHOTOMETRIC, _BLACK_IS_ZERO)
    if tagged == _YCBCR and page.compression == _JPEG:
        return _RGB
    # A microscope's palette is only for display.
    if tagged == _PALETTE and (indices or tiff.is_imagej or tiff.is_ome):
        return _BLACK_IS_ZERO
    # tifffile tags every boolean array as WhiteIsZero, without inverting it.
    is_boolean_array = page.bitspersample == 1 and tiff.is_shaped
    return _BLACK_IS_ZERO if tagged == _WHITE_IS_ZERO and is_boolean_array else tagged


def _nodata(pixels: NDArray[Any], text: str | None) -> BoolArray | None:
    """Find the pixels of (h, w, channels) that have GDAL's value for "no data"."""
    if text is None or text.strip() in ("", "None"):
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
    if photometric == _PALETTE and pixels.shape[2] == 1:
        return (page.colormap.T >> 8).astype(np.uint8).take(pixels[..., 0], axis=0)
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
