"""Any scikit-learn classifier, as probabilities for rows of cells."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from sklilp._core import FloatArray

_C = 0.3  # Strokes give few rows, of which neighbours overlap.
_TOLERANCE = 5e-3  # A closer fit takes far longer, and gains 0.3% of the pixels.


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
    """Fit a copy of a classifier. The default, for None, is kept as plain arrays."""
    scaler = StandardScaler().fit(rows)
    means, scales = scaler.mean_, scaler.scale_
    rows = (rows - means) / scales
    if classifier is not None:
        return CellClassifier(means, scales, None, clone(classifier).fit(rows, labels))
    # A long stroke says no more of how common its class is than a short one.
    model = LogisticRegression(
        C=_C, class_weight="balanced", tol=_TOLERANCE, max_iter=1000
    ).fit(rows, labels)
    weights = np.vstack([model.coef_.T, model.intercept_])
    if weights.shape[1] == 1:  # Two classes share one column.
        weights = np.hstack([np.zeros_like(weights), weights])
    return CellClassifier(means, scales, weights, None)
