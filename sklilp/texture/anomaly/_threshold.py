"""The score that a given share of unseen good images will exceed."""

import math

import numpy as np

from sklilp._core import FloatArray

# The largest evidence in a good image has a Gumbel distribution on a log scale. Its
# scale is 0.15 to 0.45 on real surfaces, and a few scores say little about it.
_USUAL_SCALE, _PRIOR_IMAGES = 0.3, 4
_GUMBEL_DEVIATION = math.pi / math.sqrt(6)
# In standard errors of the quantile. The highest of 20 scores is right on average, but
# lets through over twice its rate once in eight times.
_MARGIN = 0.5
_LEAST_THRESHOLD = 1.0  # for surfaces that never vary; real ones score 5 or more


def images_needed(rate: float) -> int:
    """Return the fewest images of which a new one beats the highest at this rate."""
    return math.ceil(round(1 / rate, 9)) - 1


def threshold_for(scores: FloatArray, n_images: int, rate: float) -> float:
    """Set a threshold from the scores of `n_images`, or of a lone one's parts.

    With enough images it starts from the conformal quantile, which assumes nothing
    about the distribution. With fewer, the tail is extended beyond the highest score.
    """
    logs = np.log(np.sort(np.maximum(scores, _LEAST_THRESHOLD)))
    squares = np.var(logs) * len(logs) / _GUMBEL_DEVIATION**2
    squares += _PRIOR_IMAGES * _USUAL_SCALE**2
    scale = math.sqrt(squares / (len(logs) - 1 + _PRIOR_IMAGES))
    n_above = round((n_images + 1) * rate, 9)
    if n_above < 1:
        quantile, n_above = logs[-1] - scale * math.log(n_above), 1
    else:
        quantile = logs[-math.floor(n_above)]
    return math.exp(quantile + _MARGIN * scale / math.sqrt(n_above))
