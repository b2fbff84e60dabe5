"""PhaseGMM's methods, their agreement with each other, and what they refuse."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.stats import multivariate_normal
from skimage.data import camera
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklilp import ILPTransformer, PhaseGMM
from sklilp.datasets import make_segments
from sklilp.ilp import ILPPyramid, interlevel_product

ROWS, COLS = np.mgrid[:96, :96]
DEGENERATE = {
    "flat": np.full((40, 40), 0.3),
    "grating": np.sin(0.8 * COLS),
    "oblique grating": np.sin(0.5 * COLS + 0.4 * ROWS),
    "finest checkerboard": (ROWS + COLS) % 2 * 1.0,
    "checkerboard": (ROWS // 8 + COLS // 8) % 2 * 1.0,
    "pixel": 1.0 * ((ROWS == 40) & (COLS == 41)),
    "step": 1000.0 + (COLS > 45),
    "ramp": COLS / 96,
    "tiny": np.random.default_rng(0).random((8, 8)),
    "strip": np.random.default_rng(0).random((16, 900)),
}


@pytest.fixture(scope="module")
def X():
    crops = [camera()[64:192, 128:256], camera()[200:301, 220:370]]
    return [interlevel_product(crop / 255, 3) for crop in crops]


@pytest.fixture(scope="module")
def gmm(X):
    return PhaseGMM(4, levels=(3, 2)).fit(X)


def test_the_table_has_its_fields_and_counts(gmm):
    frame = pd.DataFrame(gmm.clusters_[0])
    assert " ".join(frame.columns) == (
        "level subband row col angle length width phase kind weight mass dominant "
        "parent cov_rr cov_rc cov_cc"
    )
    groups = frame.groupby(["level", "subband"])
    assert groups.size().tolist() == [4] * 12
    assert groups["weight"].sum().between(0, 1).all()
    assert frame["angle"].between(0, 180, inclusive="left").all()
    assert (frame["length"] >= frame["width"]).all()


def test_an_image_does_not_depend_on_what_was_fitted_or_on_workers(gmm, X):
    other = PhaseGMM(4, levels=[2, 3], n_jobs=2).fit(X[:1])
    for table, expected in zip(
        other.describe(X[::-1]), gmm.clusters_[::-1], strict=True
    ):
        np.testing.assert_array_equal(table, expected)


def test_the_table_alone_gives_the_reconstruction(gmm, X):
    table, regenerated = gmm.clusters_[1], gmm.reconstruct(X)[1]
    assert (regenerated.levels, regenerated.image_shape) == ((2, 3), (101, 150))
    expected = np.zeros_like(X[1][2])
    pixels = np.moveaxis(np.indices(expected.shape[:2]), 0, -1) * 4 + 1.5
    for c in table[table["level"] == 2]:
        covariance = [[c["cov_rr"], c["cov_rc"]], [c["cov_rc"], c["cov_cc"]]]
        density = 16 * multivariate_normal.pdf(pixels, [c["row"], c["col"]], covariance)
        phasor = np.exp(1j * np.radians(c["phase"]))
        expected[..., c["subband"]] += c["mass"] * phasor * density
    np.testing.assert_allclose(
        regenerated[2], expected, atol=0.005 * abs(expected).max()
    )


def test_predict_points_at_rows_of_the_table():
    images, _ = make_segments(shape=(250, 301), random_state=0)
    X = ILPTransformer(output="coefficients").fit_transform(images)
    gmm = PhaseGMM("auto", levels=(2, 3))
    (labels,) = gmm.fit_predict(X)
    np.testing.assert_array_equal(gmm.predict(X)[0], labels)
    assert labels.shape == (63, 76, 6)
    assert (labels == -1).mean() > 0.95
    (table,) = gmm.clusters_
    assert set(table["level"][labels[labels >= 0]]) == {2}
    for index in np.flatnonzero(table["level"] == 2):
        row, col, subband = table[["row", "col", "subband"]][index]
        assert labels[int(row + 0.5) // 4, int(col + 0.5) // 4, subband] == index


def test_rows_are_named(gmm, X):
    frame = PhaseGMM(4, levels=(2, 3)).set_output(transform="pandas").fit_transform(X)
    np.testing.assert_array_equal(frame, gmm.transform(X))
    assert frame.shape == (2, 2 * 53)
    assert frame.columns.is_unique
    np.testing.assert_allclose(frame.filter(regex="level2.*share").sum(axis=1), 1)


def test_a_row_does_not_jump_when_clusters_swap_rank():
    def pyramid(ratio):
        chi = np.zeros((32, 32, 6), complex)
        chi[6:8, 4:14, 0], chi[22:24, 14:24, 0] = 1, 1j * ratio
        return ILPPyramid({2: chi}, (128, 128))

    gmm = PhaseGMM(2)
    before, after = gmm.fit_transform([pyramid(0.99), pyramid(1.01)])
    assert [table["kind"][0] for table in gmm.clusters_] == ["edge", "ridge"]
    np.testing.assert_allclose(before, after, atol=0.03)


def test_rows_feed_a_classifier():
    images = np.concatenate(
        [
            make_segments(20, 2, shape=(128, 128), phases=[phase], random_state=seed)[0]
            for seed, phase in enumerate([0, 90, -90])
        ]
    )
    pipe = make_pipeline(
        ILPTransformer(2, output="coefficients"),
        PhaseGMM(3),
        StandardScaler(),
        LogisticRegression(),
    )
    assert cross_val_score(pipe, images, np.repeat(range(3), 20), cv=3).mean() > 0.9


def test_score_is_a_weighted_mean(gmm, X):
    first, second = gmm.score(X[:1]), gmm.score(X[1:])
    assert gmm.score(X, sample_weight=[3, 1]) == pytest.approx((3 * first + second) / 4)
    with pytest.raises(ValueError, match="must be 2 numbers"):
        gmm.score(X, sample_weight=[1])


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pd.DataFrame])
def test_pyramids_come_in_any_container(gmm, X, container):
    assert gmm.score(container(X)) == gmm.score(X)


@pytest.mark.parametrize("n_components", [10, "auto", 0.5])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_images_give_finite_results(name, n_components):
    X = [interlevel_product(DEGENERATE[name].astype(np.float32), 3)]
    gmm = PhaseGMM(n_components, levels=(2, 3))
    assert np.isfinite(gmm.fit_transform(X)).all()
    assert np.isfinite(gmm.score(X))
    assert np.isfinite(gmm.reconstruct(X)[0][2]).all()
    if name == "flat":
        assert len(gmm.clusters_[0]) == 0
        assert (gmm.predict(X)[0] == -1).all()


def test_rounding_errors_on_a_flat_image_are_no_features():
    image = np.random.default_rng(0).normal(0.3, 1e-9, (64, 64))
    assert not PhaseGMM().fit_transform([interlevel_product(image, 2)]).any()


def test_the_pyramids_are_left_as_they_were(X):
    chi = X[0][2].astype(np.complex64)
    chi.flags.writeable = False
    assert len(PhaseGMM(3).fit([ILPPyramid({2: chi}, (128, 128))]).clusters_[0]) == 18


@pytest.mark.parametrize("backend", ["sequential", "loky"])
def test_too_few_rounds_warn_in_the_caller(X, backend):
    gmm = PhaseGMM(max_iter=1, n_jobs=2)
    with parallel_config(backend), pytest.warns(ConvergenceWarning, match="2 image"):
        gmm.fit(X)
    assert (gmm.n_iter_, gmm.converged_) == (1, False)


def test_a_share_out_of_reach_warns():
    X = [interlevel_product(DEGENERATE["tiny"], 1)]
    with pytest.warns(ConvergenceWarning, match="a share below"):
        PhaseGMM(1 - 1e-12, levels=(1,)).fit(X)


def test_verbose_shows_progress(X, capsys):
    PhaseGMM(1, verbose=1).fit(X)
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_components", bad) for bad in (0, 1.0, 2.5, True, "all", None, np.nan)],
        *[("levels", bad) for bad in (2, (), (0,), (2, 2), (1.5,), "2")],
        ("max_iter", 0),
        ("tol", -1),
        ("n_jobs", 0),
        ("verbose", "yes"),
    ],
)
def test_bad_parameters_are_named(X, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        PhaseGMM(**{name: value}).fit(X)


@pytest.mark.parametrize(
    "bad",
    [np.ones((3, 20)), np.ones((2, 16, 16)), pd.DataFrame(np.eye(3)), ["a.png"], None],
)
def test_rows_and_images_are_shown_the_right_line(bad):
    with pytest.raises(ValueError, match=r'ILPTransformer\(output="coefficients"\)'):
        PhaseGMM().fit(bad)


def test_a_refusal_names_its_cause_and_keeps_the_fit(X):
    gmm = PhaseGMM(1, levels=(3,)).fit(X)
    tables = gmm.clusters_
    for bad, message in [
        (X[0], r"Pass \[pyramid\]"),
        ([], "empty"),
        ([X[0], ILPPyramid({2: X[0][2]}, (128, 128))], "level 3, but sample 1"),
        ([ILPPyramid({3: X[0][3] * np.nan}, (128, 128))], "Sample 0 has NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            gmm.fit(bad)
    assert gmm.clusters_ is tables


@pytest.mark.parametrize(
    "method", ["describe", "predict", "transform", "reconstruct", "score"]
)
def test_methods_need_a_fit(X, method):
    with pytest.raises(NotFittedError):
        getattr(PhaseGMM(), method)(X)
