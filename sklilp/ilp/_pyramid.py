"""The container for one image's interlevel product."""

from collections.abc import Mapping

import numpy as np

from sklilp._core import ComplexArray

SUBBAND_ANGLES = (15, 45, 75, 105, 135, 165)


class ILPPyramid:
    """The interlevel product of one image, at one or more levels.

    ``pyramid[level]`` is a complex array of shape ``(h, w, 6)``, where ``h`` and
    ``w`` are the image's sides over ``2**level``, rounded up. Subband ``b`` answers
    to features at ``15 + 30 * b`` degrees, and index ``i`` lies at pixel
    ``(i + 0.5) * 2**level - 0.5``.

    A pyramid has no length and cannot be iterated, so NumPy and scikit-learn treat
    it as one sample. Loop over ``levels`` instead.

    Parameters
    ----------
    coefficients : mapping of int to complex array of shape (h, w, 6)
        The coefficients of each level. Levels count from 1, and any may be absent.
    image_shape : tuple of (int, int)
        Height and width of the image, in pixels.
    image_peak : float, default=0.0
        The image's largest absolute value, by which rounding noise can be told from
        faint features. 0 means that it is not known.

    Attributes
    ----------
    levels : tuple of int
        The levels that it holds, finest first.

    Examples
    --------
    >>> import numpy as np
    >>> from sklilp.ilp import ILPPyramid
    >>> pyramid = ILPPyramid({2: np.zeros((8, 13, 6), complex)}, (32, 50))
    >>> pyramid
    ILPPyramid(levels=(2,), image_shape=(32, 50))
    >>> pyramid[2].shape
    (8, 13, 6)
    """

    # Without this, Python would iterate through __getitem__, from level 0.
    __iter__ = None

    def __init__(
        self,
        coefficients: Mapping[int, ComplexArray],
        image_shape: tuple[int, int],
        image_peak: float = 0.0,
    ) -> None:
        self.image_shape = int(image_shape[0]), int(image_shape[1])
        self.image_peak = float(image_peak)
        self.coefficients = {}
        for level in sorted(coefficients):
            values = self.coefficients[int(level)] = np.asarray(coefficients[level])
            if level < 1:
                raise ValueError(f"Levels count from 1, got level {level}.")
            h, w = level_shape(image_shape, level)
            if values.shape != (h, w, 6):
                raise ValueError(
                    f"Level {level} of an image of shape {self.image_shape} must have "
                    f"shape {h, w, 6}, got {values.shape}."
                )

    @property
    def levels(self) -> tuple[int, ...]:
        """The levels that the pyramid holds, finest first."""
        return tuple(self.coefficients)

    def __getitem__(self, level: int) -> ComplexArray:
        """Return one level's coefficients, of shape ``(h, w, 6)``."""
        if level not in self.coefficients:
            raise KeyError(f"The pyramid has levels {self.levels}, not {level!r}.")
        return self.coefficients[level]

    def __repr__(self) -> str:
        """Show the levels and the image's shape, without the coefficients."""
        return f"ILPPyramid(levels={self.levels}, image_shape={self.image_shape})"


def level_shape(image_shape: tuple[int, ...], level: int) -> tuple[int, int]:
    """Return the rows and columns of coefficients that cover an image at a level."""
    height, width = image_shape
    return -(-height >> level), -(-width >> level)
