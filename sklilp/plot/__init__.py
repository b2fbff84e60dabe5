"""Pictures of what the estimators find."""

from sklilp.plot._clusters import plot_clusters
from sklilp.plot._detection import plot_detections, plot_models, plot_saliency
from sklilp.plot._ilp import plot_ilp
from sklilp.plot._lines import plot_line_maps, plot_segments
from sklilp.plot._search import plot_matches
from sklilp.plot._surfaces import plot_anomalies, plot_segmentation
from sklilp.plot._words import plot_words

__all__ = [
    "plot_anomalies",
    "plot_clusters",
    "plot_detections",
    "plot_ilp",
    "plot_line_maps",
    "plot_matches",
    "plot_models",
    "plot_saliency",
    "plot_segmentation",
    "plot_segments",
    "plot_words",
]
