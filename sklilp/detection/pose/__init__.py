"""The pose method: find a model at any place, angle and size, from one picture.

`build_bank` prepares the models. `scan` proposes poses coarsely (`_propose`), refines
the promising ones (`_refine`, `_align`), reads their cues (`_evidence`) and compares
their joint statistics with the model's (`_verify`). `select` scores the candidates
(`_score`) and keeps the best explanation of each place.
"""

from sklilp.detection.pose._bank import Bank, build_bank
from sklilp.detection.pose._saliency import saliency
from sklilp.detection.pose._scan import scan
from sklilp.detection.pose._score import DEFAULT_THRESHOLD
from sklilp.detection.pose._select import select
from sklilp.detection.pose._silhouette import check_model, silhouette

__all__ = [
    "DEFAULT_THRESHOLD",
    "Bank",
    "build_bank",
    "check_model",
    "saliency",
    "scan",
    "select",
    "silhouette",
]
