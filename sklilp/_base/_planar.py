"""What estimators share that learn from the planes of their images."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklilp._base._estimator import ImageEstimator
from sklilp._base._expected import Expected, Seen, count_bands
from sklilp._core import ImagesLike, Planes, check_flag
from sklilp._input import (
    Images,
    PixelScale,
    Raster,
    map_images,
    map_stacks,
    note_scale,
)

Result = TypeVar("Result")


class Survey(NamedTuple):
    """The images of `fit`, and what they are like."""

    images: Images  # to be read as the planes need
    planes: Planes
    scale: PixelScale
    has_grey: bool  # whether any image has no colour


class PlanesEstimator(ImageEstimator):
    """An estimator that takes grey, colours or bands, whichever it is fitted on."""

    color: bool
    color_: bool
    n_bands_: int | None

    def _survey(self, X: ImagesLike) -> Survey:
        """Check the images of `fit`. Colour is used only if some of them have any."""
        check_flag("color", self.color)
        has_bands = isinstance(self.channels, str) and self.channels == "bands"
        images = self._open(X, "bands" if has_bands else "grey")
        n_bands = count_bands(images.raster(0)) if has_bands else None
        look = partial(_look, Expected(n_bands, None, allows_missing=True))
        seen, colored = zip(*map_stacks(look, images, n_jobs=self.n_jobs), strict=True)
        names = images.name if self._minds_brightness() else None
        scale = note_scale([image.brightness for image in seen], names)
        planes = Planes.of_bands(n_bands or 1)
        if self.color and any(colored) and not has_bands:
            images, planes = self._open(X, "rgb"), Planes("rgb")
        return Survey(images, planes, scale, has_grey=not all(colored))

    def _remember_survey(self, X: ImagesLike, survey: Survey) -> None:
        self._remember_input(X, survey.images, survey.scale)
        self.color_ = survey.planes.kind == "rgb"
        self._needs_color = self.color_ and not survey.has_grey
        has_bands = survey.images.reading.form == "bands"
        self.n_bands_ = max(survey.planes.n_bands, 1) if has_bands else None

    def _planes(self) -> Planes:
        """Check that it is fitted, and return the planes that it was fitted on."""
        check_is_fitted(self)
        if self.n_bands_ is not None:
            return Planes.of_bands(self.n_bands_)
        return Planes("rgb" if self.color_ else "grey")

    def _open_as_fitted(self, X: ImagesLike) -> Images:
        kind = self._planes().kind
        return self._open_new(X, kind if self.n_bands_ is None else "bands")

    def _map_images(
        self, func: Callable[..., Result], images: Images, *more: Sequence[Any]
    ) -> list[Result]:
        """Do as `map_images`, and refuse images that are unlike those in `fit`."""
        expected = Expected(
            self.n_bands_,
            self._expected_scale(),
            allows_missing=True,
            needs_color=self._needs_color,
        )
        work = partial(expected.call, func)
        return map_images(work, images, *more, n_jobs=self.n_jobs, verbose=self.verbose)


def _look(expected: Expected, raster: Raster) -> Iterable[tuple[Seen, Any]]:
    """Return what is seen of each image, and whether it has any colour."""
    pixels = raster.pixels
    colored = np.zeros(pixels.shape[:3], bool)
    for channel in (1, 2) if pixels.shape[3] >= 3 else ():
        colored |= pixels[..., channel] != pixels[..., 0]
    if raster.missing is not None:
        colored &= ~raster.missing
    return zip(expected.see(raster), map(np.any, colored), strict=True)
