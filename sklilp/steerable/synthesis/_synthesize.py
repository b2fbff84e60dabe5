"""From rows of raw statistics to images: the checks, the units and the batch."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from sklilp._core import FloatArray, check_flag, check_int, is_int, map_items_or_parts
from sklilp._input import MIN_SIDE
from sklilp.steerable._color import to_rgb
from sklilp.steerable._layout import CONSTRAINTS, check_layout
from sklilp.steerable._seams import tile_shape
from sklilp.steerable.synthesis._gamut import Gamut
from sklilp.steerable.synthesis._model import Model
from sklilp.steerable.synthesis._search import search
from sklilp.steerable.synthesis._target import estimate_variances, make_target

_MAX_SIDE = 4096  # of a square; the search holds about a hundred numbers for each pixel


def synthesize(
    statistics: ArrayLike,
    image_shape: Sequence[int],
    *,
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
    color: bool = False,
    seamless: bool = False,
    max_iter: int = 1000,
    random_state: int | np.random.RandomState | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FloatArray:
    """Make images that have the given joint statistics, starting from noise.

    The search ends when each constraint is within 2% of its target at each scale, or
    5% in colour, or can get no nearer. A lone object gets closer. See
    :doc:`/guide/synthesis`.

    Parameters
    ----------
    statistics : array-like of shape (n, n_statistics)
        Rows from :func:`joint_statistics`, with the columns of `constraints` or of all
        four. A data frame's columns are found by name, if it has those names.
    image_shape : (height, width)
        Of the new images: at least 8 a side. It need not be that of the sources.
    n_scales, n_orientations, neighborhood : int, default=4, 4, 7
        As when the rows were made.
    constraints : list of str, default=all four
        Those to impose, among "marginal", "raw_correlation", "magnitude" and "phase".
        Other columns are not read. Without "marginal", the images have mean 0.
    color, seamless : bool, default=False
        As when the rows were made. With `color` the images are RGB, and with
        `seamless` their opposite borders join.
    max_iter : int, default=1000
        The most steps of descent to take for one image.
    random_state : int or RandomState, optional
        Seeds the noise. Every row starts from the same noise, so that its image does
        not depend on the other rows.
    n_jobs : int, optional
        How many images to make at once; -1 uses all cores.
    verbose : int, default=0
        Whether to show a progress bar: of the rows, or of the steps for a single row.

    Returns
    -------
    ndarray of shape (n, height, width), or (n, height, width, 3) with `color`
        In the units of the sources. Single precision, unless the rows have double.

    Examples
    --------
    >>> from sklilp.datasets import make_geons
    >>> from sklilp.metrics import constraint_similarity
    >>> from sklilp.steerable import joint_statistics, synthesize
    >>> rows = joint_statistics(make_geons(["cone"])[0])
    >>> images = synthesize(rows, (64, 64), random_state=0)
    >>> constraint_similarity(joint_statistics(images), rows)["phase"] > 0.95
    array([ True])
    """
    layout = check_layout(n_scales, n_orientations, neighborhood, constraints, color)
    model = Model(*layout)
    check_flag("seamless", seamless)
    max_iter = check_int("max_iter", max_iter, 1, 10**6)
    rows, shape = _check_rows(statistics, model, constraints), _check_shape(image_shape)
    work = partial(
        _synthesize_row,
        model=model,
        constraints=tuple(constraints),
        shape=tile_shape(shape, model.n_scales) if seamless else shape,
        seamless=seamless,
        seed=check_random_state(random_state).randint(2**31 - 1),
        max_iter=max_iter,
    )
    images = map_items_or_parts(work, list(rows), n_jobs=n_jobs, verbose=verbose)
    return np.stack([_repeat(image, shape) for image in images])


def _repeat(tile: FloatArray, shape: tuple[int, int]) -> FloatArray:
    """Fill a shape, which a seamless image may fall short of by a few pixels."""
    rows, cols = map(np.arange, shape)
    return tile.take(rows, 0, mode="wrap").take(cols, 1, mode="wrap")


def _synthesize_row(
    row: FloatArray,
    model: Model,
    constraints: tuple[str, ...],
    shape: tuple[int, int],
    seamless: bool,
    seed: int,
    max_iter: int,
    n_jobs: int,
    verbose: int,
) -> FloatArray:
    """Search at mean 0 and variance 1, so that gain and offset do not matter.

    The steps depend on each other, so one row has no use for `n_jobs`.
    """
    wanted = row.astype(float)
    estimates = (
        estimate_variances(model.split(plane), model, constraints)
        for plane in model.planes(wanted)
    )
    variances, octaves = map(np.array, zip(*estimates, strict=True))
    channels = _channels(wanted, model, variances)
    image = np.tile(channels.mean, (*shape, 1))
    # Flat planes need no search, so grey or two colours stored as RGB cost one plane.
    if (varies := variances > 0).any():
        rng, matrix = np.random.default_rng(seed), channels.matrix[:, varies]
        gamut = None
        if model.pairs and "marginal" in constraints:
            gamut = Gamut.of(model.relations(wanted).gamut, channels.mean, matrix)
        target = make_target(
            model.keep_planes(wanted, varies),
            model._replace(n_planes=int(varies.sum())),
            constraints,
            variances[varies],
            octaves[varies],
            shape,
            rng,
        )
        # One plane's own bounds are its gamut.
        joint_gamut = gamut if target.model.pairs else None
        target = target._replace(gamut=joint_gamut, tiles=seamless)
        planes = search(target, constraints, shape, rng, max_iter, verbose)
        planes = gamut.restore_contrast(planes, model.n_scales) if gamut else planes
        image += np.einsum("cp,phw->hwc", matrix, planes)
    if "marginal" in constraints:  # again, since the change of units rounds
        image = image.clip(*channels.extremes.T)
    return (image if model.pairs else image[..., 0]).astype(row.dtype)


class _Channels(NamedTuple):
    """A pixel's grey, or its RGB, is ``mean + matrix @ planes`` of unit variance."""

    mean: FloatArray
    matrix: FloatArray
    extremes: FloatArray  # (channels, 2)


