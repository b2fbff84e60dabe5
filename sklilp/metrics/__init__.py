"""Scores for statistics, reconstructions, detections and maps."""

from sklilp.detection import detection_f1, detection_precision, detection_recall
from sklilp.ilp import line_f1, line_precision, line_recall
from sklilp.metrics._importance import group_importance
from sklilp.metrics._maps import border_accuracy, per_region_overlap
from sklilp.metrics._reconstruction import ilp_correlation, ilp_mean_squared_error
from sklilp.steerable import constraint_similarity

__all__ = [
    "border_accuracy",
    "constraint_similarity",
    "detection_f1",
    "detection_precision",
    "detection_recall",
    "group_importance",
    "ilp_correlation",
    "ilp_mean_squared_error",
    "line_f1",
    "line_precision",
    "line_recall",
    "per_region_overlap",
]
