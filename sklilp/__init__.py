"""Complex-wavelet image features for scikit-learn."""

from sklilp.ilp import ILPTransformer, PhaseGMM

__all__ = ["ILPTransformer", "PhaseGMM"]
__version__ = "0.1.0"
