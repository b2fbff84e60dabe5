"""Synthesis in colour, of mixtures, and without a seam."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, uniform_filter1d
from scipy.spatial import KDTree
from skimage import data

from sklilp import JointStatsTransformer
from sklilp.metrics import constraint_similarity
from sklilp.steerable import CONSTRAINTS, joint_statistics, synthesize

SMALL = {"n_scales": 2, "n_orientations": 3, "neighborhood": 5}
TISSUE = data.immunohistochemistry()[:128, 160:288] / np.float32(255)
GRAVEL = data.gravel()[:64, :64] / np.float32(255)
GRASS = data.grass()[:64, :64] / np.float32(255)
RED, YELLOW = np.float32([[0.6, 0, 0.1], [1, 0.9, 0.2]])


def raw(**params):
    defaults = {"output": "raw", "color": True, "random_state": 0}
    return JointStatsTransformer(**SMALL | defaults | params)


def imitate(source, color=True, seamless=False):
    options = SMALL | {"color": color, "seamless": seamless}
    rows = joint_statistics([source], **options)
    return synthesize(rows, source.shape[:2], **options, max_iter=100, random_state=0)[
        0
    ]


def lowest_similarity(transformer, images, rows):
    sizes = {name: getattr(transformer, name) for name in SMALL}
    found = transformer.transform(images)
    scores = constraint_similarity(found, rows, per_scale=True, **sizes)
    return min(values.min() for values in scores.values())


def assert_same_covariance(image, source):
    found, wanted = (np.cov(x.reshape(-1, 3).T) for x in (image, source))
    np.testing.assert_allclose(found, wanted, atol=0.05 * wanted.max())


def distances_to_colors(image, source):
    return KDTree(np.unique(source.reshape(-1, 3), axis=0)).query(image)[0]


def patches(n_colors):
    noise = np.random.default_rng(0).normal(size=(n_colors, 64, 64))
    return gaussian_filter(noise, (0, 3, 3), mode="wrap").argmax(axis=0)


@pytest.mark.parametrize("seamless", [False, True])
def test_a_photograph_comes_back_in_its_own_colors(seamless):
    transformer = JointStatsTransformer(
        output="raw", color=True, seamless=seamless, random_state=0
    )
    rows = transformer.fit_transform([TISSUE])
    images = transformer.inverse_transform(rows)

    assert (images.shape, images.dtype) == ((1, 128, 128, 3), np.float32)
    assert lowest_similarity(transformer, images, rows) >= 0.95
    assert_same_covariance(images, TISSUE)
    assert np.percentile(distances_to_colors(images, TISSUE), 99) < 6 / 255
    assert (images.min(axis=(0, 1, 2)) >= TISSUE.min(axis=(0, 1))).all()
    assert (images.max(axis=(0, 1, 2)) <= TISSUE.max(axis=(0, 1))).all()


def test_grey_stored_as_rgb_gives_the_grey_result():
    expected = imitate(GRAVEL, color=False)
    np.testing.assert_array_equal(imitate(GRAVEL), np.dstack([expected] * 3))


@pytest.mark.parametrize("other", [YELLOW, RED + np.float32([-0.587, 0.299, 0])])
def test_shades_between_two_colors_gain_no_third(other):
    source = RED + GRAVEL[..., None] * (other - RED)
    image = imitate(source)
    assert abs(np.cross(image - RED, other - RED)).max() < 1e-5
    assert_same_covariance(image, source)


@pytest.mark.parametrize("n_colors", [2, 3, 4])
def test_patches_of_pure_colors_stay_pure(n_colors):
    source = np.eye(4, 3, dtype=np.float32)[patches(n_colors)]
    image = imitate(source)
    assert (distances_to_colors(image, source) < 0.1).mean() > 0.9
    assert_same_covariance(image, source)


def test_a_channel_that_is_constant_stays_so():
    source = np.dstack([GRAVEL, np.ones_like(GRAVEL), GRASS])
    image = imitate(source)
    assert (image[..., 1] == 1).all()
    assert_same_covariance(image, source)


@pytest.mark.parametrize("seamless", [False, True])
def test_a_flat_color_comes_back(seamless):
    flat = np.tile(RED, (9, 13, 1))
    np.testing.assert_allclose(imitate(flat, seamless=seamless), flat, atol=1e-7)


@pytest.mark.parametrize("only", CONSTRAINTS)
def test_one_constraint_alone_from_wide_or_narrow_rows(only):
    source = TISSUE[:33, :40]
    options = SMALL | {"color": True, "constraints": [only]}
    narrow = joint_statistics([source], **options)
    wide = joint_statistics([source], **SMALL, color=True)
    images, again = (
        synthesize(rows, (33, 40), **options, max_iter=20, random_state=0)
        for rows in (narrow, wide)
    )
    np.testing.assert_array_equal(images, again)
    assert (images.std(axis=(0, 1, 2)) > 0).all()


def test_rows_of_the_other_kind_are_refused_unless_a_frame_names_them():
    frame = raw().set_output(transform="pandas").fit_transform([TISSUE[:32, :32]])
    grey = raw(color=False).fit([GRAVEL[:32, :32]])
    with pytest.raises(ValueError, match="color=False"):
        grey.inverse_transform(frame.to_numpy())
    assert grey.inverse_transform(frame).shape == (1, 32, 32)


@pytest.mark.parametrize("color", [False, True])
def test_the_mean_of_two_rows_gives_a_texture_between(color):
    transformer = raw(color=color)
    sources = [TISSUE[:64, :64], np.dstack([GRAVEL] * 3)]
    rows = transformer.fit_transform(sources).mean(axis=0, keepdims=True)
    options = SMALL | {"color": color, "max_iter": 100, "random_state": 0}
    images = synthesize(rows, (64, 64), **options)
    assert lowest_similarity(transformer, images, rows) > 0.9
    assert all(lowest_similarity(transformer, [x], rows) < 0.8 for x in sources)
    if color:
        middle = np.mean(sources, axis=(0, 1, 2))
        np.testing.assert_allclose(images.mean(axis=(0, 1, 2)), middle, atol=0.01)


def steepest_edge(image):
    """Return the largest step between rows, averaged along 8 pixels. They wrap."""
    return abs(uniform_filter1d(image - np.roll(image, 1, axis=0), 8, axis=1)).max()


@pytest.mark.parametrize("color", [False, True])
def test_uneven_light_leaves_no_seam_if_asked(color):
    source = TISSUE[:64, :64] / 2 + np.linspace(0, 0.5, 64)[:, None, None]
    plain, seamless = (steepest_edge(imitate(source, color, x)) for x in (False, True))
    assert seamless < 0.2 < 0.25 < plain


def test_a_seamless_image_of_any_size_has_the_statistics_asked_for():
    transformer = raw(color=False, seamless=True)
    rows = transformer.fit_transform([GRAVEL[:61, :63]])
    images = transformer.inverse_transform(rows, (70, 53))
    assert images.shape == (1, 70, 53)
    assert lowest_similarity(transformer, images, rows) >= 0.98


def test_an_image_that_tiles_keeps_its_statistics():
    source = np.eye(3)[patches(3)]
    np.testing.assert_array_equal(
        joint_statistics([source], color=True, seamless=True),
        joint_statistics([source], color=True),
    )
