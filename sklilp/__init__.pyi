from . import datasets, detection, ilp, metrics, plot, search, steerable, texture
from ._base import transform_maps, transform_regions
from ._input import MaskedImage
from .detection import GeonDetector, Solid
from .ilp import ILPTransformer, PhaseGMM
from .search import ImageIndex
from .steerable import JointStatsTransformer
from .texture import TextureAnomalyDetector, TextureEncoder, TextureSegmenter

__version__: str
__all__ = [
    "GeonDetector",
    "ILPTransformer",
    "ImageIndex",
    "JointStatsTransformer",
    "MaskedImage",
    "PhaseGMM",
    "Solid",
    "TextureAnomalyDetector",
    "TextureEncoder",
    "TextureSegmenter",
    "datasets",
    "detection",
    "ilp",
    "metrics",
    "plot",
    "search",
    "steerable",
    "texture",
    "transform_maps",
    "transform_regions",
]
