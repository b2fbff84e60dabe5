"""An image paired with its mask, neither of which has been read yet."""

from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class MaskedImage:
    """An image and its mask, as one sample. Files are read only when needed.

    It stands wherever an image can, and gives the result of a masked array. Name the
    mask `valid` or `missing`, by what its white pixels mean.

    Parameters
    ----------
    image : path, PIL image or array
    valid : path, PIL image or array of shape (height, width), optional
        White, or true, where the image counts.
    missing : path, PIL image or array of shape (height, width), optional
        White, or true, where it does not.

    Notes
    -----
    In a mask from 0 to 1 or to 255, white is the upper half, so one saved as JPEG
    works. In any other, such as an image of labels, it is every positive value. A mask
    is also black where it is transparent or missing.

    Examples
    --------
    >>> import numpy as np
    >>> from sklilp import ILPTransformer, MaskedImage
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> X = [MaskedImage(image, valid=np.tri(64))]  # or two paths
    >>> ILPTransformer().fit_transform(X).shape
    (1, 144)
    """

    image: Any
    _: KW_ONLY
    valid: Any = None
    missing: Any = None

    def __post_init__(self) -> None:
        if self.valid is None and self.missing is None:
            raise ValueError("A MaskedImage needs a mask, as valid= or as missing=.")
