"""From any supported `X` to a sequence of images that are read when asked for."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import issparse

from sklilp._core import FloatArray, ImagesLike, is_int, is_ordered
from sklilp._input._files import READ_ERRORS, load_picture, read_file, read_picture
from sklilp._input._frames import as_array
from sklilp._input._pixels import (
    MIN_SIDE,
    BadImageError,
    Channels,
    check_layout,
    to_planes,
)

_STACK_PIXELS = 2**18
_FILES_PER_TASK = 16


@dataclass(frozen=True)
class Images:
    """Images that are decoded and converted one stack at a time."""

    samples: NDArray[Any] | list[Any]
    channels: Channels
    from_rows: bool = False
    offset: int = 0  # of the first sample in the user's X, for messages

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[FloatArray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> FloatArray:
        """Return a new (h, w) or (planes, h, w) array of finite floats."""
        sample = self.samples[index]
        try:
            return to_planes(_pixels_of(sample)[None], self.channels)[0]
        except READ_ERRORS as error:
            raise _named(error, self.offset + index, sample) from error

    def part(self, start: int, stop: int) -> Self:
        """Return some of the images, still unread, for a worker."""
        samples = self.samples[start:stop]
        return replace(self, samples=samples, offset=self.offset + start)

    @property
    def task_size(self) -> int:
        """How many images are worth one task."""
        first = self.samples[0]
        if isinstance(first, np.ndarray):
            return stack_size(first.shape[:2])
        return _FILES_PER_TASK

    def stacks(self) -> Iterator[FloatArray]:
        """Yield the images in order, neighbours of one size and dtype together."""
        if isinstance(self.samples, np.ndarray) and len(self) <= self.task_size:
            try:
                stack = to_planes(self.samples, self.channels)
            except BadImageError:
                stack = np.stack(list(self))  # raises again, naming the sample
            yield stack
            return
        for (shape, _), alike in groupby(self, lambda x: (x.shape, x.dtype)):
            while run := list(islice(alike, stack_size(shape[-2:]))):
                yield run[0][None] if len(run) == 1 else np.stack(run)


def stack_size(shape: Sequence[int]) -> int:
    """How many images of this height and width to work on at once."""
    return max(1, _STACK_PIXELS // math.prod(shape))


def check_images(
    X: ImagesLike,
    image_shape: Sequence[int] | None = None,
    channels: Channels = "grey",
) -> Images:
    """Check all that can be known of `X` without reading its pixels.

    Parameters
    ----------
    X : array, list, Series or frame
        A stack of images; a collection of arrays, PIL images or paths; or flat rows.
    image_shape : tuple of int, optional
        The (height, width) or (height, width, channels) of a flat row.
    channels : {"grey", "rgb", "grey+alpha"}
        The planes that each image is given as.
    """
    image_shape = _check_image_shape(image_shape)
    samples = _samples_of(X)
    if len(samples) == 0:
        raise ValueError("X is empty: it has 0 samples. Pass at least one image.")
    from_rows = image_shape is not None and _is_row(samples[0])

    if isinstance(samples, list):
        checked = [_check_sample(x, i, image_shape) for i, x in enumerate(samples)]
        return Images(checked, channels, from_rows)
    if samples.ndim == 3 and samples.shape[2] <= 4 and samples.shape[0] >= MIN_SIDE:
        raise ValueError(
            f"X has shape {samples.shape}, which is a lone colour image and not a "
            "stack of images. Pass it as [image]."
        )
    shape = _check_sample(samples[0], 0, image_shape).shape
    return Images(samples.reshape(-1, *shape), channels, from_rows)


def _check_image_shape(shape: Any) -> tuple[int, ...] | None:
    if shape is None:
        return None
    if not (
        is_ordered(shape)
        and len(shape) in (2, 3)
        and all(is_int(side) and side > 0 for side in shape)
    ):
        raise ValueError(
            "image_shape must be None, (height, width) or (height, width, channels); "
            f"got {shape!r}."
        )
    return tuple(map(int, shape))


def _is_row(sample: Any) -> bool:
    return isinstance(sample, np.ndarray | list | tuple) and np.ndim(sample) == 1


def _samples_of(X: ImagesLike) -> NDArray[Any] | list[Any]:
    """Unwrap the container, leaving an array of numbers whole and uncopied."""
    if isinstance(X, str | bytes | os.PathLike | Image.Image):
        raise ValueError(
            f"X must be a list of images, but is a lone image or path: {X!r:.200}. "
            "Pass [image], or sorted(Path(folder).glob('*.png')) for a folder."
        )
    if issparse(X):
        raise TypeError("X is sparse, and images must be dense. Use X.toarray().")
    if len(getattr(X, "columns", ())) == 1:
        X = X[X.columns[0]]
    if isinstance(X, Sequence) or np.ma.is_masked(X):
        return list(X)
    array = as_array(X)
    if array.ndim == 0:
        remedy = " Make a list of its images." if isinstance(X, Iterable) else ""
        raise TypeError(
            f"X must be an array or a list of images; got {type(X).__name__}.{remedy}"
        )
    if array.dtype.kind in "biufc":
        return array
    return list(array[:, 0] if array.shape[1:] == (1,) else array)


def _check_sample(sample: Any, index: int, image_shape: Sequence[int] | None) -> Any:
    """Return an absolute path, a loaded PIL image, or an array in an image's shape."""
    try:
        if isinstance(sample, bytes) and b"\0" in sample:
            raise BadImageError(
                "is a file's content, not a path. Use PIL.Image.open(io.BytesIO(data))."
            )
        if isinstance(sample, str | bytes | os.PathLike):
            # Workers may have another working directory.
            return Path(os.fsdecode(sample)).absolute()
        if isinstance(sample, Image.Image):
            return load_picture(sample)
        return _check_array(sample, image_shape)
    except READ_ERRORS as error:
        raise _named(error, index, sample) from error


