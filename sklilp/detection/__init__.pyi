from ._detector import GeonDetector
from ._frozen import FrozenGeonDetector

__all__ = ["FrozenGeonDetector", "GeonDetector"]
