"""Complex-wavelet image features for scikit-learn."""

from sklilp.detection import GeonDetector
from sklilp.ilp import ILPTransformer, PhaseGMM
from sklilp.steerable import JointStatsTransformer

__all__ = ["GeonDetector", "ILPTransformer", "JointStatsTransformer", "PhaseGMM"]
__version__ = "0.1.0"
