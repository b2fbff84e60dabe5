"""One level's clusters: a mixture for each subband, gathered into a table."""

from typing import NamedTuple

import numpy as np

from sklilp._typing import Table
from sklilp.ilp._pyramid import ILPPyramid
from sklilp.ilp.clusters._contrast import Contrast
from sklilp.ilp.clusters._gaussians import areas
from sklilp.ilp.clusters._subband import Subband
from sklilp.ilp.clusters._table import make_table

_EPSILON = 1e-7  # of the largest pixel: single precision holds no finer detail


class Fit(NamedTuple):
    """The clusters of one image, at one level or at several."""

    table: Table
    score: float
    n_iter: int
    converged: bool


def fit_level(
    pyramid: ILPPyramid,
    level: int,
    n_components: float | str,
    max_iter: int,
    tol: float,
) -> Fit:
    """Cluster each subband of one level."""
    chi = pyramid[level]
    bands = chi.astype(np.result_type(chi, np.complex64), copy=False).transpose(2, 0, 1)
    contrast = Contrast(bands, rounding=(2**level * _EPSILON * pyramid.image_peak) ** 2)
    mixtures = [
        Subband(band, index, contrast, max_iter, tol).fit(n_components)
        for index, band in enumerate(bands)
    ]

    subbands = np.repeat(range(len(bands)), [len(m.gaussians) for m in mixtures])
    gaussians = np.concatenate([m.gaussians for m in mixtures])
    masses = np.concatenate([m.amplitudes for m in mixtures])
    masses *= areas(gaussians)
    backgrounds = np.array([m.background for m in mixtures])
    totals = backgrounds + np.bincount(subbands, np.abs(masses), len(bands))
    table = make_table(
        level,
        subbands,
        gaussians,
        masses * contrast.peak,
        weights=np.abs(masses) / totals[subbands],
        dominant=contrast.dominant(gaussians, subbands),
    )

    contrasts = np.concatenate([m.contrasts for m in mixtures])
    evidence = contrast.evidence(gaussians, contrasts, subbands)
    energies = np.array([m.energy for m in mixtures])
    votes = (evidence - 1) / (evidence + 1) * energies[subbands] / energies.sum()
    return Fit(
        table,
        score=float(votes.sum()),
        n_iter=max(m.n_iter for m in mixtures),
        converged=all(m.converged for m in mixtures),
    )
