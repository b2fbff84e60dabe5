"""Seeded images with known content."""

from sklilp.datasets._geons import make_geon_scenes, make_geons
from sklilp.datasets._geons_solids import GEON_NAMES
from sklilp.datasets._segments import make_segments

__all__ = ["GEON_NAMES", "make_geon_scenes", "make_geons", "make_segments"]
