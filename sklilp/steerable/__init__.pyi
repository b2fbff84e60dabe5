from ._features import JointFeatures
from ._layout import (
    CONSTRAINTS,
    Layout,
    constraint_slices,
    statistic_names,
    statistic_scales,
)
from ._pyramid import SteerablePyramid, steerable_pyramid
from ._similarity import constraint_similarity
from ._statistics import joint_statistics, raw_statistics
from ._transformer import JointStatsTransformer
from .synthesis import synthesize

__all__ = [
    "CONSTRAINTS",
    "JointFeatures",
    "JointStatsTransformer",
    "Layout",
    "SteerablePyramid",
    "constraint_similarity",
    "constraint_slices",
    "joint_statistics",
    "raw_statistics",
    "statistic_names",
    "statistic_scales",
    "steerable_pyramid",
    "synthesize",
]
