from ._line_maps import LineMaps, line_maps
from ._line_scores import line_f1, line_precision, line_recall
from ._product import interlevel_product
from ._pyramid import SUBBAND_ANGLES, ILPPyramid
from ._transformer import ILPTransformer
from .clusters import PhaseGMM, find_segments

__all__ = [
    "SUBBAND_ANGLES",
    "ILPPyramid",
    "ILPTransformer",
    "LineMaps",
    "PhaseGMM",
    "find_segments",
    "interlevel_product",
    "line_f1",
    "line_maps",
    "line_precision",
    "line_recall",
]
