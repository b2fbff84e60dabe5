"""How surely an aligned crop shows the same ground as a thumbnail.

The measure is phase correlation, in which every frequency has one vote. A road or a
ploughed field fills few frequencies, so it cannot match another of its kind as it
would by plain correlation. Rings of frequency are judged apart, so that those which
blur or noise has emptied do not dilute the others.
"""

from functools import cache

import numpy as np
from scipy import fft

from sklilp._core import FloatArray

_RINGS = np.linspace(0.02, 0.42, 6)  # their bounds, in cycles to a thumbnail's pixel
# A frequency under this share of its ring's mean has under half a vote. Beside strong
# stripes it holds only what leaks from them, which is alike in both pictures.
_FLOOR = 0.1
# The evidence for a score of 0.5. Among a few thousand images, about one foreign crop
# in a hundred finds a place with more.
_EVEN_EVIDENCE = 21.5


def score_pairs(patches: FloatArray, windows: FloatArray) -> FloatArray:
    """Score pairs from 0 to 1, by the log likelihood ratio that they are one ground.

    Both are (n, 2, side, side): normalised detail, and the share that is known.
    """
    known = patches[:, 1] * windows[:, 1]
    ours, theirs = (fft.rfft2(x[:, 0] * known) for x in (patches, windows))
    cross = (ours * theirs.conj()).reshape(len(known), -1)
    members = _ring_members(known.shape[1])
    counts, sizes = members.sum(axis=0), np.abs(cross)
    floors = (_FLOOR * sizes @ members / counts) @ members.T + np.float32(1e-9)
    agreement = np.maximum(cross.real / (sizes + floors) @ members / counts, 0)
    evidence = known.mean(axis=(1, 2), dtype=float) * (
        -np.log1p(-(agreement**2)) @ counts
    )
    return evidence / (evidence + _EVEN_EVIDENCE)


@cache
def _ring_members(side: int) -> FloatArray:
    """Return (n_frequencies, n_rings): 1 where a frequency of `rfft2` is in a ring."""
    radii = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side)).reshape(-1, 1)
    return ((radii >= _RINGS[:-1]) & (radii < _RINGS[1:])).astype(np.float32)
