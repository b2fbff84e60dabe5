"""Solids as models: found from any side, with their poses."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage import data

from sklilp import GeonDetector, Solid
from sklilp.datasets import make_geon_scenes, make_geons, make_solid_scenes, make_solids
from sklilp.plot import plot_detections, plot_models

BASIC = ["cube", "cylinder", "sphere"]
CORNERS = np.array([(0, 0, 0), (3, 0, 0), (0.5, 2, 0), (1, 0.6, 1.6)])
FACES = np.array([(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)])


@pytest.fixture(scope="module")
def basic():
    return GeonDetector().fit(*make_solids(BASIC))


@pytest.fixture(scope="module")
def apart():
    return make_solid_scenes(
        3, shape=(240, 320), n_objects=3, size_range=(70, 100), random_state=0
    )


def rotation(row):
    return Rotation.from_euler("ZXY", [row[x] for x in ("angle", "tilt", "spin")], True)


def boxes(table):
    return np.array(table[["top", "left", "bottom", "right"]].tolist())


def test_solids_are_found_named_and_boxed(basic, apart):
    assert basic.score(*apart) == 1
    table, truth = (
        np.sort(x, order="label") for x in (basic.predict(apart[0])[0], apart[1][0])
    )
    assert table.dtype == truth.dtype
    np.testing.assert_allclose(boxes(table), boxes(truth), atol=4)


def test_a_pile_is_found_behind_its_front(basic):
    piles = make_solid_scenes(
        4, shape=(240, 320), size_range=(80, 110), occlusion=0.35, random_state=1
    )
    assert basic.score(*piles) > 0.8


def test_geons_are_told_apart_at_any_tilt():
    names = ["cone", "barrel", "cuboid"]
    scenes = make_geon_scenes(3, names, shape=(160, 160), max_tilt=60, random_state=0)
    assert GeonDetector().fit(*make_solids(names)).score(*scenes) == 1


@pytest.mark.parametrize("stretch", [0.18, 0.5, 1.2], ids=["puck", "tin", "rod"])
def test_a_name_stands_for_a_family(basic, stretch):
    (cylinder,), _ = make_solids(["cylinder"])
    one = Solid(cylinder.vertices, cylinder.faces, stretch=(stretch, stretch))
    scenes, _ = make_solid_scenes(
        3,
        {"it": one},
        shape=(160, 160),
        n_objects=1,
        size_range=(100, 100),
        random_state=3,
    )
    found = np.concatenate([table[:1] for table in basic.predict(scenes)])
    assert found["label"].tolist() == 3 * ["cylinder"]
    assert np.median(found["stretch"]) == pytest.approx(stretch, rel=0.15)


@pytest.fixture(scope="module")
def tetrahedra():
    solids = {"it": Solid(CORNERS, FACES)}
    return make_solid_scenes(
        6, solids, shape=(160, 160), n_objects=1, size_range=(120, 120), random_state=0
    )


def test_the_turn_in_depth_is_told():
    profile = [(0, 0), (50, 0), (50, 8), (8, 8), (8, 35), (0, 35)]
    end = np.array([(0, k, k + 1) for k in range(1, 5)])
    sides = [(k, (k + 1) % 6, k + 6) for k in range(6)]
    faces = [*end, *(end + 6), *sides, *[(b, b + 6, c) for _, b, c in sides]]
    bracket = [(x, y, z) for z in (0, 30) for x, y in profile], faces
    scenes, truth = make_solid_scenes(
        6,
        {"it": Solid(*bracket)},
        shape=(200, 200),
        n_objects=1,
        size_range=(120, 120),
        random_state=4,
    )
    tables = GeonDetector().fit([bracket]).predict(scenes)
    errors = [
        np.degrees((rotation(found[0]).inv() * rotation(real[0])).magnitude())
        for found, real in zip(tables, truth, strict=True)
    ]
    assert np.median(errors) < 3  # A lone face fits in several ways.


def test_the_truth_is_drawn_where_it_was_rendered(tetrahedra):
    _, truth = tetrahedra
    detector = GeonDetector().fit([(CORNERS, FACES)])
    for table in truth:
        ((outline, _),) = detector.edges(table)
        box = *(outline.min(axis=0) + 0.5), *(outline.max(axis=0) + 0.5)
        np.testing.assert_allclose(box, boxes(table)[0], atol=2)


def test_a_mesh_may_be_in_any_units_order_and_form(tetrahedra):
    soup = 1e-4 * CORNERS[FACES[::-1, ::-1]].reshape(-1, 3) + 7
    other = SimpleNamespace(vertices=soup, faces=np.arange(12.0).reshape(4, 3))
    one, two = (
        np.concatenate(GeonDetector().fit([x]).predict(tetrahedra[0][:3]))
        for x in (Solid(CORNERS, FACES), other)
    )
    assert len(one)
    np.testing.assert_allclose(boxes(one), boxes(two), atol=2)


def test_hidden_edges_are_not_traced():
    """Of a cube seen along a diagonal, six edges are outline and three are creases."""
    detector, (row,) = (
        GeonDetector().fit(*make_solids(["cube"])),
        make_solid_scenes(1, ["cube"], n_objects=1, random_state=0)[1],
    )
    row[["angle", "tilt", "spin", "perspective"]] = 0, 35.26, 20, 0
    ((outline, creases),) = detector.edges(row)
    assert len(outline) / len(creases) == pytest.approx(2, rel=0.05)
    assert KDTree(creases).query([row["row"][0], row["col"][0]])[0] < 1


def test_a_fine_mesh_is_simplified_and_still_found(apart):
    rows, cols = np.indices((120, 120)).reshape(2, -1)
    up, around = np.pi * rows / 119, 2 * np.pi * cols / 120
    vertices = np.column_stack(
        [np.sin(up) * np.cos(around), np.cos(up), np.sin(up) * np.sin(around)]
    )
    a = np.arange(119 * 120)
    b = a - a % 120 + (a + 1) % 120
    faces = np.hstack([[a, b, a + 120], [b, b + 120, a + 120]]).T
    detector = GeonDetector().fit([(vertices, faces)], ["sphere"])
    assert len(detector._search().bank.models[0].mesh.faces) <= 3000
    scenes, truth = apart
    assert detector.score(scenes, [x[x["label"] == "sphere"] for x in truth]) == 1


def test_solids_mix_with_pictures(apart):
    scene, face = apart[0][0], data.astronaut()[60:180:2, 170:280:2] / 255
    scene = np.hstack([scene, data.astronaut()[:480:2, 100:400:2] / 255])
    detector = GeonDetector().fit([face, *make_solids(BASIC)[0]], ["face", *BASIC])
    table = detector.predict([scene])[0]
    assert {"face", *BASIC} == set(table["label"])
    assert np.array_equal(np.isnan(table["tilt"]), table["label"] == "face")
    assert list(detector.solids_) == [1, 2, 3]
    assert detector.saliency_maps([scene])[0].max(axis=(1, 2)).min() > 0.5
    assert all(len(outline) for outline, _ in detector.edges(table))
    assert detector.corners(table).shape == (len(table), 4, 2)


def test_photographs_and_flat_scenes_hold_none(basic):
    scenes = [
        data.gravel()[:200, :200],
        data.cat()[::2, ::2],
        np.zeros((90, 90)),
        np.eye(9),
    ]
    assert [len(x) for x in basic.predict(scenes)] == [0, 0, 0, 0]


def test_the_range_of_scales_holds(apart):
    scenes, truth = apart
    scale = truth[0]["scale"][truth[0]["label"] == "sphere"][0]
    for factor, count in (1, 1), (0.5, 0), (2, 0):
        scales = 0.9 * factor * scale, 1.1 * factor * scale
        detector = GeonDetector(scale_range=scales).fit(*make_solids(["sphere"]))
        assert len(detector.predict(scenes[:1])[0]) == count


def test_the_range_of_angles_holds():
    scene = np.pad(
        make_geons(["cone"], size=128, angle=90)[0], ((0, 0), (9, 9), (9, 9))
    )
    for angles, count in ((70, 110), 1), ((-20, 20), 0):
        detector = GeonDetector(angle_range=angles).fit(*make_solids(["cone"]))
        assert np.sum(detector.predict(scene)[0]["score"] > 0.6) == count


def test_missing_pixels_and_other_types(basic, apart):
    scene, truth = apart[0][0], apart[1][0]
    assert basic.score([np.uint16(4000 * scene)], [truth]) == 1
    scene, (top, left, bottom, right) = scene.copy(), boxes(truth)[0]
    scene[top:bottom, left:right] = np.nan
    assert basic.score([scene], [truth[1:]]) == 1


def test_saving_freezing_and_workers_change_nothing(basic, apart):
    saved = pickle.dumps(basic)
    assert b"_solid" not in saved  # It holds plain arrays, and names no private class.
    others = pickle.loads(saved).set_params(n_jobs=2), basic.freeze(apart[0])
    expected = np.concatenate(basic.predict(apart[0]))
    for other in others:
        assert np.array_equal(np.concatenate(other.predict(apart[0])), expected)


def test_plots(basic, apart):
    import matplotlib.pyplot as plt

    ax = plot_detections(basic, apart[0][0])
    assert len(ax.lines) == 2 * len(ax.texts) == 6
    assert len(plot_models(basic)) == 3
    scenes, truth = make_geon_scenes(1, ["cylinder"], random_state=0)
    assert len(plot_detections(basic, scenes[0], truth[0]).lines) == 3  # only boxes
    plt.close("all")


@pytest.mark.parametrize(
    ("vertices", "faces", "message"),
    [
        ([], [], "empty: it has no vertices"),
        (CORNERS, np.empty((0, 3), int), "empty: it has no faces"),
        (CORNERS[:, :2], FACES, r"shape \(n, 3\)"),
        (CORNERS, [(0, 1, 2, 3)], "three vertices of a triangle"),
        (CORNERS, [(0, 1, 2), (0, 1)], "all of one length"),
        (CORNERS, FACES + 1, r"faces\[1\] is \[1, 2, 4\].* 0 to 3"),
        (CORNERS, FACES - 1, r"faces\[0\]"),
        (CORNERS, FACES / 2, "whole numbers"),
        (CORNERS * [1, np.nan, 1], FACES, r"vertices\[0\] contains NaN"),
        (CORNERS * [1, 0, 0], FACES, "no area"),
        (CORNERS * 0, FACES, "no area"),
        (CORNERS.astype(str), FACES, "must be numbers"),
    ],
)
def test_a_malformed_mesh_is_refused(vertices, faces, message):
    with pytest.raises(ValueError, match=f"Model 1 .*{message}"):
        GeonDetector().fit([np.eye(20), (vertices, faces)])


@pytest.mark.parametrize(
    "solid",
    [
        Solid(CORNERS, FACES[:1]),
        Solid(CORNERS * [1, 0.03, 0.03], FACES),
        Solid(CORNERS, FACES, stretch=(0.05, 0.06)),
        Solid(CORNERS, FACES, stretch=(19, 20)),
    ],
    ids=["flat", "needle", "squashed", "drawn out"],
)
def test_an_odd_mesh_gives_a_sound_table(solid, apart):
    detector = GeonDetector(threshold=0.2, mirror=True).fit([solid])
    table = detector.predict([apart[0][0, ::2, ::2]])[0]
    assert np.isfinite(table.tolist()).all()


def test_other_mistakes():
    for lone in Solid(CORNERS, FACES), (CORNERS, FACES):
        with pytest.raises(ValueError, match=r"Pass \[mesh\]"):
            GeonDetector().fit(lone)
    with pytest.raises(ValueError, match='method="pose" only'):
        GeonDetector("window").fit(*make_solids(["cube"]))
    with pytest.raises(ValueError, match="stretch must be"):
        Solid(CORNERS, FACES, stretch=(2, 1))
    with pytest.raises(ValueError, match="names"):
        make_solids(["ball"])