def _check_array(sample: Any, image_shape: Sequence[int] | None) -> NDArray[Any]:
    if np.ma.is_masked(sample):
        raise BadImageError("has masked pixels. Fill them with image.filled(value).")
    array = as_array(sample)
    if array.ndim == 0:
        raise BadImageError(
            f"is {sample!r:.60}, not an array, a PIL image or a path. "
            "X must hold one image for each sample."
        )
    if array.dtype == object:
        array = _as_numbers(array)
    if array.ndim == 1 and image_shape is not None:
        if array.size != math.prod(image_shape):
            raise BadImageError(
                f"has {array.size} values, but image_shape={image_shape} needs "
                f"{math.prod(image_shape)}."
            )
        array = array.reshape(image_shape)
    check_layout(array.shape, array.dtype)
    return array


def _as_numbers(objects: NDArray[Any]) -> FloatArray:
    """Convert nested lists, or a row of a frame whose columns differ in type."""
    try:
        return np.array(objects.tolist(), np.float64)
    except (TypeError, ValueError) as error:
        raise BadImageError(
            f"is not all numbers ({error}). From a table, pass only the column of "
            "paths or images, or only the columns of pixels, with none missing."
        ) from error


def _pixels_of(sample: Any) -> NDArray[Any]:
    if isinstance(sample, Path):
        return read_file(sample)
    return read_picture(sample) if isinstance(sample, Image.Image) else sample


def _named(error: Exception, index: int, sample: Any) -> Exception:
    """Restate an error with the sample that caused it."""
    name = f"Sample {index}" + (f" ({sample})" if isinstance(sample, Path) else "")
    if isinstance(error, BadImageError):
        return ValueError(f"{name} {error}")
    if isinstance(error, OSError) and error.errno:
        return type(error)(f"{name} cannot be opened: {error.strerror}.")
    return ValueError(f"{name} cannot be read as an image: {error}")
