"""The numbers in data frames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_array(values: Any) -> NDArray[Any]:
    """Do `np.asarray`, but keep a mask, and the type of nullable columns.

    The type sets the pixels' scale, so missing values are masked and not made NaN.
    """
    if np.ma.is_masked(values):
        return values
    dtypes = set(values.dtypes) if hasattr(values, "columns") else set()
    if dtypes and all(hasattr(dtype, "numpy_dtype") for dtype in dtypes):
        common = np.result_type(*(dtype.numpy_dtype for dtype in dtypes))
        if common.kind in "biuf":
            numbers, missing = values.to_numpy(common, na_value=0), values.isna()
            if missing.any(axis=None):
                return np.ma.masked_array(numbers, missing.to_numpy())
            return numbers
    return np.asarray(values)
