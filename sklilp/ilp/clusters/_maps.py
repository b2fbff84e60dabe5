"""From a table of clusters back to the grid of coefficients."""

from collections.abc import Iterable

import numpy as np

from sklilp._core import IntArray, Table
from sklilp.ilp._pyramid import SUBBAND_ANGLES, ILPPyramid, level_shape
from sklilp.ilp.clusters import _em
from sklilp.ilp.clusters._table import read_subband


def regenerate(table: Table, like: ILPPyramid, levels: Iterable[int]) -> ILPPyramid:
    """Sum the clusters' Gaussians into levels of the shape and type of `like`'s."""
    coefficients = {}
    for level in levels:
        shape = level_shape(like.image_shape, level)
        dtype = np.result_type(like[level], np.complex64)
        bands = np.zeros((len(SUBBAND_ANGLES), *shape), dtype)
        for subband, band in enumerate(bands):
            _, gaussians, amplitudes = read_subband(table, level, subband)
            _em.paint(band, gaussians, amplitudes)
        if (present := like.present(level)) is not None:
            bands *= present
        coefficients[level] = np.moveaxis(bands, 0, -1)
    return like.with_levels(coefficients)


def label_map(table: Table, pyramid: ILPPyramid, level: int) -> IntArray:
    """Give each coefficient of a level the row of its cluster, or -1, as (h, w, 6)."""
    shape = level_shape(pyramid.image_shape, level)
    labels = np.empty((*shape, len(SUBBAND_ANGLES)), np.int32)
    for subband in range(len(SUBBAND_ANGLES)):
        index, gaussians, amplitudes = read_subband(table, level, subband)
        owners = _em.label(gaussians, np.abs(amplitudes), shape)
        labels[..., subband] = np.append(index, -1)[owners]
    if (present := pyramid.present(level)) is not None:
        labels[~present] = -1
    return labels
