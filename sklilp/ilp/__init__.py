"""The interlevel product of complex wavelets: its features and its clusters."""

from sklilp.ilp._product import interlevel_product
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters import PhaseGMM

__all__ = ["ILPPyramid", "PhaseGMM", "interlevel_product"]
