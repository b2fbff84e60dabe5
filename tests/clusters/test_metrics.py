import numpy as np
import pytest

from sklilp.ilp import ILPPyramid
from sklilp.metrics import ilp_correlation, ilp_mean_squared_error

CHI = np.random.default_rng(0).normal(size=(4, 5, 12)).view(complex)


def pyramid(chi):
    return ILPPyramid({2: chi.astype(np.complex64)}, (16, 20))


@pytest.mark.parametrize("gain", [1e-25, 1, 1e25])
def test_correlation_is_the_cosine_of_a_phase_error(gain):
    turns = np.radians([0, 30, 60, 90, 120, 180])
    true, turned = pyramid(gain * CHI), pyramid(2 * gain * CHI * np.exp(1j * turns))
    found = ilp_correlation(true, turned, per_subband=True)
    np.testing.assert_allclose(found, np.cos(turns), atol=1e-6)
    assert ilp_correlation(true, turned) == pytest.approx(found.mean())


def test_only_nothing_correlates_with_nothing():
    assert ilp_correlation(pyramid(0 * CHI), pyramid(0 * CHI)) == 1
    assert ilp_correlation(pyramid(CHI), pyramid(0 * CHI)) == 0


def test_the_error_is_a_mean_over_images():
    shifted = [pyramid(CHI + 1j), pyramid(CHI + 3)]
    assert ilp_mean_squared_error([pyramid(CHI)] * 2, shifted) == pytest.approx(5)


@pytest.mark.parametrize(
    ("regenerated", "message"),
    [
        ([pyramid(CHI)] * 2, "regenerated has 2"),
        (ILPPyramid({1: CHI}, (8, 10)), "image shape and the levels"),
        (CHI, "must be an ILPPyramid"),
    ],
)
def test_unlike_arguments_are_refused(regenerated, message):
    with pytest.raises(ValueError, match=message):
        ilp_correlation(pyramid(CHI), regenerated)
