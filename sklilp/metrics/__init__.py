"""Scores for statistics, reconstructions, lines and detections."""

from sklilp.detection import (
    detection_f1,
    detection_precision,
    detection_recall,
)
from sklilp.ilp import line_f1, line_precision, line_recall
from sklilp.metrics._reconstruction import ilp_correlation, ilp_mean_squared_error
from sklilp.steerable import constraint_similarity

__all__ = [
    "constraint_similarity",
    "detection_f1",
    "detection_precision",
    "detection_recall",
    "ilp_correlation",
    "ilp_mean_squared_error",
    "line_f1",
    "line_precision",
    "line_recall",
]
