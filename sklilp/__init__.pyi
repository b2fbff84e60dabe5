from . import datasets, detection, ilp, metrics, plot, steerable
from .detection import GeonDetector
from .ilp import ILPTransformer, PhaseGMM
from .steerable import JointStatsTransformer

__version__: str
__all__ = [
    "GeonDetector",
    "ILPTransformer",
    "JointStatsTransformer",
    "PhaseGMM",
    "datasets",
    "detection",
    "ilp",
    "metrics",
    "plot",
    "steerable",
]
