from ._dtcwt import dual_tree
from ._product import interlevel_product
from ._pyramid import SUBBAND_ANGLES, ILPPyramid
from ._transformer import ILPTransformer
from .clusters import PhaseGMM

__all__ = [
    "SUBBAND_ANGLES",
    "ILPPyramid",
    "ILPTransformer",
    "PhaseGMM",
    "dual_tree",
    "interlevel_product",
]
