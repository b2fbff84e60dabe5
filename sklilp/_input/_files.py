"""From files and PIL images to arrays. Pillow does all the decoding."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from sklilp._input._pixels import BadImageError, check_size

# What Pillow and NumPy raise for data that is no image.
READ_ERRORS = (
    OSError,
    ValueError,
    TypeError,
    SyntaxError,
    EOFError,
    Image.DecompressionBombError,
)
# Extra frames here are a camera's previews or a document's layers, not pages.
_ONE_PICTURE_FORMATS = {"MPO", "PSD"}


def read_file(path: Path) -> NDArray[Any]:
    # Given a name, Pillow maps an uncompressed TIFF and scrambles it if it is turned.
    with path.open("rb") as file, Image.open(file) as picture:
        n_frames = getattr(picture, "n_frames", 1)
        if n_frames > 1 and picture.format not in _ONE_PICTURE_FORMATS:
            raise BadImageError(
                f"has {n_frames} pages or frames. Pass the ones that you mean as "
                "images of their own, with PIL.ImageSequence.all_frames for example."
            )
        ImageOps.exif_transpose(load_picture(picture), in_place=True)
        return _pixels(picture)


def load_picture(picture: Image.Image) -> Image.Image:
    """Decode now: a lazily opened picture has one file position, for one thread."""
    check_size(picture.height, picture.width)
    picture.load()
    return picture


def read_picture(picture: Image.Image) -> NDArray[Any]:
    upright = ImageOps.exif_transpose(picture)
    assert upright is not None
    return _pixels(upright)


def _pixels(upright: Image.Image) -> NDArray[Any]:
    """Return the pixels at their full depth, channels last."""
    if upright.mode.startswith(("I", "F")):  # `convert` would clip these to 8 bits
        stored = np.asarray(upright)
        pixels = stored if upright.mode == "F" else stored / np.float32(65535)
        if "transparency" in upright.info:
            pixels = np.dstack([pixels, stored != upright.info["transparency"]])
        return pixels.astype(np.float32, copy=False)

    mode = "L" if upright.mode in ("1", "L") else "RGB"
    if upright.has_transparency_data:
        mode = "RGBA"
    return np.asarray(upright if upright.mode == mode else upright.convert(mode))
