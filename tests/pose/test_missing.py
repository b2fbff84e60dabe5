"""Missing pixels, which reach the method as NaN."""

import numpy as np
import pytest
from skimage import data

from sklilp.datasets import make_geons
from sklilp.detection import pose

WEIGHTS = np.full(4, 0.25)


@pytest.fixture(scope="module")
def cone():
    return make_geons(["cone"])[0][0]


def bank_of(model):
    return pose.build_bank([np.stack([model, np.ones_like(model)])], (0.6, 1.6), 4)


def find(model, scene, threshold=0.5):
    bank = bank_of(model)
    return pose.select(pose.scan(scene, bank), bank, threshold, WEIGHTS)


def test_only_the_known_region_is_searched(cone, place, assert_pose):
    scene = place(cone, (120, 240), 60, 60, 30) + place(cone, (120, 240), 60, 180, 80)
    assert len(find(cone, scene)) == 2
    scene[:, 120:] = np.nan
    assert_pose(find(cone, scene), 60, 60, 30, 1)
    assert np.isnan(scene[:, 120:]).all()
    assert pose.saliency(scene, bank_of(cone), WEIGHTS)[0, :, 40:].max() < 0.01


def test_the_rim_of_a_gap_is_no_edge(cone, place):
    scene = 0.5 + data.gravel()[:120, :120] / 2550
    scene[place(cone > 0, scene.shape, 60, 60) > 0.5] = np.nan
    scene[56:64, 56:64] = 0.55  # so that a detection could be centred there
    assert len(find(cone, scene, threshold=0.25)) == 0


def test_nothing_is_centred_on_a_gap(cone, place):
    scene = place(cone, (120, 120), 60, 60)
    scene[58:63, 58:63] = np.nan
    assert len(find(cone, scene)) == 0


def test_a_gap_hides_as_the_border_does(cone, place, assert_pose):
    scene = place(cone, (120, 120), 60, 60, 90)
    cut = np.flatnonzero(scene.any(axis=0))[-1] - 5
    whole, beyond = find(cone, scene), find(cone, scene[:, :cut])
    scene[:, cut:] = np.nan
    under = find(cone, scene)
    assert_pose(under, 60, 60, 90, 1)
    assert under["score"] == pytest.approx(beyond["score"], abs=0.1)
    assert under["score"] < whole["score"]


@pytest.mark.parametrize("share", [0.02, 0.5, 0.999, 1])
def test_scattered_gaps_give_finite_results(cone, place, share):
    scene = place(cone, (120, 120), 60, 60)
    scene[np.random.default_rng(0).random(scene.shape) < share] = np.nan
    table = find(cone, scene, threshold=0)
    assert np.isfinite(table.tolist()).all()
    assert np.isfinite(pose.saliency(scene, bank_of(cone), WEIGHTS)).all()
    assert share > 0.02 or table["score"][0] > 0.5
