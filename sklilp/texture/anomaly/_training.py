"""Learns a surface from good images, and scores each as if it had been left out."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, Tile
from sklilp._input import (
    MIN_SIDE,
    Images,
    Raster,
    check_images,
    map_images,
    map_stacks,
)
from sklilp.ilp import SubbandFeatures
from sklilp.texture.anomaly._cues import describe
from sklilp.texture.anomaly._model import (
    Distances,
    Norms,
    evidence,
    fit_norms,
    measure_distances,
)
from sklilp.texture.anomaly._zones import (
    Gaussians,
    fit_gaussians,
    sum_moments,
    zones_of,
)

# Folds are runs of neighbours, so that shots of one part seldom vouch for each other.
_N_FOLDS = 5


class Surface(NamedTuple):
    """What good images are like."""

    gaussians: list[Gaussians]  # for each cue
    norms: Norms


def learn_surface(
    features: SubbandFeatures, images: Images, *, n_jobs: int | None, verbose: int
) -> tuple[Surface, FloatArray]:
    """Return the model, and the largest evidence in each image when it was left out.

    A lone image is cut into quarters, which stand for images. Each image is measured
    twice, so that no features need be kept.
    """
    images = _quarters(images) if len(images) == 1 else images
    n_folds = min(len(images), _N_FOLDS)
    folds = np.arange(len(images)) * n_folds // len(images)

    moments: dict[int, list[FloatArray]] = {}  # of each fold's cues
    work = partial(_moments_of_each, features)
    results = map_stacks(work, images, n_jobs=n_jobs, verbose=verbose)
    for fold, own in zip(folds.tolist(), results, strict=True):
        moments[fold] = _add([moments[fold], own]) if fold in moments else own

    def gaussians_without(left_out: int | None) -> list[Gaussians]:
        others = [sums for fold, sums in moments.items() if fold != left_out]
        return [fit_gaussians(cue) for cue in _add(others)]

    without = [gaussians_without(fold) for fold in range(n_folds)]
    distances = map_images(
        partial(distances_of, features),
        images,
        [without[fold] for fold in folds],
        n_jobs=n_jobs,
        verbose=verbose,
    )
    scores = []
    for fold in range(n_folds):
        norms = fit_norms([distances[i] for i in np.flatnonzero(folds != fold)])
        for index in np.flatnonzero(folds == fold):
            scores.append(evidence(distances[index], norms).max())
    return Surface(gaussians_without(None), fit_norms(distances)), np.array(scores)


def distances_of(
    features: SubbandFeatures,
    raster: Raster,
    gaussians: list[Gaussians],
    *,
    n_jobs: int | None,
    verbose: int,
) -> Distances:
    cells = describe(features, raster, n_jobs=n_jobs, verbose=verbose)
    return measure_distances(cells, gaussians)


def _moments_of_each(
    features: SubbandFeatures, stack: Raster
) -> list[list[FloatArray]]:
    """Return the moments of each image's cues."""
    moments = []
    for index in range(len(stack)):
        cells = describe(features, stack.part(slice(index, index + 1)), n_jobs=1)
        zones = zones_of(cells.cues[0].values.shape, cells.coverage)
        moments.append([sum_moments(x.values, zones, x.noise) for x in cells.cues])
    return moments


def _add(moments: list[list[FloatArray]]) -> list[FloatArray]:
    return [np.sum(cue, axis=0) for cue in zip(*moments, strict=True)]


def _quarters(lone: Images) -> Images:
    """Cut the rectangle that holds an image's pixels in half, along each side."""
    pixels = np.moveaxis(lone.raster(0).read()[0], 0, -1).copy()
    present = ~np.isnan(pixels[..., 0])
    rows, cols = (np.flatnonzero(present.any(axis=axis)) for axis in (1, 0))
    box = Tile(slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1))
    quarters = [
        quarter
        for half in np.array_split(pixels[box], 2)
        for quarter in np.array_split(half, 2, axis=1)
        if min(quarter.shape[:2]) >= MIN_SIDE
        and np.count_nonzero(~np.isnan(quarter[..., 0])) >= MIN_SIDE**2
    ]
    if len(quarters) < 2:
        raise ValueError(
            f"X has only 1 sample, with too few pixels to leave some out: it needs "
            f"{2 * MIN_SIDE} a side. Give a larger image, or several."
        )
    form = lone.reading.form
    return check_images(quarters, None, form, channels=lone.reading.channels)
