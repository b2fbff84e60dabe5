from ._conversions import from_dtcwt, to_dtcwt
from ._product import interlevel_product
from ._pyramid import SUBBAND_ANGLES, ILPPyramid
from ._transformer import ILPTransformer
from .clusters import PhaseGMM

__all__ = [
    "SUBBAND_ANGLES",
    "ILPPyramid",
    "ILPTransformer",
    "PhaseGMM",
    "from_dtcwt",
    "interlevel_product",
    "to_dtcwt",
]
