"""The one gate for images. Nothing else in the package knows about files or dtypes."""

from sklilp._input._collection import Images, check_images, stack_size
from sklilp._input._frames import check_columns, remember_columns
from sklilp._input._pixels import MAX_PIXELS, MIN_SIDE

__all__ = [
    "MAX_PIXELS",
    "MIN_SIDE",
    "Images",
    "check_columns",
    "check_images",
    "remember_columns",
    "stack_size",
]
