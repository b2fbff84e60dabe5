"""`inverse_transform` and `synthesize`, as users call them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklilp.steerable import JointStatsTransformer, joint_statistics, synthesize

SIZES = {"n_scales": 2, "n_orientations": 2, "neighborhood": 3}
IMAGES = np.random.default_rng(0).beta(2, 5, (3, 33, 40)).astype(np.float32)


def raw(**params):
    return JointStatsTransformer(**SIZES, output="raw", random_state=0).set_params(
        **params
    )


@pytest.fixture(scope="module")
def rows():
    return raw().fit_transform(IMAGES)


@pytest.fixture(scope="module")
def expected(rows):
    return raw().fit(IMAGES).inverse_transform(rows)


def test_images_have_the_fitted_size_or_a_chosen_one(rows, expected):
    assert expected.shape == IMAGES.shape
    assert raw().fit(IMAGES).inverse_transform(rows[:1], (21, 8)).shape == (1, 21, 8)


def test_each_image_answers_to_its_own_row(rows, expected):
    gaps = np.linalg.norm(raw().fit_transform(expected)[:, None] - rows, axis=2)
    assert gaps.argmin(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_precision_follows_the_rows_which_are_left_alone(rows, dtype):
    given = rows[:1].astype(dtype)
    assert raw().fit(IMAGES).inverse_transform(given).dtype == dtype
    np.testing.assert_array_equal(given, rows[:1])


def test_an_image_depends_on_neither_its_batch_nor_n_jobs(rows, expected):
    alone = raw().fit(IMAGES).inverse_transform(rows[2:])
    np.testing.assert_array_equal(alone, expected[2:])
    threaded = raw(n_jobs=2).fit(IMAGES).inverse_transform(rows)
    np.testing.assert_array_equal(threaded, expected)


def test_another_seed_gives_another_image(rows, expected):
    other = raw(random_state=1).fit(IMAGES).inverse_transform(rows[:1])
    assert abs(np.corrcoef(other.ravel(), expected[0].ravel())[0, 1]) < 0.2


def test_a_frame_is_read_by_its_names(expected):
    transformer = raw().set_output(transform="pandas")
    frame = transformer.fit_transform(IMAGES)
    shuffled = frame[frame.columns[::-1]].assign(label="gravel")
    np.testing.assert_array_equal(transformer.inverse_transform(shuffled), expected)
    unnamed = pd.DataFrame(frame.to_numpy())
    np.testing.assert_array_equal(transformer.inverse_transform(unnamed), expected)


def test_columns_left_out_may_be_given_or_not(rows):
    transformer = raw(constraints=["phase", "raw_correlation"])
    narrow = transformer.fit_transform(IMAGES[:1])
    np.testing.assert_array_equal(
        transformer.inverse_transform(narrow), transformer.inverse_transform(rows[:1])
    )


def test_a_pipeline_inverts():
    pipeline = make_pipeline(raw(), StandardScaler())
    images = pipeline.inverse_transform(pipeline.fit_transform(IMAGES))
    np.testing.assert_allclose(images.std((1, 2)), IMAGES.std((1, 2)), rtol=0.02)


@pytest.mark.parametrize("count", [1, 3])
def test_progress_bar(rows, count, capsys):
    transformer = raw().fit(IMAGES)
    transformer.inverse_transform(rows[:count])
    assert capsys.readouterr().err == ""
    transformer.set_params(verbose=1).inverse_transform(rows[:count])
    assert "100%" in capsys.readouterr().err


def test_more_steps_get_closer(rows):
    def gap(max_iter):
        images = synthesize(rows, (33, 40), max_iter=max_iter, random_state=0, **SIZES)
        return np.abs(joint_statistics(images, **SIZES) - rows)[:, -8:].sum()

    assert gap(30) < gap(1) / 2


@pytest.mark.parametrize("level", [0, 0.3, -1e6])
def test_a_flat_image_comes_back(level):
    flat = np.full((1, 16, 16), level)
    np.testing.assert_allclose(synthesize(joint_statistics(flat), (16, 16)), flat)


@pytest.mark.parametrize(
    "constraints", [["marginal", "magnitude"], ["raw_correlation"], ["phase"]]
)
@pytest.mark.parametrize(
    "source",
    [
        np.ones((16, 16)),
        np.indices((32, 32)).sum(axis=0) % 2,
        np.pad([[1.0]], 15),
        IMAGES[0, :8, :8],
        np.tile(IMAGES[0, :16], 10),
    ],
    ids=["flat", "checkerboard", "one pixel", "8x8", "strip"],
)
def test_odd_sources_give_finite_images(source, constraints):
    rows = joint_statistics([source])
    images = synthesize(
        rows, source.shape, constraints=constraints, max_iter=30, random_state=0
    )
    assert np.isfinite(images).all()


def test_unfitted(rows):
    with pytest.raises(NotFittedError):
        raw().inverse_transform(rows)


@pytest.mark.parametrize("color", [False, True])
def test_features_cannot_be_inverted(color):
    transformer = JointStatsTransformer(color=color)
    features = transformer.fit_transform(IMAGES)
    with pytest.raises(ValueError, match='needs output="raw"'):
        transformer.inverse_transform(features)


def test_mixed_sizes_need_a_shape(rows):
    transformer = raw().fit([IMAGES[0], IMAGES[1, :20]])
    with pytest.raises(ValueError, match="differed in size"):
        transformer.inverse_transform(rows)
    assert transformer.inverse_transform(rows[:1], (20, 20)).shape == (1, 20, 20)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[0], r"lone row as \[row\]"),
        (lambda rows: rows[:0], "not empty"),
        (lambda rows: IMAGES, r"shape \(n, n_statistics\)"),
        (lambda rows: rows[:, 1:], "a row has 62 raw statistics; got 61"),
        (lambda rows: rows * [[1], [np.nan], [1]], "Row 1 holds NaN"),
        (lambda rows: -rows, "Row 0 is not the raw statistics"),
    ],
)
def test_bad_rows(rows, spoil, message):
    with pytest.raises(ValueError, match=message):
        raw().fit(IMAGES).inverse_transform(spoil(rows))


@pytest.mark.parametrize(
    "shape", [64, (64,), (64, 64, 3), (7, 64), (64.0, 64), "64", (10**5, 10**5)]
)
def test_bad_shapes(rows, shape):
    with pytest.raises(ValueError, match="image_shape"):
        raw().fit(IMAGES).inverse_transform(rows, shape)


@pytest.mark.parametrize(
    "params", [{"max_iter": 0}, {"constraints": []}, {"n_jobs": 0}, {"verbose": "yes"}]
)
def test_bad_parameters(rows, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        synthesize(rows, (32, 32), **SIZES, **params)


def test_nothing_to_impose():
    rows = joint_statistics(IMAGES, n_scales=1)
    with pytest.raises(ValueError, match="needs n_scales of 2"):
        synthesize(rows, (32, 32), n_scales=1, constraints=["phase"])
