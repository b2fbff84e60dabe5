"""The format in which estimators are pickled, and the steps up from earlier ones.

When a release changes what an estimator holds, it adds one function to `_MIGRATIONS`.
"""

from collections.abc import Callable, Set
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator

State: TypeAlias = dict[str, Any]

_STAMP = "_sklilp_format"


def _from_format_1(state: State, classes: Set[str]) -> None:
    """Add the new parameters. The pixels' scale was not noted, so it is not checked."""
    if "ImageEstimator" in classes:
        state.update(channels="auto", data_range=None)
        if "n_features_in_" in state:
            state["_noted_columns"] = True
    if classes & {"GeonDetector", "FrozenGeonDetector"}:
        state.update(max_detections=None, max_overlap=0.5)
    if "GeonDetector" in classes:
        state.update(angle_range=None, polarity=False, mirror=False, color=False)
        if "models_" in state:
            state["_given_silhouettes"] = [None] * len(state["models_"])
    if "JointStatsTransformer" in classes:
        state.update(seamless=False)
    if "PhaseGMM" in classes:
        state.update(threshold=1.0)
    if "ImageTransformer" in classes:
        state.pop("_sklearn_output_config", None)  # `_container` says the same


# Each takes a state, and the names of its estimator's classes, to the next format.
_MIGRATIONS: list[Callable[[State, Set[str]], None]] = [_from_format_1]
FORMAT = len(_MIGRATIONS) + 1


class SavedEstimator(BaseEstimator):
    """An estimator whose pickles every later release can open."""

    def __getstate__(self) -> State:
        return {**super().__getstate__(), _STAMP: FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        version = state.pop(_STAMP, 1)  # The first format had no stamp.
        if version > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version} by a later "
                f"release of sklilp, and this release reads formats up to {FORMAT}. "
                "Upgrade sklilp."
            )
        classes = {kind.__name__ for kind in type(self).__mro__}
        for migrate in _MIGRATIONS[version - 1 :]:
            migrate(state, classes)
        super().__setstate__(state)
