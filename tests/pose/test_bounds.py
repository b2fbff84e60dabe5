"""No model makes the search take unbounded memory, and crowds are still counted."""

import sys
from itertools import product

import numpy as np
import pytest

from sklilp import GeonDetector

CASES = {
    "checkerboard": """
        scene = (np.indices((1024, 1024)) // 8).sum(axis=0) % 2.0
        model = scene[4:36, 4:36]
        """,
    "nearly blank crop": """
        scene = np.tile(data.brick(), (3, 3))
        model = np.full((24, 24), 200, np.uint8)
        model[10:13] = 197
        """,
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("case", CASES)
def test_a_model_that_fits_everywhere_takes_little_memory(case, run_python):
    script = f"""
        import warnings
        import numpy as np
        from skimage import data
        from sklilp import GeonDetector
        warnings.filterwarnings("ignore", "A model matches")
        {CASES[case]}
        GeonDetector().fit([model]).predict([scene[:SIDE, :SIDE]])
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        """
    run_python(script.replace("SIDE", "64"))  # the compiler's memory is not at issue
    assert int(run_python(script.replace("SIDE", "None"))) < 500 * 1024


def test_a_dense_crowd_is_counted_in_full():
    disc = (np.hypot(*(np.indices((19, 19)) - 9)) < 7.5) * 1.0
    truth = [(0, *at) for at in product(range(9, 380, 19), repeat=2)]
    assert GeonDetector().fit([disc]).score([np.tile(disc, (20, 20))], [truth]) == 1


def test_a_crop_of_a_pattern_is_cut_short_with_a_warning():
    board = (np.indices((600, 600)) // 8).sum(axis=0) % 2.0
    detector = GeonDetector().fit([board[3:27, 5:29]])
    with pytest.warns(UserWarning, match="cut short"):
        assert 300 < len(detector.predict([board])[0]) <= 1000


@pytest.mark.parametrize(("cell", "corner"), [(16, 8), (16, 5), (8, 4)])
def test_a_piece_of_a_checkerboard_is_a_crop_and_is_found(cell, corner):
    board = (np.indices((128, 128)) // cell).sum(axis=0) % 2.0
    detector = GeonDetector().fit([board[corner : corner + 32, corner : corner + 32]])
    assert detector.silhouettes_[0].all()
    assert len(detector.predict([board])[0]) >= 9
