"""A small collection, and crops of it at known poses."""

import numpy as np
import pytest
from scipy import ndimage

from sklilp import ImageIndex


def draw_ground(seed, shape=(240, 280)):
    """Return uint8 noise with detail at all sizes, as natural scenes have."""
    rng = np.random.default_rng(seed)
    field = sum(
        s * ndimage.gaussian_filter(rng.normal(size=shape), s) for s in (1, 3, 9)
    )
    return np.clip(128 + 70 * field, 0, 255).astype(np.uint8)


def cut_crop(image, row, col, angle=0, scale=1, shape=(96, 96)):
    """Return the floats that, turned and enlarged, lie on the image there."""
    rows, cols = (np.arange(side) - (side - 1) / 2 for side in shape)
    points = (cols + 1j * rows[:, None]) * scale * np.exp(-1j * np.radians(angle))
    places = [row + points.imag, col + points.real]
    return ndimage.map_coordinates(image, places, float, order=1, mode="mirror")


@pytest.fixture(scope="session")
def ground():
    return draw_ground


@pytest.fixture(scope="session")
def cut():
    return cut_crop


@pytest.fixture(scope="session")
def images():
    return [draw_ground(seed) for seed in range(12)]


@pytest.fixture(scope="session")
def index(images):
    return ImageIndex().fit(images)


@pytest.fixture(scope="session")
def crops(images):
    """A crop of each of the images 0, 5 and 11."""
    return [cut_crop(images[n], 120, 130, 31 * n, 1.1) for n in (0, 5, 11)]
