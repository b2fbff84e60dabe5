"""Fixtures for what must hold in every estimator."""

import os
import subprocess
import sys
from dataclasses import dataclass
from textwrap import dedent

import numpy as np
import pytest
from PIL import Image
from sklearn.pipeline import Pipeline, make_pipeline

from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer, PhaseGMM
from sklilp.datasets import make_geon_scenes, make_geons

NAMES = ["cylinder", "cone"]


@dataclass(frozen=True)
class Job:
    """One way of using an estimator on images, behind a common face."""

    name: str

    @property
    def detects(self):
        return self.name in ("pose", "window")

    def make(self, image_shape=None, **params):
        if self.detects:
            return GeonDetector(self.name, image_shape=image_shape, **params)
        if self.name == "clusters":
            ilp = ILPTransformer(output="coefficients", image_shape=image_shape)
            return make_pipeline(ilp, PhaseGMM(3, **params))
        kind = {"joint": JointStatsTransformer, "ilp": ILPTransformer}[self.name]
        return kind(image_shape=image_shape, **params)

    def fit(self, estimator, X):
        if self.detects:
            return estimator.fit(*make_geons(NAMES, size=48))
        return estimator.fit(X)

    def apply(self, estimator, X):
        call = estimator.predict if self.detects else estimator.transform
        return self.as_numbers(call(X))

    def as_numbers(self, results):
        """Return a vector for each image."""
        if not self.detects:
            return list(results)
        return [
            np.concatenate(
                [table[f] for f in ("model", "row", "col", "scale", "score")]
            )
            for table in results
        ]

    def run(self, X, **params):
        return self.apply(self.fit(self.make(**params), X), X)

    @staticmethod
    def last_step(estimator):
        return estimator[-1] if isinstance(estimator, Pipeline) else estimator

    @staticmethod
    def assert_same(results, expected, tolerance=0):
        for result, wanted in zip(results, expected, strict=True):
            assert len(wanted) > 0
            np.testing.assert_allclose(result, wanted, rtol=tolerance, atol=tolerance)


@pytest.fixture(params=["joint", "ilp", "clusters", "pose", "window"])
def job(request):
    return Job(request.param)


@pytest.fixture(params=[JointStatsTransformer, ILPTransformer])
def transformer(request):
    return request.param()


@pytest.fixture(scope="session")
def scenes():
    """Six read-only uint8 images, in each of which every estimator finds something."""
    images, _ = make_geon_scenes(
        6, NAMES, shape=(96, 112), size=48, n_objects=1, max_angle=0, random_state=0
    )
    pixels = np.round(images * 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def paths(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    files = [folder / f"scène {index}.png" for index in range(len(scenes))]
    for scene, path in zip(scenes, files, strict=True):
        Image.fromarray(scene).save(path)
    return files


@pytest.fixture
def run_python(tmp_path):
    """Run a script in a new process, in the test's folder, and return its output."""

    def run(script, **environment):
        done = subprocess.run(
            [sys.executable, "-c", dedent(script)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
