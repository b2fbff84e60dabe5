"""The compiled stages, against SciPy and against known warps."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from sklilp._core import Tile
from sklilp.detection.pose._align import CUBIC, RIGID, align, straighten
from sklilp.detection.pose._propose import build_templates, propose
from sklilp.detection.pose._sampling import (
    Grid,
    box_mean,
    build_pyramid,
    gradients,
    rigid_warps,
    sample,
    warp_terms,
)
from sklilp.detection.pose._verify import build_reference, compare_statistics
from sklilp.detection.pose._views import build_frame, build_view

PHOTO = (data.camera()[60:260, 150:380] / 255).astype(np.float32)


@pytest.fixture(scope="module")
def frame():
    crop = PHOTO[70:130, 80:140]
    return build_frame(np.stack([crop, np.ones_like(crop)]))


def test_sampling_is_bilinear_in_the_smoothed_picture():
    rng = np.random.default_rng(0)
    warps = rigid_warps(np.array([100 + 90j, 3 + 195j]), 30 * np.exp(0.7j))
    warps[:, 2:] = rng.normal(size=(2, 8)) + 1j * rng.normal(size=(2, 8))
    grid = Grid(-0.5 - 0.4j, 1 / 32, (27, 33))
    at = warps @ warp_terms(grid.points()).T
    taps = np.outer([1, 6, 1], [1, 6, 1]) / 64
    smooth = ndimage.correlate(PHOTO, taps, mode="nearest")
    expected = ndimage.map_coordinates(
        smooth, [at.imag, at.real], order=1, mode="nearest"
    )
    windows = sample(build_pyramid(PHOTO), warps, grid)
    np.testing.assert_allclose(windows.reshape(2, -1), expected, atol=2e-4)


@pytest.mark.parametrize("zoom", [1.3, 2, 5, 11])
def test_every_level_keeps_its_place_and_does_not_alias(zoom):
    rows, cols = np.indices((301, 258))
    picture = (rows + 2 * cols + 20 * ((rows + cols) % 2)).astype(np.float32)
    grid = Grid(-4 - 4j, 1.0, (9, 9))
    window = sample(build_pyramid(picture), rigid_warps(130 + 150j, zoom), grid)
    at = 130 + 150j + zoom * grid.points()
    np.testing.assert_allclose(window.ravel(), at.imag + 2 * at.real + 10, atol=1.5)


def test_filters_match_scipy():
    scharr = np.outer([3, 10, 3], [-1, 0, 1]) / 32
    for found, taps in zip(gradients(PHOTO[None])[0], (scharr, scharr.T), strict=True):
        expected = ndimage.correlate(PHOTO, taps)
        np.testing.assert_allclose(found[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-6)
    box = ndimage.uniform_filter(PHOTO, 3, mode="nearest")
    np.testing.assert_allclose(box_mean(PHOTO[None], 1)[0], box, atol=1e-6)
    np.testing.assert_allclose(box_mean(PHOTO[None], 2)[0], box[1::2, 1::2], atol=1e-6)


def test_tiles_propose_what_the_whole_scene_does(frame):
    pyramid, templates = build_pyramid(PHOTO), build_templates(0, frame, (1, 1))
    whole = propose(pyramid, Tile(*np.s_[0:200, 0:230]), 0.01, templates)
    tiles = [np.s_[0:99, 0:230], np.s_[99:200, 0:111], np.s_[99:200, 111:230]]
    parts = [propose(pyramid, Tile(*tile), 0.01, templates) for tile in tiles]
    assert abs(whole.shifts[whole.responses.argmax()] - (109.5 + 99.5j)) < 3
    own, *shares = (p.shifts[p.responses > 0.45] for p in (whole, *parts))
    assert len(own) >= 3
    np.testing.assert_allclose(np.sort(np.concatenate(shares)), np.sort(own))


@pytest.mark.parametrize("n_terms", [RIGID, CUBIC])
def test_alignment_converges_on_the_true_warp(frame, n_terms):
    pyramid, view = build_pyramid(PHOTO), build_view(frame, 48, 192)
    truth = rigid_warps(109.5 + 99.5j, frame.size)
    warps = rigid_warps(111 + 98.5j, frame.size * 1.04 * np.exp(0.05j))
    warps[:, 3:n_terms] = 3
    for _ in range(8):
        warps, share = align(pyramid, view, warps, n_terms, 1.5)
    assert np.abs((warps - truth) @ warp_terms(view.edges.points).T).max() < 0.3
    assert share > 0.85


def test_straightening_is_the_least_squares_rigid_warp():
    rng = np.random.default_rng(0)
    points, warps = (rng.normal(size=(*s, 2)) @ [1, 1j] for s in ((30,), (4, 10)))
    terms = warp_terms(points)
    expected = np.linalg.lstsq(terms[:, :2], terms @ warps.T)[0].T
    np.testing.assert_allclose(straighten(warps, points)[:, :2], expected)


def test_statistics_see_the_surface_and_not_the_ground():
    disc = np.hypot(*(np.indices((64, 64)) - 31.5)) < 28
    rng = np.random.default_rng(0)

    def surface(grain):
        noise = ndimage.gaussian_filter(rng.normal(size=disc.shape), grain)
        return 0.7 + 0.1 * noise / noise.std()

    own = surface(0.7)
    frame = build_frame(np.stack([own, disc]))
    fits = [(build_reference(frame, 3), rigid_warps(31.5 + 31.5j, frame.size))]
    same, alike, unlike = (
        compare_statistics(
            build_pyramid(np.where(disc, x, surface(1)).astype("f4")), fits, 3
        )[0]
        for x in (own, surface(0.7), surface(3))
    )
    assert (same > 0.8).all()
    assert same.mean() > alike.mean() > unlike.mean() + 0.05
