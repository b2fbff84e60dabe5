"""Notices images whose pixels are on another scale than those seen in `fit`.

Features tell brightness and contrast, so to a classifier that learnt from uint8,
floats from 0 to 255 are 255 times too bright. A dark or a bright image must pass, so
only a gap that a change of type or units explains is refused.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from sklilp._input._layout import BadImageError
from sklilp._input._raster import Raster

_SAMPLES, _MOST_SAMPLES = 24, 1024  # a side, of the grid of pixels that is looked at
_OVERSHOOT = 2  # Sharpened or noisy floats pass white, but not by this much.
_BRIGHTER = 4  # than any image in `fit`, if those kept within white
_FAR = 32  # A change of scale is a factor of 255, of which exposure may hide 8.
_DIMMEST_FRACTIONS = 0.1  # Floats that stay under this may as well be a dark frame.


class Brightness(NamedTuple):
    """How large one image's values are."""

    dtype: str
    white: float
    peak: float  # as stored

    @property
    def level(self) -> float:
        return self.peak / self.white


class PixelScale(NamedTuple):
    """How large the values of the images in `fit` were."""

    dtypes: tuple[str, ...]
    typical: float  # these two as a `Brightness.level`
    brightest: float
    largest: float  # as stored

    def is_sure_of(self, dtype: str) -> bool:
        """Tell whether any image of a type passes: integers like those in `fit` do."""
        return dtype in self.dtypes and not dtype.startswith("float")

    def fits(self, image: Brightness) -> bool:
        if self.typical == 0 or image.peak == 0 or self.is_sure_of(image.dtype):
            return True
        return not (self._is_too_bright(image) or self._is_too_dark(image))

    def _is_too_bright(self, image: Brightness) -> bool:
        is_beyond_white = image.level > _OVERSHOOT
        if is_beyond_white and self.brightest <= _OVERSHOOT:
            return image.level > _BRIGHTER * self.brightest
        is_explained = is_beyond_white or image.dtype not in self.dtypes
        return is_explained and image.level > _FAR * self.brightest

    def _is_too_dark(self, image: Brightness) -> bool:
        if image.level * _FAR > self.typical:
            return False
        if image.dtype.startswith("float"):  # fractions, after counts
            return _DIMMEST_FRACTIONS < image.peak <= 1
        has_same_numbers = self.largest / _FAR < image.peak <= _OVERSHOOT * self.largest
        return image.white > 1 and has_same_numbers  # in a type that scales them


def brightness_of(raster: Raster, samples: int = _SAMPLES) -> list[Brightness]:
    """Look at a grid of `samples` pixels a side, or finer where that finds nothing."""
    grid = tuple(slice(None, None, -(-side // samples)) for side in raster.shape)
    color = slice(None if raster.opaque is None else -1)
    pixels = raster.pixels[:, *grid, color]
    if raster.missing is not None:
        pixels = pixels[:, ~raster.missing[grid]]
    sizes = np.abs(pixels.astype(float)).reshape(len(raster), -1)
    peaks, white = sizes.max(axis=1, initial=0), raster.white
    if peaks.max() > _OVERSHOOT * white:  # A few hot pixels make no other scale.
        n_beyond, n_lit = (np.sum(sizes > floor, axis=1) for floor in (white, 0))
        peaks = np.where(2 * n_beyond > n_lit, peaks, np.minimum(peaks, white))
    dtype = _name_of(raster.pixels.dtype)
    found = [Brightness(dtype, white, peak) for peak in peaks.tolist()]
    for index, image in enumerate(found):
        if image.peak == 0 and samples == _SAMPLES < max(raster.shape):
            alone = raster.part(slice(index, index + 1))
            (found[index],) = brightness_of(alone, _MOST_SAMPLES)
    return found


def note_scale(
    images: Sequence[Brightness], name: Callable[[int], str] | None = None
) -> PixelScale:
    """Sum up the images of `fit`.

    Given a way to `name` them, refuse one that those of the commonest type would.
    """
    ((commonest, count),) = Counter(x.dtype for x in images).most_common(1)
    if name is not None and count < len(images):
        usual = _summarize([image for image in images if image.dtype == commonest])
        for index, image in enumerate(images):
            if not usual.fits(image):
                raise BadImageError(f"{name(index)} {_mismatch(usual, image)}")
    return _summarize(images)


def check_scale(scale: PixelScale, raster: Raster) -> None:
    if scale.is_sure_of(_name_of(raster.pixels.dtype)):
        return
    for image in brightness_of(raster):
        if not scale.fits(image):
            raise BadImageError(_mismatch(scale, image))


def _mismatch(scale: PixelScale, image: Brightness) -> str:
    return (
        f"is on another scale than the images in fit: it is {image.dtype} up to "
        f"{image.peak:.4g}, with {image.white:g} taken as white, and they are "
        f"{' or '.join(scale.dtypes)} up to {scale.largest:.4g}. Set data_range to the "
        "value that means white in all your images, such as 255, or convert them to "
        "one type and range."
    )


def _summarize(images: Sequence[Brightness]) -> PixelScale:
    levels = [image.level for image in images if image.peak > 0] or [0.0]
    return PixelScale(
        dtypes=tuple(sorted({image.dtype for image in images})),
        typical=median(levels),
        brightest=max(levels),
        largest=max(image.peak for image in images),
    )


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name  # which takes as long as reading a small image
