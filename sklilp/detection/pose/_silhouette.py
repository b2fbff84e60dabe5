"""Which pixels of a model's picture are the object."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sklilp._core import FloatArray, is_flat

_SMALLEST_AREA = 16


def check_model(model: FloatArray) -> None:
    """Raise a ValueError if a (2, h, w) grey and alpha picture is blank."""
    grey, alpha = model
    if not (alpha > 0.5).any():
        raise ValueError("it is blank: all of it is transparent")
    if alpha.min() > 0.5 and is_flat(grey.min(), grey.max()):
        raise ValueError("it is blank: all its pixels are equal")
    if silhouette(model).sum() < _SMALLEST_AREA:
        raise ValueError(
            f"it is almost blank: its object covers under {_SMALLEST_AREA} pixels"
        )


def silhouette(model: FloatArray) -> FloatArray:
    """Return the (h, w) share of each pixel of a (2, h, w) picture that is object.

    That is the alpha of a cut-out, what differs from a plain ground, or all of a
    crop that has no ground.
    """
    return separate(model)[1]


def separate(model: FloatArray) -> tuple[FloatArray, FloatArray, float | None]:
    """Return a model's grey levels, scaled to about [0, 1], silhouette and ground.

    The ground is a grey level, or None for a crop. A cut-out is laid on the
    ground, dark or light, against which its outline shows best.
    """
    grey, alpha = model.astype(np.float64)
    solid = alpha > 0.5
    grey = (grey - grey[solid].min()) / (np.ptp(grey[solid]) or 1.0)
    if solid.all():
        return grey, *_split_ground(grey)
    rim = solid & ~ndimage.binary_erosion(solid, iterations=2)
    ground = -0.25 if np.median(grey[rim]) > 0.4 else 1.25
    return ground + alpha * (grey - ground), alpha, ground


def _split_ground(grey: FloatArray) -> tuple[FloatArray, float | None]:
    border = np.concatenate([grey[0], grey[-1], grey[1:-1, 0], grey[1:-1, -1]])
    corners = grey[[0, 0, -1, -1], [0, -1, 0, -1]]
    guess = np.median(corners)
    near = border[np.abs(border - guess) < 0.1]
    if len(near) < len(border) / 4:
        return np.ones_like(grey), None
    ground = float(np.median(near))
    tolerance = np.clip(6 * np.median(np.abs(near - ground)), 0.03, 0.12)
    plain = np.mean(np.abs(border - ground) < tolerance)
    # A tightly framed object hides much of the border. Its ground is then believed
    # only if it is very even, the darkest or lightest level, and in the corners.
    framed = (
        tolerance < 0.04
        and min(ground, 1 - ground) < 0.06
        and np.sum(np.abs(corners - ground) < tolerance) >= 3
    )
    if plain < (0.25 if framed else 0.9):
        return np.ones_like(grey), None
    contrast = np.abs(grey - ground)
    mask = _tidy(contrast > tolerance)
    # A rim pixel that is much fainter than its neighbours is only partly covered.
    cover = np.minimum(1, 2 * contrast / (ndimage.maximum_filter(contrast, 3) + 1e-9))
    return np.where(
        ndimage.binary_erosion(mask, border_value=1), 1, cover * mask
    ), ground


def _tidy(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Drop specks beside the object and fill pinholes in it."""
    parts = ndimage.label(mask, np.ones((3, 3)))[0]
    areas = np.bincount(parts[mask], minlength=1)
    mask = mask & (areas[parts] >= 0.02 * areas.max())
    holes = ndimage.label(ndimage.binary_fill_holes(mask) & ~mask)[0]
    small = np.bincount(holes.ravel()) < 0.03 * mask.sum()
    return np.asarray(mask | (small[holes] & (holes > 0)))
