from ._conversions import from_dtcwt, to_dtcwt
from ._features import ILPFeatures
from ._product import MAX_LEVELS, interlevel_product
from ._pyramid import SUBBAND_ANGLES, ILPPyramid
from ._subbands import SubbandFeatures, SubbandMeans
from ._transformer import ILPTransformer
from .clusters import PhaseGMM

__all__ = [
    "MAX_LEVELS",
    "SUBBAND_ANGLES",
    "ILPFeatures",
    "ILPPyramid",
    "ILPTransformer",
    "PhaseGMM",
    "SubbandFeatures",
    "SubbandMeans",
    "from_dtcwt",
    "interlevel_product",
    "to_dtcwt",
]
