"""The arrays and data frames in which a transformer returns its results."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sklilp._core import FloatArray, ImagesLike

CONTAINERS = ("default", "pandas", "polars")
PYRAMID_COLUMN = "pyramid"


def stack_rows(results: Iterator[FloatArray], n_rows: int) -> FloatArray:
    """Fill one array as the rows arrive, in the highest precision among them."""
    first = next(results)
    rows = np.zeros((n_rows, first.size), first.dtype)
    rows[0] = first
    for index, row in enumerate(results, start=1):
        if row.itemsize > rows.itemsize:
            rows = rows.astype(row.dtype)
        rows[index] = row
    return rows


def frame_of_rows(
    rows: FloatArray, names: list[str], X: ImagesLike, library: str
) -> Any:
    if library == "polars":
        import polars as pl

        return pl.DataFrame(rows, schema=names, orient="row")
    import pandas as pd

    # Unions and column transformers join their parts by index.
    return pd.DataFrame(rows, X.index if hasattr(X, "iloc") else None, names)


def column_of_pyramids(pyramids: list[Any], X: ImagesLike, library: str) -> Any:
    """Keep pyramids a list, unless there is a pandas index to hand on."""
    if library != "pandas" or not hasattr(X, "iloc"):
        return pyramids
    import pandas as pd

    column = pd.Series(pyramids, X.index, dtype=object, name=PYRAMID_COLUMN)
    return column if X.ndim == 1 else column.to_frame()
