"""Between RGB and the decorrelated planes whose raw statistics describe it.

The first plane is the luminance. The second is red-green, less the part that the first
predicts, and the third is yellow-blue, less what both predict. Principal components
would decorrelate too, but they swap and change sign from one image to the next, so two
images' rows could be neither compared nor mixed.
"""

import numpy as np

from sklilp._core import ROUNDING, FloatArray, Planes, kernel, moments_of, opponent
from sklilp.steerable._layout import GAMUT_AXES

_EMPTY_PLANE = 1e-6  # of the three planes' variance: under a level of 8 bits


def decorrelate(rgb: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Turn (n, 3, h, w) into planes of that shape, and the covariances taken out.

    Those are (n, pairs), each of a decorrelated plane with a later, opponent one.
    """
    planes = np.ascontiguousarray(Planes("rgb").split(rgb).swapaxes(0, 1))
    pixels = moments_of(planes)
    largest = np.maximum(-pixels.low, pixels.high).max(axis=1)
    floors = _EMPTY_PLANE * pixels.variance.sum(axis=1) + (ROUNDING * largest / 2) ** 2
    covariances = np.zeros((len(rgb), 3, 3))
    _orthogonalize(planes.reshape(len(rgb), 3, -1), pixels.mean, floors, covariances)
    return planes, covariances[:, *np.triu_indices(3, 1)]


def to_rgb(
    means: FloatArray, variances: FloatArray, covariances: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Undo `decorrelate` for one image, from three numbers of each kind.

    Return the mean colour (3,), and a (3, 3) matrix from the planes, less their means,
    to the deviations from it.
    """
    earlier, later = np.triu_indices(3, 1)
    slopes = np.eye(3)
    slopes[later, earlier] = (
        covariances / np.where(variances, variances, np.inf)[earlier]
    )
    from_opponent = np.linalg.inv(opponent(*np.eye(3)))
    from_opponent[:, 0] = 1  # which it is but for rounding, so that grey stays grey
    return from_opponent @ means, from_opponent @ slopes


def gamut_of(rgb: FloatArray) -> FloatArray:
    """Return the minimum and maximum (n, axes, 2) of (n, 3, h, w) on `GAMUT_AXES`."""
    red, green, blue = rgb.reshape(len(rgb), 3, -1).swapaxes(0, 1)
    along = red, green, blue, red - green, green - blue, blue - red
    assert len(along) == len(GAMUT_AXES)
    return np.array([(x.min(axis=1), x.max(axis=1)) for x in along]).transpose(2, 0, 1)


def covariance_of(image: FloatArray) -> FloatArray:
    """Return the covariance (c, c) of the channels of (c, h, w)."""
    deviations = image - image.mean(axis=(1, 2), keepdims=True, dtype=float)
    return np.einsum("ihw,jhw", deviations, deviations) / image[0].size


def recolor(image: FloatArray, covariance: FloatArray) -> FloatArray:
    """Give (c, h, w) mean 0 and a covariance, by the linear map that moves it least."""
    ridge = _EMPTY_PLANE * np.eye(len(image))
    wanted, found = (
        x / covariance.trace() + ridge for x in (covariance, covariance_of(image))
    )
    root = _power(wanted, 0.5)
    matrix = root @ _power(root @ found @ root, -0.5) @ root
    deviations = image - image.mean(axis=(1, 2), keepdims=True)
    return np.einsum("ij,jhw->ihw", matrix.astype(image.dtype), deviations)


def _power(matrix: FloatArray, exponent: float) -> FloatArray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values**exponent @ vectors.T


@kernel
def _orthogonalize(
    planes: FloatArray, means: FloatArray, floors: FloatArray, covariances: FloatArray
) -> None:
    """Do Gram-Schmidt on (n, 3, pixels) in place, keeping the planes' `means`.

    A plane that is left with a variance under its image's floor is made flat.
    """
    n, n_planes, size = planes.shape
    for i in range(n):
        for a in range(n_planes):
            plane, mean = planes[i, a], means[i, a]
            for b in range(a, n_planes):
                other, other_mean, total = planes[i, b], means[i, b], 0.0
                for p in range(size):
                    total += (plane[p] - mean) * (other[p] - other_mean)
                if b == a and total <= floors[i] * size:
                    plane.fill(mean)
                    break
                covariances[i, a, b] = total / (size - 1)
                if b > a:
                    slope = covariances[i, a, b] / covariances[i, a, a]
                    for p in range(size):
                        other[p] -= slope * (plane[p] - mean)
