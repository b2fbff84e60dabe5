"""An image as a file or an array holds it, and what the readers of files share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sklilp._core import BoolArray
from sklilp._input._layout import BadImageError


class Stored(NamedTuple):
    pixels: NDArray[Any]  # (h, w) or (h, w, channels)
    missing: BoolArray | None = None  # (h, w)
    has_alpha: bool = False  # whether the last of two or four channels surely is


def upright(pixels: NDArray[Any], orientation: int | None) -> NDArray[Any]:
    """Turn and flip (h, w, ...) as an EXIF or TIFF orientation asks."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels


def refuse_pages(count: int, remedy: str = "") -> None:
    if count > 1:
        raise BadImageError(
            f"has {count} pages or frames. Pass the ones that you mean as images of "
            f"their own, from tifffile.imread or PIL.ImageSequence for example.{remedy}"
        )


@contextmanager
def unreported(library: str, text: str) -> Iterator[None]:
    """Keep a decoder from logging a message that says nothing of the user's file."""

    def is_other(record: logging.LogRecord) -> bool:
        return text not in record.getMessage()

    logger = logging.getLogger(library)
    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)
