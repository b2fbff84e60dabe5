from . import datasets, detection, ilp, metrics, plot, search, steerable
from ._base import transform_maps, transform_regions
from ._input import MaskedImage
from .detection import GeonDetector
from .ilp import ILPTransformer, PhaseGMM
from .search import ImageIndex
from .steerable import JointStatsTransformer

__version__: str
__all__ = [
    "GeonDetector",
    "ILPTransformer",
    "ImageIndex",
    "JointStatsTransformer",
    "MaskedImage",
    "PhaseGMM",
    "datasets",
    "detection",
    "ilp",
    "metrics",
    "plot",
    "search",
    "steerable",
    "transform_maps",
    "transform_regions",
]
