from ._detector import GeonDetector
from ._frozen import FrozenGeonDetector
from ._metrics import detection_f1, detection_precision, detection_recall
from ._solid import Solid
from ._table import from_columns, make_table, place, read_rows

__all__ = [
    "FrozenGeonDetector",
    "GeonDetector",
    "Solid",
    "detection_f1",
    "detection_precision",
    "detection_recall",
    "from_columns",
    "make_table",
    "place",
    "read_rows",
]
