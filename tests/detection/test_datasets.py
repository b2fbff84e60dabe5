import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import pdist

from sklilp.datasets import GEON_NAMES, make_geon_scenes, make_geons


def count_solids(scene):
    return ndimage.label(scene > 0, np.ones((3, 3)))[1]


def test_there_are_24_geons_and_all_differ():
    models, labels = make_geons()
    assert labels.tolist() == list(GEON_NAMES)
    assert len(set(labels)) == 24
    # A geon covers about 700 pixels; no two agree in all but a hundred.
    differing = pdist(models.reshape(24, -1), lambda a, b: np.sum(np.abs(a - b) > 0.1))
    assert differing.min() > 100


@pytest.mark.parametrize("angle", [0, 45])
def test_geons_are_solid_and_fit_their_pictures(angle):
    cover = make_geons(angle=angle, alpha=True)[0][..., 3]
    assert not cover[:, [0, -1]].any()
    assert not cover[:, :, [0, -1]].any()
    for alpha in cover:
        assert_array_equal(alpha[ndimage.binary_erosion(alpha > 0, iterations=3)], 1)


def test_a_cut_out_on_black_is_the_plain_picture():
    cut_outs = make_geons(alpha=True)[0]
    assert_allclose(cut_outs[..., 0] * cut_outs[..., 3], make_geons()[0], atol=1e-6)


def test_angle_and_light_run_counter_clockwise():
    plain = make_geons(light=135)[0]
    turned = make_geons(angle=90, light=225)[0]
    assert_allclose(turned, np.rot90(plain, axes=(1, 2)), atol=0.05)
    left, right = np.split(plain[0], 2, axis=1)
    assert left.sum() > right.sum()


def test_tilt_turns_in_depth():
    # The cylinder starts 24 degrees forward, so this shows its end: a disc.
    disc = make_geons(["cylinder"], tilt=66)[0][0] > 0
    assert disc.any(axis=0).sum() == disc.any(axis=1).sum()


def test_truth_says_where_and_how_each_geon_lies():
    scenes, truth = make_geon_scenes(4, scale_range=(0.7, 1.3), gap=40, random_state=0)
    for scene, table in zip(scenes, truth, strict=True):
        for geon in table:
            assert GEON_NAMES[geon["model"]] == geon["label"]
            pose = {"angle": geon["angle"], "scale": geon["scale"]}
            expected = make_geons([geon["label"]], **pose)[0][0]
            corner = np.array([geon["row"], geon["col"]]) - 31.5
            grid = np.indices((64, 64)) + corner[:, None, None]
            found = ndimage.map_coordinates(scene, grid, order=1)
            assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.985
            box = scene[geon["top"] : geon["bottom"], geon["left"] : geon["right"]]
            assert box.sum() == pytest.approx(expected.sum(), rel=0.02)


def test_scenes_follow_their_seed():
    options = {"texture": 0.4, "noise": 0.2, "max_tilt": 20, "light_spread": 90}
    first, again, other = (
        make_geon_scenes(2, random_state=seed, **options) for seed in (1, 1, 2)
    )
    assert_array_equal(first[0], again[0])
    assert_array_equal(first[1], again[1])
    assert not np.array_equal(first[0], other[0])
    assert 0 <= first[0].min() <= first[0].max() <= 1


def test_distractors_are_drawn_apart_but_are_not_in_the_truth():
    scenes, truth = make_geon_scenes(3, n_objects=2, n_distractors=3, random_state=0)
    assert [count_solids(scene) for scene in scenes] == [5, 5, 5]
    assert [len(table) for table in truth] == [2, 2, 2]


def test_occlusion_hides_some_but_no_more_than_asked():
    area = np.sum(make_geons(["cuboid"])[0] > 0)
    scenes, _ = make_geon_scenes(
        10, ["cuboid"], n_objects=2, max_angle=0, occlusion=0.3, random_state=0
    )
    hidden = 2 - np.sum(scenes > 0, axis=(1, 2)) / area
    assert {count_solids(scene) for scene in scenes} == {1}
    assert 0.1 < hidden.max() < 0.35


def test_texture_fills_the_ground_and_noise_marks_only_solids():
    ground = make_geon_scenes(1, n_objects=0, texture=0.4, random_state=0)[0]
    assert ground.std() > 0.05
    assert ground.max() <= 0.4
    smooth, marked = (
        make_geon_scenes(1, noise=noise, random_state=0)[0] for noise in (0, 0.2)
    )
    assert not marked[smooth == 0].any()
    assert np.std(marked[smooth > 0] / smooth[smooth > 0]) == pytest.approx(0.2, 0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["cube"]}, "one of .*cuboid.*got 'cube'"),
        ({"names": "cone"}, "names must be a list"),
        ({"scale_range": (2, 1)}, "scale_range"),
        ({"shape": 256}, "shape must be a pair"),
        ({"occlusion": 2}, "occlusion"),
        ({"shape": (20, 20)}, "no room"),
        ({"n_objects": 60}, "no room"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        make_geon_scenes(1, random_state=0, **options)
