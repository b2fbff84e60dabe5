from ._dtcwt import dual_tree
from ._features import ILPFeatures
from ._local import to_polar
from ._product import interlevel_product, multiply_by_parent
from ._pyramid import SUBBAND_ANGLES, ILPPyramid
from ._transformer import ILPTransformer
from .clusters import PhaseGMM

__all__ = [
    "SUBBAND_ANGLES",
    "ILPFeatures",
    "ILPPyramid",
    "ILPTransformer",
    "PhaseGMM",
    "dual_tree",
    "interlevel_product",
    "multiply_by_parent",
    "to_polar",
]
