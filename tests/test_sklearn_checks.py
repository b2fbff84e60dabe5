"""scikit-learn's own estimator checks.

They feed rows of a few numbers, so the step that views a row as an image is replaced
by one that repeats it to fill an image. Every check of the input is the estimators'
own. They also compare predictions as numbers, so those of two are summed up.
"""

import numpy as np
import pytest
from sklearn.base import TransformerMixin
from sklearn.utils import estimator_checks

from sklilp import (
    GeonDetector,
    ILPTransformer,
    ImageIndex,
    JointStatsTransformer,
    PhaseGMM,
    TextureAnomalyDetector,
    TextureEncoder,
    TextureSegmenter,
)
from sklilp._input import _collection, _samples

SHAPE = (16, 16)


@pytest.fixture(autouse=True)
def any_row_fills_an_image(monkeypatch):
    def shape_rows(rows, image_shape):
        images = np.array([np.resize(row, image_shape) for row in rows])
        # Rows of one number would give blank images, which are no models.
        return images + np.tri(*image_shape, dtype=rows.dtype)

    for module in _collection, _samples:
        monkeypatch.setattr(module, "shape_rows", shape_rows)


class Detector(GeonDetector):
    def predict(self, X):
        return np.array([table["score"].sum() for table in super().predict(X)])

    def score(self, X, y=None):
        return self.predict(X).mean()


class Mixture(PhaseGMM, TransformerMixin):
    """PhaseGMM takes pyramids, so each row is first made one, as a pipeline does."""

    @staticmethod
    def pyramids(X):
        ilp = ILPTransformer(2, output="coefficients", image_shape=SHAPE)
        return ilp.fit_transform(X)

    def _check(self, X):
        return super()._check(self.pyramids(X))

    def predict(self, X):
        return np.array([labels.sum() for labels in super().predict(X)])

    def fit_predict(self, X, y=None):
        return np.array([labels.sum() for labels in super().fit_predict(X)])

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Segmenter(TextureSegmenter):
    """Each image's halves are painted as two classes, whatever `y` is."""

    def fit(self, X, y):
        if y is None:
            raise ValueError("requires y to be passed, but the target y is None")
        return super().fit(X, self.strokes(X))

    def strokes(self, X):
        return [1 + np.tri(*SHAPE, dtype=int)] * len(self._open(X, "grey"))

    def predict(self, X):
        return np.array([labels.sum() for labels in super().predict(X)])

    def predict_proba(self, X):
        return np.array(
            [shares.mean(axis=(0, 1)) for shares in super().predict_proba(X)]
        )

    def score(self, X, y):
        return super().score(X, self.strokes(X))


# Pyramids have no columns to count or to name.
ABOUT_COLUMNS = {
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_transformer_general",
}
TRANSFORMERS = [
    JointStatsTransformer(2, image_shape=SHAPE),
    JointStatsTransformer(2, output="raw", image_shape=SHAPE),
    JointStatsTransformer(
        2, output="raw", color=True, seamless=True, image_shape=SHAPE
    ),
    ILPTransformer(2, image_shape=SHAPE),
    TextureEncoder(2, image_shape=SHAPE, random_state=0),
]


def run_checks(estimator):
    """Return the errors of the checks that fail, by name, and how many pass."""
    results = estimator_checks.check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] == "failed"
    }
    return failed, sum(result["status"] == "passed" for result in results)


@pytest.mark.filterwarnings("ignore:Sample .* is far from the other images")
@pytest.mark.parametrize(
    "estimator",
    [
        *TRANSFORMERS,
        Detector(scale_range=(1, 1), image_shape=SHAPE),
        ImageIndex(max_rounds=1, image_shape=(64, 64)),
        Detector("window", n_scales=2, image_shape=SHAPE),
        TextureAnomalyDetector(0.5, image_shape=SHAPE),
        Segmenter(image_shape=SHAPE),
    ],
    ids=repr,
)
def test_estimator_checks(estimator):
    failed, n_passed = run_checks(estimator)
    assert failed == {}
    assert n_passed >= 37


def test_estimator_checks_of_the_mixture():
    failed, n_passed = run_checks(Mixture(1))
    assert {name: failed[name] for name in failed.keys() - ABOUT_COLUMNS} == {}
    assert n_passed >= 37


class TakesAnyColumns(ILPTransformer):
    def _open_new(self, X, form):
        return self._open(X, form)


class NeedsNoFit(ILPTransformer):
    def __sklearn_is_fitted__(self):
        return True


class MixesImages(ILPTransformer):
    def transform(self, X):
        rows = super().transform(X)
        return rows - rows.mean(axis=0)


@pytest.mark.parametrize(
    ("broken", "check"),
    [
        (TakesAnyColumns, "check_n_features_in_after_fitting"),
        (NeedsNoFit, "check_transformers_unfitted"),
        (MixesImages, "check_methods_subset_invariance"),
    ],
)
def test_a_broken_estimator_fails(broken, check):
    failed, _ = run_checks(broken(2, image_shape=SHAPE))
    assert check in failed


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
    ],
)
def test_checks_that_check_estimator_leaves_out(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)
