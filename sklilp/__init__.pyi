from . import datasets, detection, ilp, metrics, plot, steerable
from ._base import transform_maps, transform_regions
from ._input import MaskedImage
from .detection import GeonDetector, Solid
from .ilp import ILPTransformer, PhaseGMM
from .steerable import JointStatsTransformer

__version__: str
__all__ = [
    "GeonDetector",
    "ILPTransformer",
    "JointStatsTransformer",
    "MaskedImage",
    "PhaseGMM",
    "Solid",
    "datasets",
    "detection",
    "ilp",
    "metrics",
    "plot",
    "steerable",
    "transform_maps",
    "transform_regions",
]
