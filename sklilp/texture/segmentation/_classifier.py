"""Any scikit-learn classifier, as probabilities for rows of cells."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone, is_classifier

from sklilp._core import ROUNDING, FloatArray

_RIDGE = 0.2  # added to the variances of standardised columns, for few rows


class CellClassifier(NamedTuple):
    """A user's `estimator`, or else the default's `weights`, on standardised rows."""

    means: FloatArray  # (d,)
    scales: FloatArray  # (d,)
    weights: FloatArray | None  # (d + 1, k), ending with the intercepts
    estimator: Any

    def probabilities(self, rows: FloatArray) -> FloatArray:
        """Return (n, k) for (n, d) rows. A classifier that has none gives 0 and 1."""
        rows = (rows - self.means) / self.scales
        if self.weights is not None:
            return softmax(rows @ self.weights[:-1] + self.weights[-1], axis=1)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(rows)
        predicted = self.estimator.predict(rows)
        return (predicted[:, None] == self.estimator.classes_).astype(float)


def check_classifier(classifier: Any) -> None:
    is_estimator = hasattr(classifier, "fit") and not isinstance(classifier, type)
    if classifier is not None and not (is_estimator and is_classifier(classifier)):
        raise ValueError(
            "classifier must be None or a scikit-learn classifier, such as "
            f"RandomForestClassifier(); got {classifier!r:.200}."
        )


def fit_classifier(
    classifier: Any, rows: FloatArray, labels: NDArray[Any]
) -> CellClassifier:
    """Fit a copy of a classifier to (n, d) rows, or for None a linear discriminant."""
    means, deviations = rows.mean(axis=0), rows.std(axis=0)
    scales = np.where(deviations > ROUNDING * abs(means), deviations, 1)
    rows = (rows - means) / scales
    if classifier is None:
        return CellClassifier(means, scales, _discriminant(rows, labels), None)
    return CellClassifier(means, scales, None, clone(classifier).fit(rows, labels))


def _discriminant(rows: FloatArray, labels: NDArray[Any]) -> FloatArray:
    """Return (d + 1, k) weights. scikit-learn's take as long as all the rest of `fit`.

    All classes are equally likely: a stroke's length says nothing of its area.
    """
    is_of = labels[:, None] == np.unique(labels)
    centres = rows.T @ is_of / is_of.sum(axis=0)
    residuals = rows - is_of @ centres.T
    covariance = residuals.T @ residuals / len(rows)
    weights = np.linalg.solve(covariance + _RIDGE * np.eye(len(covariance)), centres)
    return np.vstack([weights, -np.sum(centres * weights, axis=0) / 2])
