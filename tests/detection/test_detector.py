import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklilp import GeonDetector
from sklilp._input import check_images
from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.detection import _search

BOX = ["top", "left", "bottom", "right"]
Part = enum.StrEnum("Part", ["BOLT", "NUT"])


def test_tables_match_the_truth_best_first(detector, upright):
    scenes, truth = upright
    for table, objects in zip(detector.predict(scenes), truth, strict=True):
        assert table.dtype == objects.dtype
        assert (np.diff(table["score"]) <= 0).all()
        assert (table["score"] <= 1).all()
        found, expected = (
            pd.DataFrame(t).sort_values("label") for t in (table, objects)
        )
        assert_array_equal(found[["label", "model"]], expected[["label", "model"]])
        assert_allclose(
            found[["row", "col", *BOX]], expected[["row", "col", *BOX]], atol=3
        )


def test_boxes_follow_turned_and_resized_objects(models, names):
    search = GeonDetector("window").fit(models, names)._search()
    search._choose = lambda true_poses: true_poses
    _, truth = make_geon_scenes(5, names, scale_range=(0.7, 1.5), random_state=1)
    for objects in truth:
        found = search.select(objects, check_images([np.zeros((256, 256))]).raster(0))
        assert_allclose(found[BOX].tolist(), objects[BOX].tolist(), atol=2)
        cut = search.select(objects, check_images([np.zeros((100, 100))]).raster(0))
        assert_array_equal(cut[BOX].tolist(), np.minimum(found[BOX].tolist(), 100))


def test_as_the_last_step_of_a_pipeline(detector, models, names, upright):
    scenes, truth = upright
    pipe = make_pipeline(FunctionTransformer(np.negative), clone(detector))
    pipe.fit(-models, names)
    assert_array_equal(pipe.predict(-scenes[:1])[0], detector.predict(scenes[:1])[0])
    assert pipe.score(-scenes[:1], truth[:1]) == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a much longer name"],
        [7, -1],
        [0.5, 2.0],
        [True, False],
        [1, "1"],
        [None, 2.5],
        [("bolt", 8), ("nut", 8)],
        [Part.BOLT, Part.NUT],
    ],
)
def test_labels_come_back_as_given(models, labels):
    detector = GeonDetector("window").fit(models[:2], labels)
    found = [table["label"].tolist()[0] for table in detector.predict(models[:2])]
    assert found == labels
    assert list(map(type, found)) == list(map(type, labels))
    assert detector.score(models[:2], [[(label, 31, 31)] for label in labels]) == 1


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["b", "a"], index=[5, 3]),
        pd.Categorical(["b", "a"]),
        pd.DataFrame({"label": ["b", "a"]}),
        {"b": 0, "a": 0}.keys(),
    ],
)
def test_labels_in_other_containers(models, labels):
    assert GeonDetector("window").fit(models[:2], labels).labels_.tolist() == ["b", "a"]


def test_models_may_share_a_label_and_differ_in_size(detector, models, upright):
    scenes, truth = upright
    pictures = [models[0][4:-4, 12:-12], models[1], models[1], models[2]]
    detector.fit(pictures, ["round", "round", "round", "bent"])
    (table,) = detector.predict(scenes[:1])
    assert sorted(table["label"]) == ["bent", "round", "round"]
    renamed = [
        ("bent" if label == "bent_cuboid" else "round", row, col)
        for label, row, col in truth[0][["label", "row", "col"]].tolist()
    ]
    assert detector.score(scenes[:1], [renamed]) == 1


def test_cut_outs_serve_as_models(detector, names, upright):
    scenes, truth = upright
    assert (
        detector.fit(*make_geons(names, alpha=True)).score(scenes[:2], truth[:2]) == 1
    )


def test_a_match_lies_within_a_quarter_of_the_models_side(models):
    detector = GeonDetector("window").fit(models[:1], ["cylinder"])
    near, far = ([("cylinder", 31.5, 31.5 + shift)] for shift in (15, 17))
    scenes = models[[0, 0]]
    assert detector.score(scenes, [near, far]) == 0.5
    assert detector.score(scenes, [near, far], sample_weight=[3, 1]) == 0.75


def test_flat_and_small_scenes_give_empty_tables(detector, upright):
    scenes = [np.zeros((99, 99)), np.full((70, 130), 0.7), np.eye(8), np.eye(8, 900)]
    dtype = upright[1][0].dtype
    for table in detector.predict(scenes):
        assert table.shape == (0,)
        assert table.dtype == dtype
    assert len(detector.set_params(threshold=0).predict(scenes[:1])[0]) == 0
    for maps in detector.saliency_maps([*scenes, np.eye(16, 900)]):
        assert len(maps) == 3
        assert np.isfinite(maps).all()


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (1e6, 0), (1, 1000)])
def test_models_and_scenes_in_any_units(detector, models, names, upright, gain, offset):
    scenes, truth = upright
    detector.fit(gain * models + offset, names)
    assert detector.score(gain * scenes[:1] + offset, truth[:1]) == 1


