"""Edges and ridges as clusters of ILP coefficients."""

from sklilp.ilp.clusters._estimator import PhaseGMM
from sklilp.ilp.clusters._find import find_segments

__all__ = ["PhaseGMM", "find_segments"]
