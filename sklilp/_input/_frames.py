"""What data frames need: their numbers, and the names of their columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sklilp._core import ImagesLike


def as_array(values: Any) -> NDArray[Any]:
    """Do `np.asarray`, but keep the type, and so the scale, of nullable columns."""
    dtypes = set(values.dtypes) if hasattr(values, "columns") else set()
    if dtypes and all(hasattr(dtype, "numpy_dtype") for dtype in dtypes):
        common = np.result_type(*(dtype.numpy_dtype for dtype in dtypes))
        if common.kind in "biuf" and values.isna().any(axis=None):
            values = values.to_numpy(np.float64, na_value=np.nan)
        elif common.kind in "biuf":
            values = values.to_numpy(common)
    return np.asarray(values)


def remember_columns(estimator: BaseEstimator, X: ImagesLike, from_rows: bool) -> None:
    """Note the number and names of flat columns, or forget those of an earlier fit."""
    if from_rows:
        validate_data(estimator, X, skip_check_array=True)
    elif estimator.image_shape is not None:  # or else a subclass has noted its own
        for name in "n_features_in_", "feature_names_in_":
            vars(estimator).pop(name, None)


def check_columns(estimator: BaseEstimator, X: ImagesLike, from_rows: bool) -> None:
    """Refuse flat columns whose names or order differ from those seen in `fit`."""
    if from_rows and hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, skip_check_array=True, reset=False)
