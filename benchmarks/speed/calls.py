"""Every public method and option, and the pictures that each is timed on."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from skimage import data
from sklearn.pipeline import make_pipeline

from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer, PhaseGMM
from sklilp.datasets import make_geon_scenes, make_geons

GEONS = ["cylinder", "cone", "bent_cuboid"]


@cache
def _photograph_sources():
    return [data.camera(), data.brick(), data.coins(), data.gravel()]


@cache
def _scene_sources():
    scenes, _ = make_geon_scenes(4, GEONS, texture=0.4, noise=0.1, random_state=0)
    return np.round(scenes * 255).astype(np.uint8)


def _fill(sources, count, side):
    """Cut `count` uint8 pictures from the sources, mirroring those that are small."""
    pictures = []
    for index in range(count):
        source = sources[index % len(sources)]
        start = max(0, min(source.shape) - side) // 2
        crop = np.roll(source, index, axis=1)[start:, start:][:side, :side]
        padding = [(0, side - size) for size in crop.shape]
        pictures.append(np.pad(crop, padding, "symmetric"))
    return np.stack(pictures)


def photographs(count, side):
    return _fill(_photograph_sources(), count, side)


def scenes(count, side):
    """Geons on a textured ground, so that no window is flat."""
    return _fill(_scene_sources(), count, side)


class Call(NamedTuple):
    """`bind(X, n_jobs)` does the untimed preparation and returns the call to time."""

    bind: Callable
    pictures: Callable = photographs


def features(kind, method="transform", **params):
    def bind(X, n_jobs=None):
        call = getattr(kind(n_jobs=n_jobs, **params).fit(X[:1]), method)
        return lambda: call(X)

    return Call(bind)


def clusters(method, **params):
    def bind(X, n_jobs=None):
        pyramids = ILPTransformer(output="coefficients").fit_transform(X)
        blank = ILPTransformer(output="coefficients").fit_transform(np.zeros((1, 8, 8)))
        call = getattr(PhaseGMM(n_jobs=n_jobs, **params).fit(blank), method)
        return lambda: call(pyramids)

    return Call(bind)


def cluster_pipeline():
    def bind(X, n_jobs=None):
        ilp = ILPTransformer(output="coefficients", levels=[2], n_jobs=n_jobs)
        pipeline = make_pipeline(ilp, PhaseGMM(n_jobs=n_jobs))
        return lambda: pipeline.fit_transform(X)

    return Call(bind)


def detection(method, *args, **params):
    def bind(X, n_jobs=None):
        detector = GeonDetector(*args, n_jobs=n_jobs, **params).fit(*make_geons(GEONS))
        return lambda: getattr(detector, method)(X)

    return Call(bind, scenes)


def frozen_detection(*args):
    def bind(X, n_jobs=None):
        frozen = GeonDetector(*args, n_jobs=n_jobs).fit(*make_geons(GEONS)).freeze(X)
        return lambda: frozen.score(X, [[]] * len(X))

    return Call(bind, scenes)


def synthesis():
    def bind(X, n_jobs=None):
        raw = JointStatsTransformer(output="raw", random_state=0, n_jobs=n_jobs)
        rows = raw.fit_transform(X)
        return lambda: raw.inverse_transform(rows)

    return Call(bind)


Joint, ILP = JointStatsTransformer, ILPTransformer
CALLS = {
    "Joint statistics, raw": features(Joint, output="raw"),
    "Joint statistics, features": features(Joint),
    "Joint statistics, `rotation_invariant`": features(Joint, rotation_invariant=True),
    "Joint statistics, `color`": features(Joint, color=True),
    "Joint statistics, marginal only": features(Joint, constraints=["marginal"]),
    "Joint statistics, `transform_maps`": features(Joint, "transform_maps"),
    "Joint statistics, `transform_windows`": features(Joint, "transform_windows"),
    "Joint statistics, `inverse_transform`": synthesis(),
    "ILP, coefficients": features(ILP, output="coefficients"),
    "ILP, features": features(ILP),
    "ILP, `rotation_invariant`": features(ILP, rotation_invariant=True),
    "ILP, `color`": features(ILP, color=True),
    "ILP, `levels=[3, 4]`": features(ILP, levels=[3, 4]),
    "ILP, `transform_maps`": features(ILP, "transform_maps"),
    "ILP, `transform_windows`": features(ILP, "transform_windows"),
    "ILP and PhaseGMM in a pipeline": cluster_pipeline(),
    **{
        f"PhaseGMM, `{method}`": clusters(method)
        for method in (
            "fit",
            "describe",
            "predict",
            "transform",
            "reconstruct",
            "score",
        )
    },
    'PhaseGMM, `"auto"`': clusters("fit", n_components="auto"),
    "PhaseGMM, share 0.3": clusters("fit", n_components=0.3),
    "PhaseGMM, `levels=(2, 3, 4)`": clusters("fit", levels=(2, 3, 4)),
    "Pose, `predict`": detection("predict"),
    "Pose, `saliency_maps`": detection("saliency_maps"),
    "Pose, `freeze`": detection("freeze"),
    "Pose, frozen `score`": frozen_detection(),
    "Window, `predict`": detection("predict", "window"),
    "Window, `saliency_maps`": detection("saliency_maps", "window"),
    "Window, sizes 0.8 to 1.25": detection(
        "predict", "window", scale_range=(0.8, 1.25)
    ),
    "Window, frozen `score`": frozen_detection("window"),
}
