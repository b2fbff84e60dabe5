"""Any picture can be a model."""

import pickle

import numpy as np
import pytest
from skimage import data

from sklilp import GeonDetector
from sklilp.detection import pose


def letter_f(side):
    shape = np.zeros((16, 16))
    shape[2:14, 4:7] = shape[2:5, 4:13] = shape[7:10, 4:10] = 1
    return np.kron(shape, np.ones((side // 16, side // 16)))


@pytest.mark.parametrize("form", ["dark ground", "light ground", "cut-out"])
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_the_models_ground_and_polarity_do_not_matter(
    form, level, find, place, assert_pose
):
    shape = letter_f(48)
    hidden = np.random.default_rng(0).random(shape.shape)
    model = {
        "dark ground": shape,
        "light ground": 1 - shape,
        "cut-out": np.dstack([np.where(shape, 0.5, hidden)] * 3 + [shape]),
    }[form]
    ground = 0.25 + data.gravel()[:160, :200] / 510
    scene = ground + place(shape, ground.shape, 70.3, 120.6, 215, 1.2) * (
        level - ground
    )
    assert_pose(find(model, scene), 70.3, 120.6, 215, 1.2)


@pytest.mark.parametrize("side", [16, 32, 128, 400])
def test_small_and_large_models(side, find, place, assert_pose):
    model, centre = letter_f(side), side + 10.25
    scene = place(model, (2 * side + 20,) * 2, centre, centre, 70, 1.1)
    assert_pose(find(model, scene), centre, centre, 70, 1.1)


@pytest.mark.parametrize(("height", "width"), [(96, 96), (32, 32), (30, 140)])
def test_a_crop_of_a_photograph(height, width, find, place, assert_pose):
    image = data.camera()[40:296, 130:386] / 255
    model = image[128 - height // 2 :, 128 - width // 2 :][:height, :width]
    scene = place(image, (300, 300), 140, 160, 305, 0.85)
    scene += np.random.default_rng(0).normal(0, 0.03, scene.shape)
    assert_pose(find(model, scene), 140, 160, 305, 0.85)


def test_a_crop_is_not_found_in_other_photographs():
    detector = GeonDetector().fit([data.camera()[100:196, 200:296]], ["head"])
    tables = detector.predict([data.coins(), data.brick()[:256, :256], data.text()])
    assert [len(table) for table in tables] == [0, 0, 0]


def test_models_of_very_different_sizes_together(place):
    small, large = letter_f(16), ~data.horse()
    scene = place(large, (500, 600), 250, 260, 20, 0.9)
    scene += place(small, scene.shape, 60, 540, 130, 1.3)
    table = GeonDetector().fit([small, large], ["f", "horse"]).predict([scene])[0]
    table = np.sort(table, order="label")
    assert table["label"].tolist() == ["f", "horse"]
    np.testing.assert_allclose(table["col"], [540, 260], atol=1.5)


def test_the_position_is_that_of_the_pictures_centre(find, place, assert_pose):
    model = np.pad(letter_f(48), ((0, 40), (60, 0)))
    scene = place(model, (200, 200), 90, 110, 100, 1.0)
    assert_pose(find(model, scene), 90, 110, 100, 1.0)


def test_a_small_object_on_a_canvas_larger_than_the_scene(
    find, cone, place, assert_pose
):
    scene = place(cone, (256, 256), 100, 140, 50)
    assert_pose(find(np.pad(cone, 200), scene), 100, 140, 50, 1)


AWKWARD = {
    "line": np.pad(np.ones((1, 180)), 10),
    "diagonal": np.eye(200),
    "ramp": np.tile(np.arange(40.0), (40, 1)),
    "pixel checkerboard": np.indices((200, 200)).sum(axis=0) % 2.0,
    "grating": np.tile(np.sin(np.arange(40.0)), (40, 1)),
    "8x8 noise": np.random.default_rng(0).random((8, 8)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_models_give_finite_results(name):
    scenes = [data.camera()[:200, :200], *AWKWARD.values()]
    detector = GeonDetector(threshold=0).fit([AWKWARD[name]], [name])
    for table in detector.predict(scenes):
        assert all(
            np.isfinite(table[f]).all() for f in ("row", "col", "angle", "scale")
        )
        assert ((table["score"] >= 0) & (table["score"] <= 1)).all()


def test_a_bank_survives_pickling(place):
    shape = letter_f(32)
    bank = pose.build_bank([np.stack([shape, shape])], [shape], pose.Limits(), 4)
    scene = pose.Scene(place(shape, (80, 80), 40, 40, 30)[..., None])
    expected = pose.scan(scene, bank)
    assert len(expected)
    copy = pickle.loads(pickle.dumps(bank))
    assert pose.scan(scene, copy).tobytes() == expected.tobytes()
