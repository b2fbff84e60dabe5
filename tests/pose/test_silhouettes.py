"""What is taken for the object in a model's picture, and how to say otherwise."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

from sklilp import GeonDetector

F = np.zeros((32, 32))
F[4:28, 8:14] = F[4:10, 8:26] = F[14:20, 8:20] = 1


def silhouette(model, given=None):
    return GeonDetector().fit([model], silhouettes=[given]).silhouettes_[0] > 0.5


@pytest.fixture(scope="module")
def on_a_table():
    """Return a red block with a shadow on an unevenly lit grain, and its mask."""
    block = np.zeros((140, 160))
    block[35:100, 40:115] = 1
    block = ndimage.rotate(block, 20, reshape=False, order=1)
    shadow = ndimage.gaussian_filter(np.roll(block, (9, 12), (0, 1)), 4)
    light = np.linspace(0.7, 1, 160) * (1 - 0.4 * shadow)
    table = (0.6 + data.gravel()[:140, :160] / 1200) * light
    table = table[..., None] * [1, 0.85, 0.65]
    return table + block[..., None] * ([0.7, 0.15, 0.15] - table), block > 0.5


@pytest.mark.parametrize(
    "grey",
    [F, 1 - F, F[4:28, 8:26], 1000 + F],
    ids=["dark", "light", "tightly framed", "offset"],
)
def test_it_is_what_differs_from_a_plain_ground(grey):
    ground = grey[-1, -1]
    padded = np.pad(grey, ((0, 0), (1, 0)), constant_values=ground)
    np.testing.assert_array_equal(silhouette(padded), padded != ground)


def test_noise_on_the_ground_is_ignored():
    shape = np.kron(F, np.ones((2, 2)))
    grey = shape + np.random.default_rng(0).normal(0, 0.02, shape.shape)
    np.testing.assert_array_equal(silhouette(grey), shape > 0)


def test_an_object_is_lifted_off_a_table_without_its_shadow(on_a_table, find, place):
    picture, block = on_a_table
    found = silhouette(picture)
    assert np.sum(found & block) / np.sum(found | block) > 0.95
    scene = np.dstack(3 * [data.brick()[:256, :256] / 255])
    cover = place(block, (256, 256), 120, 130, 65, 0.9)[..., None]
    (table,) = find(picture, scene + cover * ([0.7, 0.15, 0.15] - scene))
    assert np.hypot(table["row"] - 120, table["col"] - 130) < 6  # either way round


def test_that_of_a_crop_is_all_of_it():
    assert silhouette(data.gravel()[:40, :60]).all()
    assert silhouette(data.astronaut()[300:420, 100:220]).all()


def test_the_specks_of_a_flat_crop_are_no_outline(find):
    crop = np.random.default_rng(0).normal(90, 1.5, (96, 96))
    crop[50:56, 70:74] += 14
    crop[52:60, 80:83] += 14
    assert silhouette(crop).all()
    assert len(find(crop, data.gravel())) == len(find(crop, data.text())) == 0


def test_a_given_one_is_used(tmp_path, find):
    photograph = data.camera()
    disc = np.hypot(*(np.indices((96, 96)) - 47.5)) < 30
    Image.fromarray(disc).save(tmp_path / "disc.png")
    crop = photograph[100:196, 200:296]
    for given in disc, 255 * disc.astype(np.uint8), tmp_path / "disc.png":
        np.testing.assert_array_equal(silhouette(crop, given), disc)
    assert silhouette(F, True).all()
    (found,) = GeonDetector().fit([crop], silhouettes=[disc]).predict([photograph])[0]
    assert found[["top", "left", "bottom", "right"]].tolist() == (118, 218, 178, 278)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([F, F], "each of the 1 models"),
        ("all", "each of the 1 models"),
        ([F[:20]], r"silhouettes\[0\] has shape"),
        ([False], r"silhouettes\[0\] cannot be used"),
        ([0 * F], "almost blank"),
    ],
)
def test_a_bad_one_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        GeonDetector().fit([F], silhouettes=given)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (np.zeros((20, 20)), "equal"),
        (np.full((20, 20, 3), (1e6, 0, 5)), "equal"),
        (np.dstack([F, 0 * F]), "transparent"),
        (np.pad([[1.0]], 10), "almost blank"),
    ],
)
def test_blank_models_are_refused(model, cause):
    with pytest.raises(ValueError, match=cause):
        GeonDetector().fit([model])
