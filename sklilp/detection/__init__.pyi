from ._detector import GeonDetector
from ._frozen import FrozenGeonDetector
from ._metrics import detection_f1, detection_precision, detection_recall
from ._table import make_table, place, read_rows

__all__ = [
    "FrozenGeonDetector",
    "GeonDetector",
    "detection_f1",
    "detection_precision",
    "detection_recall",
    "make_table",
    "place",
    "read_rows",
]
