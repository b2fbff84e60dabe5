"""The interlevel product of complex wavelets: its features and its clusters."""

from sklilp.ilp._product import interlevel_product
from sklilp.ilp._pyramid import ILPPyramid

__all__ = ["ILPPyramid", "interlevel_product"]
