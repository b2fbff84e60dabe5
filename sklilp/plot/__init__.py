"""Pictures of coefficients, clusters and detections."""

from sklilp.plot._clusters import plot_clusters
from sklilp.plot._detection import plot_detections, plot_models, plot_saliency
from sklilp.plot._ilp import plot_ilp
from sklilp.plot._search import plot_matches

__all__ = [
    "plot_clusters",
    "plot_detections",
    "plot_ilp",
    "plot_matches",
    "plot_models",
    "plot_saliency",
]
