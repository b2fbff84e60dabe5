"""What is found in scenes, and what must not change it."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from sklearn.base import clone

from sklilp import GeonDetector
from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.metrics import detection_f1

FIELDS = ("row", "col", "scale", "score")


@pytest.fixture(scope="module")
def scene(names):
    return make_geon_scenes(1, names, texture=0.3, random_state=0)[0][0]


def refit(detector, names, **parameters):
    return clone(detector).set_params(**parameters).fit(*make_geons(names))


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({"scale_range": (0.65, 1.5)}, 1.0),
        ({"n_distractors": 2}, 0.97),
        ({"max_tilt": 15}, 0.95),
        ({"occlusion": 0.25}, 0.93),
        ({"texture": 0.3, "noise": 0.2}, 0.93),
    ],
    ids=str,
)
def test_rendered_scenes(detector, names, options, least):
    scenes, truth = make_geon_scenes(12, names, random_state=5, **options)
    assert detector.score(scenes, truth) >= least


def test_every_angle_and_size(detector, cone, place, assert_pose):
    rng = np.random.default_rng(0)
    for angle, scale in zip(
        range(0, 360, 23), np.geomspace(0.62, 1.58, 16), strict=True
    ):
        row, col = rng.uniform(50, 70, 2)
        table = detector.predict([place(cone, (120, 120), row, col, angle, scale)])[0]
        assert_pose(table, row, col, angle, scale)
        assert table["label"] == "cone"
        assert 0 <= table["angle"] < 360


def test_scale_range_limits_the_search(detector, names, cone, place):
    scene = place(cone, (200, 200), 100, 100, 40, 2.5)
    assert len(detector.predict([scene])[0]) == 0
    (found,) = refit(detector, names, scale_range=(2, 3)).predict([scene])[0]
    assert found["scale"] == pytest.approx(2.5, rel=0.04)


@pytest.mark.parametrize("scale", [0.52, 1.75])
def test_a_size_out_of_range_is_not_reported_as_the_limit(find, cone, place, scale):
    assert len(find(cone, place(cone, (200, 200), 100, 100, 40, scale))) == 0


def test_a_size_just_out_of_range_is_reported_as_it_is(find, cone, place):
    scene = place(cone, (200, 200), 100, 100, 40, 1.03)
    (found,) = find(cone, scene, scale_range=(1, 1))
    assert found["scale"] == pytest.approx(1.03, abs=0.005)


def test_a_bent_photograph_is_found_but_not_its_mirror_image(place):
    face = data.astronaut()[50:178, 160:288].mean(axis=2) / 255
    rows, cols = np.indices(face.shape) - 63.5
    turned_in_depth = [rows + 63.5, 1.08 * cols + 63.5 + 4 * np.cos(cols / 30) - 2]
    bent = ndimage.map_coordinates(face, turned_in_depth, order=1, mode="nearest")
    scenes = [place(x, (220, 220), 110, 110, 50) for x in (bent, face[:, ::-1])]
    tables = GeonDetector().fit([face], ["face"]).predict(scenes)
    assert [len(table) for table in tables] == [1, 0]


def test_textures_hold_nothing(detector):
    grounds = [load()[:256, :256] for load in (data.brick, data.grass, data.gravel)]
    noise = np.random.default_rng(0).random((256, 256))
    assert [len(table) for table in detector.predict([*grounds, noise])] == [0] * 4


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / 255,
        lambda x: x.astype(np.uint16) * 257,
        lambda x: x / 255 + 1000,
        lambda x: (x * 1e-6).astype(np.float32),
        lambda x: (x * 1e6).astype(np.float32),
    ],
)
def test_gain_offset_and_dtype_change_nothing(detector, scene, change):
    pixels = np.round(255 * scene).astype(np.uint8)
    expected, table = detector.predict([pixels, change(pixels)])
    assert len(expected) == 3
    assert table["label"].tolist() == expected["label"].tolist()
    for field in FIELDS:
        np.testing.assert_allclose(table[field], expected[field], atol=1e-3)


@pytest.mark.parametrize(
    ("where", "change"),
    [
        (np.s_[3:9, 3:9], lambda x: 65535),
        (np.s_[:, 300:], lambda x: -9999),
        (np.s_[:, 300:], lambda x: -1e20),
        (np.s_[:, 300:], lambda x: 65535),
        (np.s_[:, :300], lambda x: x / 10),
    ],
    ids=["glint", "filler", "huge filler", "white area", "tenth of the exposure"],
)
def test_what_lies_elsewhere_changes_nothing(detector, scene, where, change):
    dim = 300 * np.hstack([scene, data.gravel()[:256, :256] / 850]).astype(np.float32)
    (expected,) = detector.predict([dim])
    dim[where] = change(dim[where])
    (table,) = detector.predict([dim])
    assert len(expected) == 3
    assert table["label"].tolist() == expected["label"].tolist()
    np.testing.assert_allclose(table["score"], expected["score"], atol=0.02)


def test_a_glint_on_the_object_does_not_hide_it(find, cone, place, assert_pose):
    scene = 300 * place(cone, (120, 120), 60, 60, 30)
    scene[62:68, 58:64] = 65535
    assert_pose(find(cone, scene), 60, 60, 30, 1)


@pytest.mark.parametrize("cut", [0, 3])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_objects_on_the_border(detector, names, cut, quarter_turns):
    for model, name in zip(*make_geons(names), strict=True):
        left = np.flatnonzero(model.any(axis=0))[0] + cut
        scene = np.rot90(np.pad(model[:, left:], ((30, 30), (0, 60))), quarter_turns)
        assert detector.predict([scene])[0]["label"].tolist() == [name]


@pytest.mark.parametrize(
    "blank",
    [
        np.zeros((100, 100)),
        1000 + 1e-7 * np.random.default_rng(0).random((100, 100)),
        np.pad([[1.0]], 50),
        np.indices((100, 100)).sum(axis=0) % 2.0,
        np.tile(np.sin(np.arange(100.0)), (100, 1)),
        np.random.default_rng(0).random((8, 8)),
        np.random.default_rng(0).random((16, 900)),
    ],
)
def test_flat_periodic_and_tiny_scenes_hold_nothing(detector, blank):
    assert len(detector.predict([blank])[0]) == 0
    assert detector.saliency_maps([blank])[0].max() < 0.5


def test_a_scene_smaller_than_the_objects_holds_nothing(detector, cone):
    assert len(detector.predict([cone[22:42, 22:42]])[0]) == 0
    assert len(detector.predict([cone])[0]) == 1


def test_nothing_is_lost_or_doubled_at_seams(detector, names, cone, place):
    # The scene has 2 x 2 tiles; objects sit on, and within a cell of, both seams.
    centres = [(250, 250)]
    for along, off in zip(
        (50, 115, 180, 320, 385, 450), (-3, -1, -0.5, 0, 1, 3), strict=True
    ):
        centres += [(250 + off, along), (along, 250 + off)]
    scene = sum(place(cone, (500, 500), *at, 40 * k) for k, at in enumerate(centres))
    serial = detector.predict([scene])[0]
    assert (
        detection_f1([[("cone", *at) for at in centres]], [serial], tolerance=1.5) == 1
    )
    parallel = refit(detector, names, n_jobs=2).predict([scene])[0]
    np.testing.assert_array_equal(parallel, serial)


def test_a_crowd_in_noise_is_counted_in_full(detector, cone, place):
    centres = list(product(range(28, 256, 40), repeat=2))
    scene = sum(
        place(cone, (256, 256), *at, 37 * k, 0.8) for k, at in enumerate(centres)
    )
    scene += np.random.default_rng(0).normal(0, 0.12, scene.shape)
    assert detector.score([scene], [[("cone", *at) for at in centres]]) == 1


def test_a_round_object_is_reported_once():
    disc = (np.hypot(*(np.indices((41, 41)) - 20)) < 13) * 1.0
    table = GeonDetector().fit([disc], ["disc"]).predict([np.tile(disc, (3, 4))])[0]
    assert len(table) == 12


def test_an_object_in_front_is_found_with_the_one_behind(detector, names, place):
    cylinder, cone, _ = make_geons(names)[0]
    behind, front = (
        place(cylinder, (120, 120), 60, 50),
        place(cone, (120, 120), 44, 62, 250),
    )
    table = detector.predict([np.where(front > 0, front, behind)])[0]
    assert sorted(table["label"]) == ["cone", "cylinder"]
    assert table["score"].min() > 0.55


@pytest.mark.parametrize(
    "parameters",
    [{"weights": tuple(row)} for row in np.eye(4)]
    + [{"n_scales": n} for n in (1, 2, 6)],
    ids=str,
)
def test_the_statistics_move_scores_but_keep_their_meaning(
    detector, names, scene, parameters
):
    usual, other = (
        np.sort(d.predict([scene])[0], order="label")
        for d in (detector, refit(detector, names, **parameters))
    )
    assert other["label"].tolist() == usual["label"].tolist() == sorted(names)
    assert 1e-3 < np.abs(other["score"] - usual["score"]).max() < 0.2


def test_saliency_peaks_at_each_detection_with_its_score(detector, scene):
    maps, table = detector.saliency_maps([scene])[0], detector.predict([scene])[0]
    assert maps.shape == (3, 64, 64)
    assert maps.min() == 0
    for found in table:
        own = maps[found["model"]]
        peak = 4 * np.array(np.unravel_index(own.argmax(), own.shape)) + 1.5
        np.testing.assert_allclose(peak, [found["row"], found["col"]], atol=2)
        assert own.max() == pytest.approx(found["score"])