def _channels(row: FloatArray, model: Model, variances: FloatArray) -> _Channels:
    pixel, relations = model.by_plane(row).pixel, model.relations(row)
    if not model.pairs:
        return _Channels(pixel[:, 0], np.sqrt(variances)[None], pixel[:, 4:])
    mean, matrix = to_rgb(pixel[:, 0], variances, relations.covariance)
    return _Channels(mean, matrix * np.sqrt(variances), relations.gamut[:3])


def _check_rows(
    statistics: Any, model: Model, constraints: Collection[str]
) -> FloatArray:
    """Return full rows, with zeros for the constraints left out."""
    names = model.names(constraints)
    if set(getattr(statistics, "columns", ())).issuperset(names):
        statistics = statistics[names]
    given = np.asarray(statistics)
    if given.ndim != 2 or given.size == 0 or given.dtype.kind not in "biuf":
        raise ValueError(
            "The statistics must be a real array of shape (n, n_statistics), not "
            f"empty; got {given.dtype} of shape {given.shape}. "
            "Pass a lone row as [row]."
        )
    imposed, every = model.columns(constraints), model.columns()
    if given.shape[1] not in (len(imposed), len(every)):
        raise ValueError(
            f"With n_scales={model.n_scales}, n_orientations={model.n_orientations}, "
            f"neighborhood={model.neighborhood}, color={model.n_planes > 1} and "
            f"constraints={list(constraints)}, a row has {len(imposed)} raw "
            f'statistics; got {given.shape[1]}. Make the rows with output="raw" and '
            "the same parameters."
        )
    if given.shape[1] == len(every):
        given = given[:, np.isin(every, imposed)]
    rows = np.zeros((len(given), model.width), np.result_type(given, np.float32))
    rows[:, imposed] = given
    for index, row in enumerate(rows):
        if not np.isfinite(row).all():
            raise ValueError(f"Row {index} holds NaN or infinity.")
        for _, variance, _, _, low, high in model.by_plane(row).pixel.tolist():
            if variance < 0 or variance**0.5 > high - low:
                raise ValueError(
                    f"Row {index} is not the raw statistics of any image: pixels from "
                    f"{low:.4g} to {high:.4g} cannot have a variance of "
                    f"{variance:.4g}. Undo any scaling of the columns first."
                )
    return rows


def _check_shape(shape: Any) -> tuple[int, int]:
    if not (
        isinstance(shape, tuple | list | np.ndarray)
        and np.shape(shape) == (2,)
        and all(is_int(side) and side >= MIN_SIDE for side in shape)
    ):
        raise ValueError(
            f"image_shape must be (height, width), each an integer of at least "
            f"{MIN_SIDE}; got {shape!r}."
        )
    height, width = map(int, shape)
    if height * width > _MAX_SIDE**2:
        raise ValueError(
            f"image_shape={(height, width)} would take too much memory. Choose one "
            f"with no more pixels than {_MAX_SIDE}x{_MAX_SIDE}."
        )
    return height, width
