import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from sklilp.datasets import make_segments


def test_a_seed_fixes_the_images():
    first, again, other = (make_segments(2, random_state=s)[0] for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("phase", [0, 90, 180, -90])
def test_the_truth_describes_the_pixels(phase):
    (image,), (truth,) = make_segments(phases=[phase], noise=0, random_state=0)
    angle = np.radians(truth["angle"])

    def sample(along, across):
        rows = truth["row"] - along * np.sin(angle) + across * np.cos(angle)
        cols = truth["col"] + along * np.cos(angle) + across * np.sin(angle)
        return (map_coordinates(image, [rows, cols]) - 0.5) / truth["contrast"]

    for along, strength in [(0, 1), (truth["length"] / 2, 0.5)]:
        step, height = sample(along, 1.5) - sample(along, -1.5), sample(along, 0)
        expected = strength * np.exp(1j * np.radians(phase))
        np.testing.assert_allclose(step + 1j * height, expected, atol=0.1)


def test_no_segments_leave_the_noise():
    images, truth = make_segments(1, 0, shape=(200, 100), noise=0.1, random_state=0)
    assert (images.shape, len(truth[0])) == ((1, 200, 100), 0)
    assert images.std() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (40, 40)}, "do not fit"),
        ({"shape": 64}, "shape must be a pair"),
        ({"length_range": (80, 30)}, r"length_range\[1\]"),
        ({"phases": []}, "phases"),
        ({"noise": -1}, "noise"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make_segments(**options)
