"""Finds flaws in a surface, of which it has seen good images alone."""

from sklilp.texture.anomaly._estimator import TextureAnomalyDetector

__all__ = ["TextureAnomalyDetector"]
