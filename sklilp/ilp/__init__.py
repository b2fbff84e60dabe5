"""The interlevel product of complex wavelets: its features and its clusters."""

from sklilp.ilp._product import interlevel_product
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp._transformer import ILPTransformer
from sklilp.ilp.clusters import PhaseGMM

__all__ = ["ILPPyramid", "ILPTransformer", "PhaseGMM", "interlevel_product"]
