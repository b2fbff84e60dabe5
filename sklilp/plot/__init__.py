"""Pictures of coefficients, clusters, lines and detections."""

from sklilp.plot._clusters import plot_clusters
from sklilp.plot._detection import plot_detections, plot_models, plot_saliency
from sklilp.plot._ilp import plot_ilp
from sklilp.plot._lines import plot_line_maps, plot_segments

__all__ = [
    "plot_clusters",
    "plot_detections",
    "plot_ilp",
    "plot_line_maps",
    "plot_models",
    "plot_saliency",
    "plot_segments",
]
