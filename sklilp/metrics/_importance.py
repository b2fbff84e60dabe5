"""Which groups of columns a fitted model relies on."""

import re
from typing import Any

import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from sklilp._core import ImagesLike, Table, check_int

# A column's first word, after any prefix from a union.
_GROUP = re.compile(r"(?:.*__)?(raw_correlation|[^_]*)")


def group_importance(
    model: Pipeline,
    X: ImagesLike,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    random_state: int | np.random.RandomState | None = None,
) -> Table:
    """Measure how far a model's score falls when a group of columns is shuffled.

    Columns of one group stand in for each other, so shuffling them one at a time would
    show little. A group is the first word of a column's name, such as ``contrast`` or
    ``layout``. The images are described only once.

    Parameters
    ----------
    model : Pipeline
        Fitted, with a transformer of this package or a union of them as its first step.
    X : images
        Best some that the model was not trained on.
    y : array-like of shape (n_images,)
    scoring : str or callable, optional
        As in scikit-learn; by default the model's own score. "neg_log_loss" shows more
        than accuracy does where few images are named wrongly.
    n_repeats : int, default=5
        How often each group is shuffled.
    random_state : int or RandomState, optional

    Returns
    -------
    structured array
        A row for each `group`, the most important first, with its `n_columns`, the
        mean fall of the score (`importance`) and that fall's deviation (`std`).

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklilp import ILPTransformer
    >>> from sklilp.metrics import group_importance
    >>> contrasts = np.tile([1, 9], 10)
    >>> noise = np.random.default_rng(0).random((20, 32, 32))
    >>> images = noise / contrasts[:, None, None]
    >>> model = make_pipeline(ILPTransformer(), LogisticRegression())
    >>> model = model.fit(images[:10], contrasts[:10])
    >>> print(group_importance(model, images[10:], contrasts[10:])["group"][0])
    contrast
    """
    if not isinstance(model, Pipeline) or len(model) < 2:
        raise TypeError(
            "model must be a fitted Pipeline that begins with the transformer; got "
            f"{type(model).__name__}. From a search, pass its best_estimator_."
        )
    n_repeats = check_int("n_repeats", n_repeats, 1)
    scorer = check_scoring(model[1:], scoring)
    rows, names = model[0].transform(X), model[0].get_feature_names_out()
    words = [_GROUP.findall(name)[0] for name in names]
    groups, group_of, sizes = np.unique(words, return_inverse=True, return_counts=True)
    values = np.asarray(rows)

    # scikit-learn shuffles single columns, so each group is one of row numbers.
    def score(estimator: Any, sources: Any, y: Any) -> Any:
        shuffled = np.take_along_axis(values, sources[:, group_of], axis=0)
        return scorer(estimator, _like(rows, shuffled), y)

    sources = np.repeat(np.arange(len(values))[:, None], len(groups), axis=1)
    falls = permutation_importance(
        model[1:],
        sources,
        y,
        scoring=score,
        n_repeats=n_repeats,
        random_state=random_state,
    )
    fields = [("n_columns", int), ("importance", float), ("std", float)]
    table = np.empty(len(groups), [("group", groups.dtype), *fields])
    table["group"], table["n_columns"] = groups, sizes
    table["importance"], table["std"] = falls.importances_mean, falls.importances_std
    return table[np.argsort(-table["importance"], kind="stable")]


def _like(rows: Any, values: Any) -> Any:
    """Put values into the container that the later steps were fitted on."""
    if isinstance(rows, np.ndarray):
        return values
    if hasattr(rows, "iloc"):
        return type(rows)(values, rows.index, rows.columns)
    return type(rows)(values, rows.columns, orient="row")  # polars
