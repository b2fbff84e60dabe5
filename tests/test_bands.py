"""Images of any number of bands."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklilp import ILPTransformer

rng = np.random.default_rng(0)


def noise(*shape, blur=(0, 1, 1, 0)):
    values = ndimage.gaussian_filter(rng.normal(size=shape), blur)
    return (0.5 + 0.1 * values / values.std()).astype(np.float32)


@pytest.fixture
def of_bands(transformer):
    return transformer.set_params(channels="bands").set_output(transform="pandas")


@pytest.mark.parametrize("sigmas", [(0.7, 0.7), (0.6, 1.6)], ids=["finer", "streaked"])
def test_classes_that_differ_in_the_sixth_band_alone(of_bands, sigmas):
    images = noise(60, 64, 64, 8)
    images[30:, ..., 5:6] = noise(30, 64, 64, 1, blur=(0, *sigmas, 0))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    rows = of_bands.fit_transform(images)
    assert cross_val_score(model, rows, np.arange(60) // 30, cv=3).mean() > 0.95


def test_neighbouring_bands_are_related(of_bands):
    image = noise(1, 64, 64, 8)
    image[..., 5] = 1 - image[..., 4]
    row = of_bands.fit_transform(image).iloc[0]
    pairs = row.filter(regex=r"band\d_with_band|band\d_band\d_phase_level2")
    assert pairs.round().tolist() == [0, 0, 0, 0, -1, 0, 0]


def test_names_tell_the_band(of_bands):
    image = noise(1, 48, 48, 8)
    other = image.copy()
    other[..., 5] = noise(1, 48, 48, 1)[..., 0]
    rows = of_bands.fit_transform(np.concatenate([image, other]))
    assert rows.columns.is_unique
    own = rows.filter(regex=r"^(?!.*(mean_band|_with_|textured|smooth|_phase_)).*band")
    changed = own.columns[abs(own.iloc[0] - own.iloc[1]) > 1e-5]
    assert len(changed) > 20
    assert all("band6" in name for name in changed)


def test_a_band_is_described_as_a_grey_image_whatever_its_units(of_bands):
    image = noise(1, 48, 48, 3) * np.float32([1, 1e-4, 1e3])
    grey = type(of_bands)().set_output(transform="pandas")
    rows = of_bands.fit_transform(image)
    second = rows.filter(regex=r"^(?!.*_(with|min|max)_).*_band2$").rename(
        columns=lambda x: x[:-6]
    )
    assert second.shape[1] > 30
    assert_allclose(
        second, grey.fit_transform(image[..., 1])[second.columns], atol=1e-5
    )
    mean = grey.fit_transform(image.mean(axis=3))
    assert_allclose(rows[mean.columns], mean, atol=1e-3)


def test_one_band_is_a_grey_image(of_bands):
    images = noise(2, 32, 32, 1)
    assert_allclose(
        of_bands.fit_transform(images), type(of_bands)().fit_transform(images)
    )


def test_the_number_of_bands_is_held(of_bands):
    (five,), (six,) = noise(1, 32, 32, 5), noise(1, 32, 32, 6)
    for call in of_bands.fit, of_bands.fit_transform, of_bands.fit([five]).transform:
        with pytest.raises(ValueError, match=r"Sample 1 has 6 bands, but .* has 5"):
            call([five, six])
    with pytest.raises(ValueError, match="Fit again"):
        of_bands.set_params(channels="auto").transform([five[..., 0]])


def test_coefficients_are_those_of_the_mean():
    images = noise(1, 32, 32, 5)
    ilp = ILPTransformer(output="coefficients")
    (expected,) = ilp.fit_transform(images.mean(axis=3))
    (found,) = ilp.set_params(channels="bands").fit_transform(images)
    assert_allclose(found[2], expected[2], atol=1e-7)
