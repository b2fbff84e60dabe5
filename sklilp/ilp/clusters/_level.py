"""One level's clusters: a mixture for each subband, and which clusters are echoes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklilp._typing import ComplexArray, FloatArray, IntArray, Table
from sklilp.ilp._pyramid import SUBBAND_ANGLES
from sklilp.ilp.clusters import _em
from sklilp.ilp.clusters._gaussians import areas, descending
from sklilp.ilp.clusters._subband import Mixture, Subband
from sklilp.ilp.clusters._table import make_table

_LEAST_CLUTTER = 0.03  # of the level's highest contrast
_NOISE_MARGIN = 2.3  # times the first decile of contrast, which features do not raise
_NEARLY_STRONGEST = 0.8
_MOST_COVERED = 0.6
# A horizontal line is as strong at 15 degrees as at 165. Quarter turns keep this bias.
_TIE_BREAK = np.array([1.02, 1.01, 1.0, 1.02, 1.01, 1.0])


class Fit(NamedTuple):
    """The clusters of one image, at one level or at several."""

    table: Table
    score: float
    n_iter: int
    converged: bool


def fit_level(
    chi: ComplexArray, level: int, n_components: float | str, max_iter: int, tol: float
) -> Fit:
    """Cluster each subband of `chi`, of shape (h, w, 6)."""
    bands = np.moveaxis(chi, -1, 0)
    peak, contrast = _contrast(bands)
    decile = contrast.size // 10
    noise = _NOISE_MARGIN * float(np.partition(contrast, decile, axis=None)[decile])

    mixtures = []
    for b, angle in enumerate(SUBBAND_ANGLES):
        # Noise, texture and corners reach the subbands across a line; a line does not.
        across = (contrast[b - 2] + contrast[b - 3] + contrast[b - 4]) / 3
        clutter = np.maximum(across + _LEAST_CLUTTER, noise)
        scaled = np.ascontiguousarray(bands[b] / peak, dtype=np.complex64)
        subband = Subband(scaled, angle, clutter, max_iter, tol)
        mixtures.append(_fit_subband(subband, n_components))

    subbands = np.repeat(range(len(mixtures)), [len(m.gaussians) for m in mixtures])
    gaussians = np.concatenate([m.gaussians for m in mixtures])
    masses = np.concatenate([m.amplitudes for m in mixtures]) * areas(gaussians)
    backgrounds = np.array([m.background for m in mixtures])
    totals = backgrounds + np.bincount(subbands, np.abs(masses), len(mixtures))
    table = make_table(
        level,
        subbands,
        gaussians,
        masses * peak,
        weights=np.abs(masses) / totals[subbands],
        dominant=_dominant(gaussians, subbands, contrast),
    )
    return Fit(
        table,
        _score(mixtures, contrast),
        max(m.n_iter for m in mixtures),
        all(m.converged for m in mixtures),
    )


def _contrast(bands: ComplexArray) -> tuple[float, FloatArray]:
    """Return the largest magnitude, and the root of each magnitude over it."""
    magnitude = np.abs(bands)
    peak = float(magnitude.max()) or 1.0
    return peak, np.sqrt(magnitude / peak, dtype=np.float32, order="C")


def _fit_subband(subband: Subband, n_components: float | str) -> Mixture:
    if isinstance(n_components, str):
        return subband.fit_evident()
    if n_components < 1:
        return subband.fit_share(n_components)
    return subband.fit_count(int(n_components))


def _dominant(
    gaussians: FloatArray, subbands: IntArray, contrast: FloatArray
) -> NDArray[np.bool_]:
    """Choose one cluster for each feature, in the subband that answers to it best."""
    responses = _em.window_means(contrast, gaussians) * _TIE_BREAK
    own = responses[np.arange(len(subbands)), subbands]
    rivals = np.flatnonzero(own >= _NEARLY_STRONGEST * responses.max(axis=1))
    rivals = rivals[descending((own**2 * areas(gaussians))[rivals])]
    dominant = np.zeros(len(subbands), dtype=bool)
    dominant[rivals] = _em.uncovered(
        gaussians[rivals], contrast.shape[1:], _MOST_COVERED
    )
    return dominant


def _score(mixtures: list[Mixture], contrast: FloatArray) -> float:
    """Count up to 1 for each evident cluster and down to -1 for each of the others."""
    counts = [np.sum((m.evidence - 1) / (m.evidence + 1)) for m in mixtures]
    energies = np.array([np.square(np.square(band)).sum() for band in contrast])
    return float(np.average(counts, weights=energies)) if energies.any() else 0.0
