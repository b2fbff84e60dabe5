"""A detector's pictures as a key to what is derived from them."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sklilp._core import ComplexArray, FloatArray, luminance
from sklilp.detection import pose
from sklilp.detection._table import extreme_points


class Models:
    """Pictures and the user's silhouettes, which hash and compare by their content."""

    def __init__(
        self, pictures: Sequence[FloatArray], given: Sequence[FloatArray | None]
    ) -> None:
        self.pictures, self.given = pictures, given
        self.have_color = any(len(picture) == 4 for picture in pictures)
        self._key = tuple(map(fingerprint, pictures, given))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Models) and self._key == other._key


def fingerprint(pixels: np.ndarray, mask: np.ndarray | None) -> str:
    """Return a name for the content of an image and its mask."""
    digest = hashlib.sha256(np.ascontiguousarray(pixels).view(np.uint8).data)
    if mask is not None:
        digest.update(np.ascontiguousarray(mask).view(np.uint8).data)
    return f"{pixels.shape} {pixels.dtype} {digest.hexdigest()}"


@lru_cache(maxsize=4)
def find_silhouettes(models: Models) -> list[FloatArray]:
    """Return each model's silhouette, as given or as found, refusing a blank model."""
    silhouettes = []
    for index, picture in enumerate(models.pictures):
        given = models.given[index]
        silhouettes.append(pose.find_silhouette(picture) if given is None else given)
        try:
            pose.check_model(picture, silhouettes[-1])
        except ValueError as error:
            raise ValueError(f"Model {index} cannot be used: {error}.") from None
    return silhouettes


@lru_cache(maxsize=4)
def find_hulls(models: Models) -> list[ComplexArray]:
    """Return for each model the points that bound its object."""
    return [extreme_points(shares > 0.5) for shares in find_silhouettes(models)]


def in_grey(models: Models) -> list[FloatArray]:
    """Return the pictures as (2, h, w) luminance and alpha."""
    return [
        picture
        if len(picture) == 2
        else np.stack([luminance(*picture[:3]), picture[3]])
        for picture in models.pictures
    ]
