"""What synthesis achieves under its defaults."""

import numpy as np
import pytest
from skimage import data

from sklilp.datasets import make_geons
from sklilp.metrics import constraint_similarity
from sklilp.steerable import CONSTRAINTS, joint_statistics, synthesize


def texture(name, size):
    return getattr(data, name)()[:size, :size] / np.float32(255)


def synthesized(source, shape=None, seed=0, constraints=CONSTRAINTS, **sizes):
    """Return an image, and each constraint's similarity at its worst scale."""
    rows = joint_statistics([source], **sizes)
    shape = shape or source.shape
    images = synthesize(
        rows, shape, constraints=constraints, random_state=seed, **sizes
    )
    found = joint_statistics(images, **sizes)
    scores = constraint_similarity(found, rows, per_scale=True, **sizes)
    return images[0], {name: values.min() for name, values in scores.items()}


def best_correlation(a, b):
    """Return the highest correlation of two images over all circular shifts."""
    first, second = (np.fft.rfft2((x - x.mean()) / x.std()) for x in (a, b))
    return np.fft.irfft2(first * second.conj()).max() / a.size


@pytest.mark.parametrize("name", ["brick", "grass", "gravel"])
def test_textures_match_at_every_scale_and_are_no_copies(name):
    source = texture(name, 256)
    image, scores = synthesized(source)
    assert min(scores.values()) >= 0.95
    assert best_correlation(image, source) < 0.5
    assert source.min() <= image.min() <= image.max() <= source.max()


@pytest.mark.parametrize("seed", range(2))
def test_a_cylinder_comes_back_whole(seed):
    source = make_geons(["cylinder"])[0][0]
    image, scores = synthesized(source, seed=seed)
    assert min(scores.values()) >= 0.95
    assert best_correlation(image, source) > 0.95
    assert max(image[0].max(), image[:, 0].max()) < 0.5 * source.max()


@pytest.mark.parametrize("left_out", CONSTRAINTS)
def test_a_constraint_left_out_is_missed_and_the_others_are_met(left_out):
    kept = [name for name in CONSTRAINTS if name != left_out]
    _, scores = synthesized(texture("gravel", 128), constraints=kept)
    assert scores.pop(left_out) < 0.92
    assert min(scores.values()) >= 0.95


@pytest.mark.parametrize("only", CONSTRAINTS)
def test_one_constraint_alone(only):
    _, scores = synthesized(texture("grass", 128), constraints=[only])
    assert scores[only] >= 0.95


def test_a_small_texture_with_more_coarse_statistics_than_coefficients():
    _, scores = synthesized(texture("grass", 64))
    assert min(scores.values()) >= 0.95


def test_another_size_that_is_odd_and_not_square():
    image, scores = synthesized(texture("gravel", 192), shape=(131, 157))
    assert image.shape == (131, 157)
    assert min(scores.values()) >= 0.95


@pytest.mark.parametrize(
    "sizes",
    [
        {"n_scales": 1, "n_orientations": 2, "neighborhood": 3},
        {"n_scales": 3, "n_orientations": 5, "neighborhood": 9},
    ],
)
def test_other_pyramids(sizes):
    rows = joint_statistics([texture("grass", 96)], **sizes)
    found = joint_statistics(
        synthesize(rows, (96, 96), random_state=0, **sizes), **sizes
    )
    assert np.linalg.norm(found - rows) < 0.03 * np.linalg.norm(rows)


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (1e6, 0), (1, 1000), (-9, 0)])
def test_gain_and_offset(gain, offset):
    source = gain * texture("grass", 128) + offset
    image, scores = synthesized(source)
    assert min(scores.values()) >= 0.95
    assert abs(image.mean() - source.mean()) < 0.02 * source.std()


def test_a_grating_comes_back():
    source = np.tile(np.sin(np.arange(64) * np.pi / 4), (64, 1))
    image, _ = synthesized(source)
    assert best_correlation(image, source) > 0.9
