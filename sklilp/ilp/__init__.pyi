from ._features import ILPFeatures
from ._product import interlevel_product
from ._pyramid import SUBBAND_ANGLES, ILPPyramid
from ._transformer import ILPTransformer
from .clusters import PhaseGMM

__all__ = [
    "SUBBAND_ANGLES",
    "ILPFeatures",
    "ILPPyramid",
    "ILPTransformer",
    "PhaseGMM",
    "interlevel_product",
]
