"""What the two image transformers share: everything but their features."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklilp._core import (
    FloatArray,
    ImagesLike,
    check_flag,
    check_int,
    check_jobs,
    is_ordered,
    map_images,
    map_stacks,
    split_jobs,
)
from sklilp._input import (
    MIN_SIDE,
    Images,
    check_columns,
    check_images,
    remember_columns,
)
from sklilp._windows import map_windows

Extractor = Callable[[FloatArray], Any]


def _has_columns(transformer: "ImageTransformer") -> bool:
    return transformer._gives_rows()


class ImageTransformer(TransformerMixin, BaseEstimator, ABC):
    """A transformer that describes each image by itself, and so learns nothing."""

    color: bool
    image_shape: Sequence[int] | None
    n_jobs: int | None
    verbose: int
    _container: str | None = None  # as chosen with `set_output`

    @abstractmethod
    def _check_params(self) -> None:
        """Refuse bad values of the subclass's own parameters."""

    @abstractmethod
    def _feature_names(self) -> list[str]:
        """Name the columns."""

    @abstractmethod
    def _extractor(self) -> Extractor:
        """Return a picklable function from a stack of images to a result for each."""

    def _gives_rows(self) -> bool:
        return True

    def fit(self, X: ImagesLike, y: Any = None) -> Self:
        """Check the parameters and the images, and note the images' size.

        Parameters
        ----------
        X : images
            An array, or a list of arrays, PIL images or paths. See :doc:`/guide/input`.
        y : ignored

        Returns
        -------
        self
        """
        images = self._check_images(X)
        self._remember(X, images, self._map(_shapes, images))
        return self

    def transform(self, X: ImagesLike) -> Any:
        """Describe each image.

        Parameters
        ----------
        X : images
            Of any sizes, whatever those in `fit` were.

        Returns
        -------
        ndarray of shape (n_images, n_features), or list of ILPPyramid
            Single precision, unless an image has double.
        """
        images = self._check_new_images(X)
        return self._collect(self._map(self._extractor(), images), X, len(images))

    def fit_transform(self, X: ImagesLike, y: Any = None) -> Any:
        """Do `fit` and `transform`, reading each image once.

        Parameters
        ----------
        X : images
            An array, or a list of arrays, PIL images or paths. See :doc:`/guide/input`.
        y : ignored

        Returns
        -------
        ndarray of shape (n_images, n_features), or list of ILPPyramid
            As from `transform`.
        """
        images = self._check_images(X)
        shapes = set()

        def results() -> Iterator[Any]:
            work = partial(_with_shapes, self._extractor())
            for shape, result in self._map(work, images):
                shapes.add(shape)
                yield result

        output = self._collect(results(), X, len(images))
        self._remember(X, images, shapes)
        return output

    @available_if(_has_columns)
    def transform_windows(
        self,
        X: ImagesLike,
        window_size: int | tuple[int, int] = 32,
        step: int | None = None,
    ) -> list[FloatArray]:
        """Describe each window of a grid, for segmentation and defect maps.

        Parameters
        ----------
        X : images
            None of them smaller than the window.
        window_size : int or (height, width), default=32
            In pixels, at least 8.
        step : int, optional
            Pixels from one window to the next; half its shorter side by default.

        Returns
        -------
        list of ndarray of shape (n_rows, n_cols, n_features)
            One for each image. Entry ``[i, j]`` is the row that `transform` gives
            for the crop with its top left corner at ``(i * step, j * step)``.
        """
        images = self._check_new_images(X)
        shape = _window_shape(window_size)
        step = min(shape) // 2 if step is None else step
        check_int("step", step, 1)

        outer, inner = split_jobs(self.n_jobs, len(images))
        alone = len(images) == 1
        work = partial(
            map_windows,
            self._extractor(),
            shape=shape,
            step=step,
            n_jobs=inner,
            verbose=alone and self.verbose,
        )
        verbose = not alone and self.verbose
        return list(map_images(work, images, n_jobs=outer, verbose=verbose))

    @available_if(_has_columns)
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the columns of flat rows seen in `fit`.

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self)
        self._check_params()
        check_input_features(self, input_features)
        return np.asarray(self._feature_names(), dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of feature rows.

        Pyramids stay a list, but under "pandas" those of a Series or a frame come as
        one too, which hands the index on to the next step.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            None changes nothing.

        Returns
        -------
        self
        """
        if transform is not None:
            self._container = transform
        # The mixin hides this method where there are no columns to name, and
        # `Pipeline.set_output` refuses a step without it.
        return inspect.unwrap(TransformerMixin.set_output)(self, transform=transform)

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return twin.set_output(transform=self._container)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_images(self, X: ImagesLike) -> Images:
        check_flag("color", self.color)
        check_jobs(self.n_jobs, self.verbose)
        self._check_params()
        return check_images(X, self.image_shape, "rgb" if self.color else "grey")

    def _check_new_images(self, X: ImagesLike) -> Images:
        check_is_fitted(self)
        images = self._check_images(X)
        check_columns(self, X, images.from_rows)
        return images

    def _map(self, func: Extractor, images: Images) -> Iterator[Any]:
        return map_stacks(func, images, n_jobs=self.n_jobs, verbose=self.verbose)

    def _collect(self, results: Iterator[Any], X: ImagesLike, n_images: int) -> Any:
        if self._gives_rows():
            return _stack_rows(results, n_images)
        container = self._container or get_config()["transform_output"]
        if container != "pandas" or not hasattr(X, "iloc"):
            return list(results)
        import pandas as pd

        # Unions and column transformers join their parts by index.
        pyramids = pd.Series(list(results), X.index, dtype=object, name="pyramid")
        return pyramids if X.ndim == 1 else pyramids.to_frame()

    def _remember(
        self, X: ImagesLike, images: Images, shapes: Iterable[tuple[int, ...]]
    ) -> None:
        shape, *others = set(shapes)
        remember_columns(self, X, images.from_rows)
        self.image_shape_ = None if others else shape


def check_input_features(estimator: BaseEstimator, names: Any) -> None:
    """Hold the names given to `get_feature_names_out` against those seen in `fit`."""
    if names is None:
        return
    if not np.array_equal(getattr(estimator, "feature_names_in_", names), names):
        raise ValueError("input_features is not equal to feature_names_in_.")
    if len(names) != getattr(estimator, "n_features_in_", len(names)):
        raise ValueError(
            "input_features should have length equal to the number of columns, "
            f"{estimator.n_features_in_}; got {len(names)}."
        )


def _stack_rows(results: Iterator[FloatArray], n_rows: int) -> FloatArray:
    """Fill one array as the rows arrive, in the highest precision among them."""
    first = next(results)
    rows = np.zeros((n_rows, first.size), first.dtype)
    rows[0] = first
    for index, row in enumerate(results, start=1):
        if row.itemsize > rows.itemsize:
            rows = rows.astype(row.dtype)
        rows[index] = row
    return rows


def _window_shape(size: Any) -> tuple[int, int]:
    is_pair = is_ordered(size) and len(size) == 2
    height, width = size if is_pair else (size, size)
    for side in height, width:
        check_int("window_size", side, MIN_SIDE)
    return int(height), int(width)


def _shapes(stack: FloatArray) -> list[tuple[int, ...]]:
    return [stack.shape[-2:]] * len(stack)


def _with_shapes(extract: Extractor, stack: FloatArray) -> Iterator[tuple[Any, Any]]:
    return zip(_shapes(stack), extract(stack), strict=True)
