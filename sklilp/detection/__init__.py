"""Finding known objects in scenes, from one picture of each."""

from sklilp.detection._detector import GeonDetector
from sklilp.detection._frozen import FrozenGeonDetector

__all__ = ["FrozenGeonDetector", "GeonDetector"]
