"""From files and PIL images to the arrays that they hold."""

import struct
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from sklilp._input._layout import check_size
from sklilp._input._stored import Stored, refuse_pages, unreported, upright
from sklilp._input._tiff import SIGNATURES, read_tiff

# What the decoders and NumPy raise for data that is no image.
READ_ERRORS = (
    OSError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    RuntimeError,
    SyntaxError,
    EOFError,
    struct.error,
    zlib.error,
    Image.DecompressionBombError,
)
# Extra frames here are a camera's previews or a document's layers, not pages. A
# TIFF's pages have been counted already.
_ONE_PICTURE_FORMATS = {"MPO", "PSD", "TIFF"}
_PNG_DEPTH = 24  # the byte of a PNG that holds its bits a channel


def read_file(path: Path, *, bands: bool = False, indices: bool = False) -> Stored:
    """Decode a file, with the library that keeps all that its format can hold.

    `bands` allows unlabelled pages as channels. `indices` leaves a palette unapplied.
    """
    # Given a name, Pillow maps an uncompressed TIFF and scrambles it if it is turned.
    with path.open("rb") as file:
        header = file.peek(_PNG_DEPTH + 1)
        if header.startswith(SIGNATURES) and (
            stored := read_tiff(file, bands, indices)
        ):
            return stored
        with Image.open(file) as picture:
            if picture.format not in _ONE_PICTURE_FORMATS:
                refuse_pages(getattr(picture, "n_frames", 1))
            check_size(picture.height, picture.width)
            if (pixels := _beyond_pillow(picture, file, header)) is not None:
                orientation = picture.getexif().get(ExifTags.Base.Orientation)
                return Stored(upright(pixels, orientation), has_alpha=True)
            picture.load()
            ImageOps.exif_transpose(picture, in_place=True)
            return _from_pillow(picture, picture.format, indices)


def load_picture(picture: Image.Image) -> Image.Image:
    """Decode now: a lazily opened picture has one file position, for one thread."""
    check_size(picture.height, picture.width)
    picture.load()
    return picture


def read_picture(picture: Image.Image, *, indices: bool = False) -> Stored:
    turned = ImageOps.exif_transpose(picture)
    assert turned is not None
    return _from_pillow(turned, picture.format, indices)


def _beyond_pillow(picture: Any, file: IO[bytes], header: bytes) -> NDArray[Any] | None:
    """Decode the kinds of file whose values Pillow would cut to 8 bits or shift."""
    is_color = picture.mode in ("RGB", "RGBA")
    if picture.format == "PNG" and header[_PNG_DEPTH] != 8:
        decoder = "png_decode" if is_color or picture.mode == "L" else None
    elif picture.format == "JPEG2000":
        decoder = "jpeg2k_decode" if is_color or picture.mode == "I;16" else None
    elif header.startswith(b"P6") and picture.tile[0][0] == "ppm":
        _, _, offset, (_, white) = picture.tile[0]
        return _read_deep_ppm(file, offset, picture.size, int(white))
    else:
        decoder = None
    if decoder is None:
        return None
    import imagecodecs

    file.seek(0)
    with unreported("imagecodecs", "Interlace handling"):
        return getattr(imagecodecs, decoder)(file.read())


def _read_deep_ppm(
    file: IO[bytes], offset: int, size: tuple[int, int], white: int
) -> NDArray[Any] | None:
    """Read colour as raw converters write it, scaled as Pillow scales grey."""
    if white < 256:
        return None
    file.seek(offset)
    values = np.frombuffer(file.read(6 * size[0] * size[1]), ">u2")
    return np.rint(values * (65535 / white)).astype(np.uint16).reshape(*size[::-1], 3)


def _from_pillow(picture: Image.Image, format: str | None, indices: bool) -> Stored:
    """Return an upright picture's pixels at their full depth, channels last."""
    has_alpha = format != "TIFF"  # where GDAL marks any fourth band so
    if picture.mode.startswith(("I", "F")) or (indices and picture.mode == "P"):
        pixels = np.asarray(picture)  # `convert` would clip these to 8 bits
        if picture.mode == "I" and format == "PPM":
            pixels = pixels.astype(np.uint16)
        if picture.mode == "P" and picture.has_transparency_data:
            pixels = np.dstack([pixels, np.asarray(picture.convert("RGBA"))[..., 3]])
        elif "transparency" in picture.info:
            is_opaque = pixels != picture.info["transparency"]
            pixels = np.dstack([pixels, is_opaque * np.uint16(65535)])
        return Stored(pixels, has_alpha=has_alpha)

    mode = picture.mode if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data and mode != "LA":
        mode = "RGBA"
    pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
    # Pillow's booleans are bytes of 0 and 255, which NumPy does not expect.
    pixels = pixels.view(np.uint8) != 0 if mode == "1" else pixels
    return Stored(pixels, has_alpha=has_alpha)
