"""The complex steerable pyramid and the joint statistics of its coefficients."""

from sklilp.steerable._layout import (
    CONSTRAINTS,
    constraint_slices,
    statistic_names,
    statistic_scales,
)
from sklilp.steerable._pyramid import SteerablePyramid, steerable_pyramid
from sklilp.steerable._statistics import joint_statistics
from sklilp.steerable._transformer import JointStatsTransformer
from sklilp.steerable.synthesis import synthesize

__all__ = [
    "CONSTRAINTS",
    "JointStatsTransformer",
    "SteerablePyramid",
    "constraint_slices",
    "joint_statistics",
    "statistic_names",
    "statistic_scales",
    "steerable_pyramid",
    "synthesize",
]
