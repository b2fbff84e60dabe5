import numpy as np
import pytest

from sklilp.steerable import SteerablePyramid, _masks, steerable_pyramid


@pytest.mark.filterwarnings("ignore:Unable to import IPython")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "n_scales", "n_orientations"),
    [((64, 64), 4, 4), ((48, 80), 3, 6), ((40, 56), 2, 3), ((32, 32), 1, 2)],
)
def test_equals_pyrtools(shape, n_scales, n_orientations, dtype):
    from pyrtools.pyramids import SteerablePyramidFreq

    image = np.random.default_rng(0).random(shape).astype(dtype)
    pyramid = steerable_pyramid(image, n_scales, n_orientations)
    oracle = SteerablePyramidFreq(image, n_scales, n_orientations - 1, is_complex=True)

    ours = pyramid.to_pyrtools()
    assert list(ours) == list(oracle.pyr_coeffs)
    for key, expected in oracle.pyr_coeffs.items():
        assert ours[key].real.dtype == dtype
        # pyrtools interpolates its filters from tables.
        np.testing.assert_allclose(ours[key], expected, atol=2e-4 * abs(expected).max())


@pytest.mark.filterwarnings("ignore:Unable to import IPython")
def test_pyrtools_inverts_our_pyramid_and_we_read_its_own():
    from pyrtools.pyramids import SteerablePyramidFreq

    image, other = np.random.default_rng(0).random((2, 32, 48))
    theirs = SteerablePyramidFreq(other, 2, order=2, is_complex=True)
    expected = steerable_pyramid(other, 2, 3)
    for given in theirs, dict(reversed(theirs.pyr_coeffs.items())):
        highpass, bands, lowpass = SteerablePyramid.from_pyrtools(given)
        for found, wanted in zip(
            (highpass, *bands, lowpass),
            (expected.highpass, *expected.bands, expected.lowpass),
            strict=True,
        ):
            np.testing.assert_allclose(found, wanted, atol=1e-3)

    theirs.pyr_coeffs = steerable_pyramid(image, 2, 3).to_pyrtools()
    np.testing.assert_allclose(theirs.recon_pyr(), image, atol=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda parts: {key: part.real for key, part in parts.items()},
        lambda parts: {key: part for key, part in parts.items() if key != (1, 0)},
        lambda parts: parts[0, 0],
    ],
    ids=["real", "incomplete", "array"],
)
def test_only_a_whole_complex_pyramid_converts(spoil):
    with pytest.raises(ValueError, match="is_complex=True"):
        SteerablePyramid.from_pyrtools(
            spoil(steerable_pyramid(np.eye(16)).to_pyrtools())
        )


@pytest.mark.parametrize("k", range(4))
def test_band_answers_to_the_documented_angle(k):
    angle = np.radians(90 - 180 * k / 4)
    rows, cols = np.mgrid[:64, :64]
    stripes = np.sin(np.pi / 2 * (rows * np.cos(angle) + cols * np.sin(angle)))
    assert abs(steerable_pyramid(stripes).bands[0]).mean(axis=(1, 2)).argmax() == k


def test_pads_by_reflection():
    image = np.random.default_rng(0).random((30, 21))
    padded = np.pad(image, [(0, 2), (0, 3)], mode="symmetric")
    for ours, expected in zip(
        steerable_pyramid(image, 3).bands,
        steerable_pyramid(padded, 3).bands,
        strict=True,
    ):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((2, 16, 16)), "channels"),
        (np.zeros((0, 16)), "is empty"),
        (np.zeros((16, 16), complex), "is complex"),
        (np.full((16, 16), np.nan), "NaN"),
    ],
)
def test_refuses_what_is_not_an_image(image, message):
    with pytest.raises(ValueError, match=message):
        steerable_pyramid(image)


def test_mask_cache_is_bounded_and_keeps_what_is_used(monkeypatch):
    monkeypatch.setattr(_masks, "_cache", {})
    monkeypatch.setattr(_masks, "_CACHE_BYTES", 2**20)
    favourite = _masks.Masks((32, 32), 4, np.float32).bands
    for height in [*range(8, 508), 4000]:  # The last is larger than the cache.
        assert _masks.Masks((height, 16), 4, np.float32).bands.size
        assert _masks.Masks((32, 32), 4, np.float32).bands is favourite
        assert sum(map(_masks._size, _masks._cache.values())) <= 2**20

    for width in range(1, 400):
        assert _masks.Masks((1, width % 20 + 1), width // 20 + 2, np.float32).bands.size
    assert len(_masks._cache) == _masks._CACHE_ENTRIES
