"""Edges and ridges as clusters of ILP coefficients."""

from sklilp.ilp.clusters._estimator import PhaseGMM

__all__ = ["PhaseGMM"]
