"""Complex-wavelet image features for scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklilp.detection import GeonDetector
    from sklilp.ilp import ILPTransformer, PhaseGMM
    from sklilp.steerable import JointStatsTransformer

__all__ = ["GeonDetector", "ILPTransformer", "JointStatsTransformer", "PhaseGMM"]
__version__ = "0.1.0"

# Each part is imported when it is first named, so that a program pays for its own only.
_SUBPACKAGES = ["datasets", "detection", "ilp", "metrics", "plot", "steerable"]
_HOMES = {
    "GeonDetector": "detection",
    "ILPTransformer": "ilp",
    "JointStatsTransformer": "steerable",
    "PhaseGMM": "ilp",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"sklilp.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"sklilp.{name}")
    raise AttributeError(f"module 'sklilp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]
