"""Features for each window of a grid."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

rng = np.random.default_rng(0)


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_window_equals_its_crop(transformer, color, n_jobs):
    image = rng.integers(0, 256, (50, 70, 3), dtype=np.uint8)
    transformer.set_params(color=color, n_jobs=n_jobs).fit([image])
    (grid,) = transformer.transform_windows([image], (24, 32), step=13)
    assert grid.shape[:2] == (3, 3)
    crops = [image[r : r + 24, c : c + 32] for r in (0, 13, 26) for c in (0, 13, 26)]
    assert_array_equal(grid.reshape(9, -1), transformer.transform(crops))


def test_a_window_with_missing_pixels_equals_its_crop(transformer):
    image = np.ma.masked_array(
        rng.random((32, 96)), np.arange(96) + np.zeros((32, 1)) > 50
    )
    (grid,) = transformer.fit([image]).transform_windows([image], 32, step=32)
    assert_array_equal(
        grid[0, :2], transformer.transform([image[:, :32], image[:, 32:64]])
    )
    assert grid.mask.all(axis=2).tolist() == [[False, False, True]]


def test_windows_overlap_by_half_by_default(transformer):
    images = [rng.random((64, 96)), rng.random((32, 47))]
    grids = transformer.fit(images).transform_windows(images)
    assert [grid.shape[:2] for grid in grids] == [(3, 5), (1, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window_size": 4}, "window_size"),
        ({"window_size": (16, 16, 16)}, "window_size"),
        ({"step": 0}, "step"),
        ({"window_size": 48}, "Sample 0 is 40x60 pixels, smaller than the 48x48"),
    ],
)
def test_bad_windows(transformer, options, message):
    images = [rng.random((40, 60))]
    with pytest.raises(ValueError, match=message):
        transformer.fit(images).transform_windows(images, **options)
