import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklilp import GeonDetector, JointStatsTransformer
from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.detection import _window
from sklilp.metrics import constraint_similarity, detection_f1


def paste(pictures, corners, shape=(256, 256)):
    scene = np.zeros(shape, dtype=np.float32)
    for picture, (top, left) in zip(pictures, corners, strict=True):
        scene[top : top + picture.shape[0], left : left + picture.shape[1]] += picture
    return scene


def places(table):
    return {
        label: (row, col) for label, row, col in table[["label", "row", "col"]].tolist()
    }


@pytest.mark.parametrize(
    "options", [{}, {"step": 4}, {"smoothing": 0}, {"n_scales": 3}]
)
@pytest.mark.parametrize(
    "corners",
    [
        [(20, 30), (101, 163), (171, 45)],
        [(0, 0), (192, 192), (3, 189)],  # plateaus that the border cuts short
        [(96, 32), (96, 96), (96, 160)],  # pictures that touch
    ],
)
def test_pasted_models_are_found_once_each(models, names, corners, options):
    detector = GeonDetector("window", **options).fit(models, names)
    (table,) = detector.predict([paste(models, corners)])
    assert sorted(table["label"]) == sorted(names)
    found = [places(table)[name] for name in names]
    assert_allclose(found, np.add(corners, 31.5), atol=3)


def test_copies_of_one_model_are_separate_detections(models, names):
    corners = [(10, 10), (10, 80), (150, 120)]
    detector = GeonDetector("window").fit(models, names)
    (table,) = detector.predict([paste([models[1]] * 3, corners)])
    truth = [("cone", top + 31.5, left + 31.5) for top, left in corners]
    assert detection_f1([truth], [table], tolerance=3) == 1


def test_the_position_is_that_of_the_pictures_centre_not_the_objects(models):
    off_centre = np.roll(models[0], 15, axis=1)
    detector = GeonDetector("window").fit([off_centre])
    (table,) = detector.predict([paste([off_centre], [(70, 90)])])
    assert_allclose(places(table)[0], (101.5, 121.5), atol=1)


def test_the_score_is_the_weighted_mean_of_the_four_similarities(models):
    scene = make_geons(["cone"], angle=20)[0]
    rows = JointStatsTransformer(output="raw").fit_transform([models[1], scene[0]])
    similarities = list(constraint_similarity(*rows).values())
    for weights in [None, (1, 0, 0, 0), (0, 1, 2, 5)]:
        detector = GeonDetector("window", threshold=0, weights=weights).fit(models[1:2])
        (score,) = detector.predict(scene)[0]["score"]
        assert score == pytest.approx(np.average(similarities, weights=weights), 1e-5)


def test_other_sizes_need_the_scale_range(models, names):
    pictures = [
        make_geons([names[0]], size=48)[0][0],
        make_geons([names[1]], size=86)[0][0],
    ]
    scene = paste(pictures, [(10, 10), (70, 70)], shape=(160, 160))
    detector = GeonDetector("window", threshold=0.9).fit(models, names)
    assert len(detector.predict([scene])[0]) == 0
    (table,) = detector.set_params(scale_range=(0.7, 1.4)).predict([scene])
    table = np.sort(table, order="scale")
    assert table["label"].tolist() == names[:2]
    assert_allclose(table["scale"], [48 / 64, 86 / 64], rtol=0.05)
    assert_allclose(table["row"], [33.5, 112.5], atol=3)


@pytest.mark.parametrize("shape", [(20, 31), (64, 48)])
def test_fourier_resampling_keeps_a_smooth_wave(shape):
    def wave(height, width):
        rows, cols = np.indices((1, height, width))[1:]
        return 3 + np.cos(2 * np.pi * (2 * rows / height - 3 * cols / width))

    assert_allclose(_window._fourier_resample(wave(41, 36), shape), wave(*shape))


def test_smoothing_blurs_the_maps(models, upright):
    detector = GeonDetector("window").fit(models)
    sharp, blurred = (
        detector.set_params(smoothing=smoothing).saliency_maps(upright[0][:1])[0]
        for smoothing in (0, 2)
    )
    assert sharp.max() > 0.97
    assert blurred.max() < sharp.max() - 0.02


def test_flat_windows_cost_no_statistics(models, monkeypatch):
    detector = GeonDetector("window").fit(models)
    sizes, describe = [], _window._describe
    monkeypatch.setattr(
        _window, "_describe", lambda x, n: sizes.append(len(x)) or describe(x, n)
    )
    scene = np.full((256, 256), 0.3)
    scene[100, 100] = 1
    detector.predict([scene])
    assert sum(sizes) == 8 * 8


def test_one_wide_plateau_is_one_detection():
    scene = make_geon_scenes(1, n_objects=0, texture=1, random_state=0)[0][0]
    periodic = np.tile(scene[:8, :8], (24, 24))
    (table,) = GeonDetector("window").fit([periodic[:64, :64]]).predict([periodic])
    assert_array_equal(table["score"].round(4), [1])
