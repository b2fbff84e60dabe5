"""Images on another scale than those in `fit` are refused, and only those."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import data

from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer

BYTES = np.array([data.camera()[i : i + 64, 200:264] for i in range(64, 320, 64)])
FORMS = {
    "uint8": BYTES,
    "uint16": BYTES * np.uint16(257),
    "fractions": BYTES / 255,
    "float32": BYTES.astype(np.float32),
    "blurred": (BYTES + 0.5 * BYTES[:, ::-1]) / 1.5,
    "int64": BYTES.astype(np.int64),
    "bytes in uint16": BYTES.astype(np.uint16),
    "12 bits": BYTES * np.uint16(16),
    "12 bits as floats": BYTES * 16.0,
}
MISMATCHES = [
    *(("uint8", other) for other in ("float32", "blurred", "int64", "bytes in uint16")),
    ("fractions", "float32"),
    ("fractions", "int64"),
    ("12 bits", "12 bits as floats"),
]


@pytest.mark.parametrize("pair", MISMATCHES, ids=" and ".join)
@pytest.mark.parametrize("order", [1, -1])
def test_a_plain_mismatch_is_refused(transformer, pair, order):
    known, new = (FORMS[name] for name in pair[::order])
    transformer.fit(known)
    for call in transformer.transform, transformer.transform_maps:
        with pytest.raises(ValueError, match=r"Sample 1 is on another .*data_range"):
            call([known[0], new[1]])


def test_a_sparse_image_has_a_scale_too(transformer):
    line = np.zeros((480, 480), np.uint8)
    line[5:15] = 200
    for known in BYTES, [line]:
        with pytest.raises(ValueError, match="another scale"):
            transformer.fit(known).transform([line.astype(np.float32)])


def test_a_mismatch_within_fit_is_refused(transformer):
    mixed = [*BYTES, FORMS["float32"][0]]
    for call in transformer.fit, transformer.fit_transform:
        with pytest.raises(ValueError, match="Sample 4 is on another scale"):
            call(mixed)


@pytest.mark.parametrize("name", ["float32", "int64", "bytes in uint16"])
def test_data_range_is_the_remedy(transformer, name):
    expected = transformer.fit_transform(BYTES)
    found = transformer.set_params(data_range=255).transform(FORMS[name])
    assert_allclose(found, expected, atol=1e-4)


def test_fractions_are_refused_under_a_data_range(transformer):
    transformer.set_params(data_range=255).fit(BYTES)
    with pytest.raises(ValueError, match="another scale"):
        transformer.transform(FORMS["fractions"])


@pytest.mark.parametrize("known", ["uint8", "uint16", "fractions"])
def test_dark_bright_and_damaged_images_pass(transformer, known):
    hot = FORMS["fractions"][0].copy()
    hot[:6, :6] = 500
    dark = BYTES[0] // 50
    images = [hot, dark, dark / 255, dark * np.uint16(257), 0 * dark, BYTES[0] / 170]
    rows = transformer.fit(FORMS[known]).transform(images)
    assert np.isfinite(rows).all()


def test_floats_in_their_own_units_may_vary(transformer):
    heights = FORMS["blurred"]
    rows = transformer.fit(heights).transform([heights[0] * 8, heights[0] / 50])
    assert np.isfinite(rows).all()


def test_only_what_minds_brightness_checks_it():
    floats, model = FORMS["float32"], [BYTES[1]]
    for blind in JointStatsTransformer(constraints=["phase"]), GeonDetector():
        call = getattr(blind.fit(model), "transform", None) or blind.predict
        assert len(call(floats)) == len(floats)
    for call in (
        GeonDetector("window").fit(model).predict,
        JointStatsTransformer(output="raw").fit(model).transform,
        ILPTransformer(output="coefficients").fit(model).transform,
    ):
        with pytest.raises(ValueError, match="Sample 0 is on another scale"):
            call(floats)
