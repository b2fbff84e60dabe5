import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklilp import ILPTransformer
from sklilp.ilp import interlevel_product

SHAPES = [(40, 50), (40, 50), (8, 8), (16, 900), (65, 63, 3)]
IMAGES = [np.random.default_rng(k).random(shape) for k, shape in enumerate(SHAPES)]


@pytest.mark.parametrize("levels", [None, (2,), [3, 1]])
def test_coefficients_are_each_images_own(levels):
    transformer = ILPTransformer(3, output="coefficients", levels=levels)
    for image, pyramid in zip(IMAGES, transformer.fit_transform(IMAGES), strict=True):
        expected = interlevel_product(image, 3)
        assert pyramid.levels == tuple(sorted(levels or expected.levels))
        for level in pyramid.levels:
            assert_array_equal(pyramid[level], expected[level])


@pytest.mark.parametrize(
    ("params", "width"),
    [
        ({}, 144),
        ({"n_levels": 1}, 25),
        ({"n_levels": 8, "levels": [2, 8]}, 94),
        ({"rotation_invariant": True}, 114),
        ({"color": True}, 198),
    ],
)
def test_parameters_alone_set_the_named_columns(params, width):
    transformer = ILPTransformer(**params)
    rows = transformer.fit_transform(IMAGES)
    assert rows.shape == (len(IMAGES), width)
    assert np.isfinite(rows).all()
    assert len(set(transformer.get_feature_names_out())) == width


def test_a_windows_row_is_the_row_of_that_crop():
    transformer = ILPTransformer().fit(IMAGES)
    (grid,) = transformer.transform_windows(IMAGES[:1], window_size=24, step=8)
    assert_array_equal(grid[1, 3], transformer.transform([IMAGES[0][8:32, 24:48]])[0])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_levels": 0}, "n_levels must be an integer from 1 to 8"),
        ({"output": "raw"}, "output must be one of"),
        ({"levels": [5]}, r"levels must be a list of .* \[1, 2, 3, 4\]"),
        ({"levels": 2}, "levels must be a list"),
        ({"levels": []}, "levels must be a list"),
        ({"rotation_invariant": "yes"}, "rotation_invariant must be True or False"),
        ({"color": True, "output": "coefficients"}, "color=True needs output"),
        ({"rotation_invariant": True, "output": "coefficients"}, "needs output"),
    ],
)
def test_bad_parameter_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        ILPTransformer(**params).fit(IMAGES)


def test_a_small_numpy_integer_counts_levels():
    pyramid = interlevel_product(IMAGES[0], np.uint8(8))
    assert_array_equal(pyramid[8], interlevel_product(IMAGES[0], 8)[8])
