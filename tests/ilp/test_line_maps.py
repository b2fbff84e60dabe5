"""Line maps peak on what was drawn, in the map of its kind, and nowhere else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.data import astronaut, camera
from skimage.filters import sato
from skimage.morphology import skeletonize

from sklilp.ilp import _line_maps, line_maps
from sklilp.metrics import line_f1

ROWS, COLS = np.mgrid[:129, :129] - 64
RADIUS = np.hypot(ROWS, COLS)
RING = np.exp(-((RADIUS - 40) ** 2) / 2)
PHOTO = camera()[64:321, 128:385]


def noisy(image, deviation=0.02):
    return np.random.default_rng(0).normal(image, deviation)


@pytest.mark.parametrize(
    ("kind", "image"),
    [("edge", np.tanh(RADIUS - 40) / 2), ("bright_ridge", RING), ("dark_ridge", -RING)],
)
def test_a_ring_is_in_its_own_map_with_its_tangent(kind, image):
    maps = line_maps(noisy(0.5 * image))._asdict()
    on_ring, angle, own = abs(RADIUS - 40) < 0.3, maps.pop("angle"), maps.pop(kind)
    assert own[on_ring].min() > max(3, 2 * own[abs(RADIUS - 40) > 8].max())
    assert abs(own[64, 64:].argmax() - 40) <= (kind == "edge")
    for other in maps.values():
        assert np.median(other[on_ring] / own[on_ring]) < 0.3
    tangent = np.degrees(np.arctan2(-ROWS, COLS)) + 90
    assert abs((angle - tangent + 90) % 180 - 90)[on_ring].max() < 8
    assert ((angle >= 0) & (angle < 180)).all()


def test_one_threshold_serves_light_and_shade_better_than_satos():
    truth = skeletonize(abs(RADIUS - 40) < 1)
    image = noisy(-RING, 0.3) * np.exp(COLS / 40)

    def best(strength):
        cuts = np.quantile(strength, [0.9, 0.93, 0.95, 0.97])
        return max(line_f1([truth], [skeletonize(strength > cut)]) for cut in cuts)

    assert best(line_maps(image).dark_ridge) > max(0.9, best(sato(image, (1, 2))) + 0.1)


def test_a_coarser_level_sees_a_broader_ridge():
    image = noisy(0.3 * (abs(COLS) < 10))
    assert line_maps(image, levels=[1]).bright_ridge[:, 64].max() < 1.5
    assert line_maps(image, levels=[3]).bright_ridge[20:-20, 64].min() > 1.5


@pytest.mark.parametrize("image", [0 * ROWS + 0.3, COLS + 0.4 * ROWS, np.ones((8, 9))])
def test_flats_and_ramps_have_no_lines(image):
    assert np.max(line_maps(image)[:3]) < 0.5


def test_gain_offset_and_a_quarter_turn_change_nothing():
    expected = line_maps(PHOTO)
    assert_allclose(line_maps(PHOTO * 1e-9)[:3], expected[:3], atol=0.02)
    assert_allclose(line_maps(PHOTO + 1000.0)[:3], expected[:3], atol=0.02, rtol=0.05)
    turned = line_maps(np.rot90(PHOTO))
    assert_allclose(np.rot90(turned.edge, -1), expected.edge, atol=0.02, rtol=0.02)
    assert_allclose(line_maps(255 - PHOTO).dark_ridge, expected.bright_ridge, atol=0.02)


def test_tiles_and_workers_leave_no_seams(monkeypatch):
    whole = line_maps(camera())
    monkeypatch.setattr(_line_maps, "_TILE_SIDE", 256)
    tiled = line_maps(camera(), levels=[1], n_jobs=2)
    monkeypatch.undo()
    assert_allclose(tiled[:3], line_maps(camera(), levels=[1])[:3], atol=0.02)
    assert (whole.edge >= tiled.edge - 0.02).all()


def test_missing_pixels_are_masked_and_their_rim_is_no_line():
    gap = abs(ROWS + COLS) < 15
    image = noisy(0.7 + ROWS / 1000)
    maps = line_maps(np.ma.masked_array(image + 9 * gap, gap))
    for found, same in zip(maps, line_maps(np.where(gap, np.nan, image)), strict=True):
        assert_array_equal(found.mask, gap)
        assert_array_equal(found, same)
    assert max(x.max() for x in maps[:3]) < 1.3 * np.max(line_maps(image)[:3])


def test_a_colour_file_gives_the_maps_of_its_luminance(tmp_path):
    rgb = astronaut()[:101, 150:303]
    Image.fromarray(rgb).save(tmp_path / "photo.png")
    maps = line_maps(tmp_path / "photo.png")
    assert (maps.edge.shape, maps.angle.dtype) == ((101, 153), np.float32)
    grey = line_maps(rgb @ [0.299, 0.587, 0.114], data_range=255)
    assert_allclose(maps[:3], grey[:3], atol=0.02)


@pytest.mark.parametrize("levels", [2, (), (0,), (7,), (1, 1)])
def test_bad_levels_are_named(levels):
    with pytest.raises(ValueError, match="levels must be"):
        line_maps(PHOTO, levels=levels)
