"""Missing pixels, in scenes and in models."""

import numpy as np
import pytest
from skimage import data

from sklilp import GeonDetector


def saliency(model, scene):
    return GeonDetector().fit([model]).saliency_maps([scene])[0]


def test_only_the_known_region_is_searched(find, cone, place, assert_pose):
    scene = place(cone, (120, 240), 60, 60, 30) + place(cone, (120, 240), 60, 180, 80)
    assert len(find(cone, scene)) == 2
    scene[:, 120:] = np.nan
    assert_pose(find(cone, scene), 60, 60, 30, 1)
    assert np.isnan(scene[:, 120:]).all()
    assert saliency(cone, scene)[0, :, 40:].max() < 0.01


def test_the_rim_of_a_gap_is_no_edge(find, cone, place):
    scene = 0.5 + data.gravel()[:120, :120] / 2550
    scene[place(cone > 0, scene.shape, 60, 60) > 0.5] = np.nan
    scene[56:64, 56:64] = 0.55  # so that a detection could be centred there
    assert len(find(cone, scene, threshold=0.25)) == 0


def test_nothing_is_centred_on_a_gap(find, cone, place):
    scene = place(cone, (120, 120), 60, 60)
    scene[58:63, 58:63] = np.nan
    assert len(find(cone, scene)) == 0


def test_a_gap_hides_as_the_border_does(find, cone, place, assert_pose):
    scene = place(cone, (120, 120), 60, 60, 90)
    cut = np.flatnonzero(scene.any(axis=0))[-1] - 5
    whole, beyond = find(cone, scene), find(cone, scene[:, :cut])
    scene[:, cut:] = np.nan
    under = find(cone, scene)
    assert_pose(under, 60, 60, 90, 1)
    assert under["score"] == pytest.approx(beyond["score"], abs=0.1)
    assert under["score"] < whole["score"]


@pytest.mark.parametrize("share", [0.02, 0.5, 0.99])
def test_scattered_gaps_give_finite_results(find, cone, place, share):
    scene = place(cone, (120, 120), 60, 60)
    scene[np.random.default_rng(0).random(scene.shape) < share] = np.nan
    table = find(cone, scene, threshold=0)
    assert np.isfinite(table[["row", "col", "angle", "scale", "score"]].tolist()).all()
    assert np.isfinite(saliency(cone, scene)).all()
    assert share > 0.02 or table["score"][0] > 0.5


@pytest.mark.parametrize("side", [40, 240])
def test_what_lies_under_a_mask_changes_nothing(find, side):
    photograph = data.astronaut()
    model = photograph[80 : 80 + side, 180 : 180 + side]
    mask = np.zeros(photograph.shape, bool)
    mask[:85] = mask[::37, ::41] = True
    scenes = photograph, np.where(mask, 255, photograph).astype(np.uint8)
    table, other = (find(model, np.ma.array(x, mask=mask)) for x in scenes)
    np.testing.assert_array_equal(table, other)
    assert table["row"] == pytest.approx([79.5 + side / 2], abs=0.1)


def test_a_gap_in_a_model_is_no_outline(find, assert_pose):
    photograph = data.camera() / 255
    model = photograph[100:196, 200:296].copy()
    model[30:60, :50] = np.nan
    assert GeonDetector().fit([model]).silhouettes_[0].all()
    table = find(model, photograph)
    assert_pose(table, 147.5, 247.5, 0, 1, pixels=0.05)
    assert table["score"] > 0.9


def test_missing_pixels_around_an_object_cut_it_out(find, glyph, place, assert_pose):
    model = np.where(glyph("R") > 0.5, 0.8, np.nan)
    assert_pose(find(model, place(glyph("R"), (99, 99), 50, 50, 70)), 50, 50, 70, 1)