def test_saliency_maps_cover_the_scene_and_peak_on_the_objects(detector, names):
    shape = (203, 330)
    scenes, (truth,) = make_geon_scenes(
        1, names, shape=shape, max_angle=0, gap=40, random_state=0
    )
    (maps,) = detector.saliency_maps(scenes)
    assert 0 <= maps.min() <= maps.max() <= 1
    for geon in truth:
        scores = maps[geon["model"]]
        peak = np.add(np.unravel_index(scores.argmax(), scores.shape), 0.5)
        assert_allclose(
            peak * shape / scores.shape, (geon["row"], geon["col"]), atol=20
        )


@pytest.mark.parametrize("n_scenes", [1, 3])
def test_results_depend_on_neither_batch_nor_workers(detector, upright, n_scenes):
    scenes = upright[0][:n_scenes]
    alone = [detector.predict([scene])[0] for scene in scenes]
    assert_array_equal(detector.set_params(n_jobs=2).predict(scenes), alone)


def test_a_fitted_detector_holds_only_plain_arrays(detector, models, upright):
    fitted = {name for name in vars(detector) if name not in detector.get_params()}
    assert fitted == {
        "labels_",
        "models_",
        "pixel_scale_",
        "_given_silhouettes",
        "_meshes",
    }
    assert not np.shares_memory(detector.models_[0], models)
    saved = pickle.dumps(detector)
    expected = detector.predict(upright[0][:1])
    _search._pose_bank.cache_clear()
    _search._window_bank.cache_clear()
    assert_array_equal(pickle.loads(saved).predict(upright[0][:1]), expected)


def test_banks_are_built_once_and_few_are_kept(models):
    detector = GeonDetector("window").fit(models)
    built = _search._window_bank.cache_info().misses
    clone(detector).fit(models.copy()).predict(models)
    assert _search._window_bank.cache_info().misses == built
    for side in range(40, 50):
        detector.fit(models[:, :side])
    assert _search._window_bank.cache_info().currsize <= 4


def test_scenes_with_their_truth_are_sent_to_freeze(upright):
    scenes, truth = upright
    triples = [table[["label", "row", "col"]].tolist() for table in truth]
    frames = list(map(pd.DataFrame, truth))
    for y in [
        truth,
        np.stack(truth),
        frames,
        triples,
        tuple(map(tuple, triples)),
        [[]] * 4,
    ]:
        with pytest.raises(
            ValueError, match=r"GridSearchCV\(detector.freeze\(scenes\)"
        ):
            GeonDetector().fit(scenes, y)


@pytest.mark.parametrize(
    ("labels", "message"),
    [("abc", "must be a list"), ([1, 2], "has 2 for 3"), ([1, 2, np.nan], "NaN")],
)
def test_bad_labels_are_named(models, labels, message):
    with pytest.raises(ValueError, match=message):
        GeonDetector().fit(models, labels)


def test_a_blank_model_is_refused_and_the_detector_stays_usable(
    detector, models, upright
):
    with pytest.raises(ValueError, match=r"Model 1 .* blank"):
        detector.fit([models[0], np.ones((64, 64))], ["a", "b"])
    assert detector.score(upright[0][:1], upright[1][:1]) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("method", "sift"),
        ("threshold", 85),
        ("threshold", np.nan),
        ("scale_range", 1.2),
        ("scale_range", (2, 1)),
        ("scale_range", (0, 1)),
        ("angle_range", 10),
        ("angle_range", (350, 10)),
        ("polarity", "yes"),
        ("mirror", 1),
        ("color", None),
        ("max_overlap", 50),
        ("max_detections", 0),
        ("weights", (1, 1, 1)),
        ("weights", (1, 1, 1, -1)),
        ("weights", (0, 0, 0, 0)),
        ("n_scales", 0),
        ("step", 0.5),
        ("smoothing", -1),
        ("n_jobs", 0),
    ],
)
def test_bad_parameters_are_named(models, name, value):
    with pytest.raises(ValueError, match=name):
        GeonDetector(**{name: value}).fit(models)
    with pytest.raises(ValueError, match=name):
        GeonDetector("window").fit(models).set_params(**{name: value}).predict(models)


@pytest.mark.parametrize("call", ["predict", "saliency_maps", "freeze"])
def test_unfitted_calls_are_refused(models, call):
    with pytest.raises(NotFittedError):
        getattr(GeonDetector(), call)(models)


@pytest.mark.parametrize("missing", [np.nan, pd.NA])
def test_a_missing_label_is_refused(models, missing):
    with pytest.raises(ValueError, match="missing value"):
        GeonDetector("window").fit(models, ["a", "b", missing])


@pytest.mark.parametrize("call", ["predict", "saliency_maps", "freeze"])
@pytest.mark.parametrize(("method", "count"), [("pose", "2/2"), ("window", "3/3")])
def test_progress_counts_the_parts_of_a_lone_scene(models, method, count, call, capsys):
    scene = np.pad(models[0], [(8, 8), (300, 300)])
    getattr(GeonDetector(method, verbose=1).fit(models), call)([scene])
    assert count in capsys.readouterr().err


def test_a_new_fit_forgets_the_old_columns(models):
    detector = GeonDetector("window", image_shape=models[0].shape)
    detector.fit(pd.DataFrame(models.reshape(3, -1)).add_prefix("pixel"))
    assert detector.n_features_in_ == models[0].size
    assert not hasattr(detector.fit(models), "feature_names_in_")
