"""scikit-learn's own estimator checks.

They feed short rows of numbers, so each runs on a subclass that checks the rows as
scikit-learn expects and draws each as an image. They also compare predictions as
numbers, so those subclasses give one number for each table or map.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import TransformerMixin
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer, PhaseGMM
from sklilp.datasets import make_geons
from sklilp.ilp import interlevel_product

(CONE,), _ = make_geons(["cone"], size=32)


class FromRows:
    def draw(self, X, reset=False):
        if not reset:
            check_is_fitted(self)
        rows = validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])
        tiles = np.array([np.resize(row, CONE.shape) for row in rows])
        images = (CONE + 0.02 * np.tanh(tiles)).astype(rows.dtype)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.Series(list(images), index).to_frame()

    def fit(self, X, y=None):
        return super().fit(self.draw(X, reset=True))


class TransformsRows(FromRows, TransformerMixin):
    def fit_transform(self, X, y=None):
        return super().fit_transform(self.draw(X, reset=True))

    def transform(self, X):
        return super().transform(self.draw(X))


class JointStats(TransformsRows, JointStatsTransformer):
    pass


class ILP(TransformsRows, ILPTransformer):
    pass


class Mixture(TransformsRows, PhaseGMM):
    def draw(self, X, reset=False):
        return super().draw(X, reset).map(lambda image: interlevel_product(image, 2))

    def predict(self, X):
        return np.array([labels.sum() for labels in super().predict(self.draw(X))])

    def fit_predict(self, X, y=None):
        maps = super().fit_predict(self.draw(X, reset=True))
        return np.array([labels.sum() for labels in maps])

    def score(self, X, y=None):
        return super().score(self.draw(X))


class Detector(FromRows, GeonDetector):
    def fit(self, X, y=None):
        return GeonDetector.fit(self, self.draw(X, reset=True)[:1])

    def predict(self, X):
        return np.array([t["score"].sum() for t in super().predict(self.draw(X))])

    def score(self, X, y=None):
        return self.predict(X).mean()


@pytest.mark.parametrize(
    "estimator",
    [JointStats(), ILP(), Mixture(1), Detector(scale_range=(1, 1)), Detector("window")],
    ids=repr,
)
def test_estimator_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None, on_fail=None)
    failed = [
        (r["check_name"], r["exception"]) for r in results if r["status"] == "failed"
    ]
    assert not failed
    assert sum(result["status"] == "passed" for result in results) >= 38


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", [JointStats(), ILP(), Mixture(1)], ids=repr)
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
