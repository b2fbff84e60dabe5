"""Scores for statistics, reconstructions and detections."""

from sklilp.metrics._detection import (
    detection_f1,
    detection_precision,
    detection_recall,
)
from sklilp.metrics._similarity import constraint_similarity

__all__ = [
    "constraint_similarity",
    "detection_f1",
    "detection_precision",
    "detection_recall",
]
