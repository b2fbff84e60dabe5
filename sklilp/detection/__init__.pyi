from ._detector import GeonDetector
from ._frozen import FrozenGeonDetector
from ._metrics import detection_f1, detection_precision, detection_recall
from ._table import BOX_FIELDS, POSE_FIELDS, make_table, place
from .pose import silhouette

__all__ = [
    "BOX_FIELDS",
    "POSE_FIELDS",
    "FrozenGeonDetector",
    "GeonDetector",
    "detection_f1",
    "detection_precision",
    "detection_recall",
    "make_table",
    "place",
    "silhouette",
]
