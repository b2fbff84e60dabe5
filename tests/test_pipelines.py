"""The estimators among scikit-learn's other tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from skimage import data
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer, PhaseGMM
from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.ilp import ILPPyramid


@pytest.fixture(scope="module")
def textures():
    photos = [data.brick(), data.grass(), data.gravel()]
    corners = [(row, col) for row in range(0, 448, 112) for col in (0, 200, 400)]
    crops = [photo[r : r + 64, c : c + 64] for photo in photos for r, c in corners]
    return crops, np.repeat(["brick", "grass", "gravel"], len(corners))


def classifier(*steps, **options):
    return make_pipeline(*steps, StandardScaler(), LogisticRegression(), **options)


def test_the_union_classifies_photographs_in_a_parallel_search(textures):
    model = classifier(make_union(JointStatsTransformer(), ILPTransformer()))
    grid = {"featureunion__ilptransformer__n_levels": [2, 4]}
    search = GridSearchCV(model, grid, cv=3, n_jobs=2, error_score="raise")
    assert search.fit(*textures).best_score_ > 0.95


def test_clusters_feed_a_classifier(textures):
    model = classifier(ILPTransformer(output="coefficients"), PhaseGMM(4))
    assert cross_val_score(model, *textures, cv=3, error_score="raise").mean() > 0.6


@pytest.mark.parametrize("job", ["joint", "ilp", "clusters"], indirect=True)
@pytest.mark.parametrize("library", [pd, pl])
def test_frame_output(job, library, scenes):
    estimator = job.make().set_output(transform=library.__name__)
    with config_context(transform_output=library.__name__):
        by_config = job.make().fit_transform(scenes)
    for frame in (
        estimator.fit_transform(scenes),
        estimator.transform(scenes),
        by_config,
    ):
        assert isinstance(frame, library.DataFrame)
        assert list(frame.columns) == list(
            job.last_step(estimator).get_feature_names_out()
        )
        assert len(set(frame.columns)) == frame.shape[1]
        assert_array_equal(frame.to_numpy(), job.run(scenes))


def test_pyramids_stay_a_list_and_the_choice_of_frame_is_kept(scenes):
    ilp = ILPTransformer(output="coefficients").set_output(transform="pandas")
    assert all(isinstance(pyramid, ILPPyramid) for pyramid in ilp.fit_transform(scenes))
    frame = ilp.set_params(output="features").fit_transform(scenes)
    assert isinstance(frame, pd.DataFrame)


@pytest.fixture(params=["path", ["path"]], ids=["series", "frame"])
def column(request):
    probe = FunctionTransformer(np.vstack, feature_names_out=lambda *_: ["x"])
    probe.set_output(transform="pandas")
    if request.param == "path" and probe.fit_transform(pd.Series({7: 0})).index[0] != 7:
        pytest.skip("This scikit-learn drops the index of a Series.")
    return request.param


@pytest.mark.parametrize("globally", [False, True])
def test_clusters_keep_the_index_beside_other_columns(column, globally, paths):
    frame = pd.DataFrame({"path": paths, "age": range(6)}, index=[5, 3, 1, 0, 2, 9])
    clusters = make_pipeline(ILPTransformer(output="coefficients"), PhaseGMM(2))
    expected = np.column_stack([clusters.fit_transform(paths), frame["age"]])
    both = make_column_transformer((clusters, column), remainder="passthrough")
    both.set_output(transform=None if globally else "pandas")
    with config_context(transform_output="pandas" if globally else "default"):
        for result in both.fit_transform(frame), both.transform(frame):
            assert result.index.equals(frame.index)
            assert_array_equal(result, expected)


def test_a_series_gives_a_list_of_pyramids_by_default(paths):
    pyramids = ILPTransformer(output="coefficients").fit_transform(pd.Series(paths))
    assert isinstance(pyramids, list)


def test_a_column_of_paths(transformer, column, scenes, paths):
    frame = pd.DataFrame(
        {"path": map(str, paths), "age": range(6)}, index=list("abcdef")
    )
    both = make_column_transformer((transformer, column), remainder="passthrough")
    result = both.set_output(transform="pandas").fit_transform(frame)
    assert list(result.index) == list("abcdef")
    assert list(result.columns) == list(both.get_feature_names_out())
    assert_array_equal(result.iloc[:, :-1], transformer.fit_transform(scenes))


def test_flat_columns_in_another_order_are_refused(transformer, scenes):
    frame = pd.DataFrame(scenes[:, :8, :8].reshape(6, 64)).add_prefix("pixel")
    transformer.set_params(image_shape=(8, 8)).fit(frame)
    with pytest.raises(ValueError, match="feature names"):
        transformer.transform(frame.iloc[:, ::-1])


def test_a_new_fit_forgets_the_old_columns(transformer, scenes):
    frame = pd.DataFrame(scenes[:, :8, :8].reshape(6, 64)).add_prefix("pixel")
    transformer.set_params(image_shape=(8, 8)).fit(frame)
    transformer.set_params(image_shape=None).fit(scenes)
    assert not hasattr(transformer, "n_features_in_")
    assert not hasattr(transformer, "feature_names_in_")
    transformer.set_params(image_shape=scenes[0].shape)
    rows = transformer.transform(scenes.reshape(6, -1))
    assert_array_equal(rows, transformer.transform(scenes))


def test_metadata_routing(textures):
    names = ["cylinder", "cone"]
    scenes, truth = make_geon_scenes(2, names, random_state=0)
    jobs = [
        (classifier(JointStatsTransformer()), textures, textures),
        (classifier(ILPTransformer()), textures, textures),
        (
            make_pipeline(ILPTransformer(output="coefficients"), PhaseGMM(2)),
            [scenes],
            [scenes],
        ),
        (make_pipeline(GeonDetector()), make_geons(names), (scenes, truth)),
    ]
    for pipeline, train, test in jobs:
        expected = pipeline.fit(*train).score(*test)
        with config_context(enable_metadata_routing=True):
            assert pipeline.fit(*train).score(*test) == expected


@pytest.mark.parametrize("output", ["features", "coefficients"])
def test_pipeline_memory_saves_the_second_reading(output, paths, tmp_path, monkeypatch):
    last = StandardScaler() if output == "features" else PhaseGMM(2)
    cached = make_pipeline(ILPTransformer(output=output), last, memory=str(tmp_path))
    first = cached.fit_transform(paths)
    monkeypatch.delattr("PIL.Image.open")
    assert_array_equal(cached.fit_transform(paths), first)
