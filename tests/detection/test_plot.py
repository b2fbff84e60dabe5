import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklilp import GeonDetector
from sklilp.datasets import make_geon_scenes
from sklilp.plot import plot_detections, plot_models, plot_saliency


@pytest.fixture(autouse=True)
def _close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_outlines_lie_on_the_turned_objects(models, names, wrap):
    scenes, (truth,) = make_geon_scenes(
        1, names, scale_range=(0.7, 1.5), random_state=0
    )
    detector = GeonDetector("window").fit(models[::-1], names[::-1])
    ax = plot_detections(detector, scenes[0], wrap(truth))
    for geon, line, text in zip(truth[::-1], ax.lines[::2], ax.texts, strict=True):
        (left, top), (right, bottom) = (
            f(line.get_xydata(), 0) for f in (np.nanmin, np.nanmax)
        )
        box = geon[["top", "left", "bottom", "right"]].tolist()
        assert_allclose(np.add([top, left, bottom, right], 0.5), box, atol=2)
        assert text.get_text() == f"{geon['label']} 1.00"


def test_a_file_is_drawn_with_the_predictions_on_given_axes(
    detector, upright, tmp_path
):
    path = tmp_path / "scene.png"
    Image.fromarray((255 * upright[0][0]).astype(np.uint8)).save(path)
    _, ax = plt.subplots()
    assert plot_detections(detector.freeze([path]), path, ax=ax) is ax
    assert len(ax.texts) == 3
    assert ax.get_xlim() == (-0.5, 255.5)


def test_saliency_is_drawn_in_the_scenes_pixels(detector, upright):
    scene = upright[0][0][:200]
    axes = plot_saliency(detector, scene)
    for ax, scores in zip(axes, detector.saliency_maps([scene])[0], strict=True):
        assert_array_equal(ax.images[0].get_array(), scores)
        assert ax.images[0].get_extent() == [-0.5, 255.5, 199.5, -0.5]


def test_labels_stay_text(models):
    label = r"_$\nonsense{$"
    detector = GeonDetector("window").fit(models[:1], [label])
    found, (mapped,) = (
        plot_detections(detector, models[0]),
        plot_saliency(detector, models[0]),
    )
    found.figure.canvas.draw()
    mapped.figure.canvas.draw()
    assert found.texts[0].get_text().startswith(label)
    assert mapped.get_title() == label


def test_an_empty_scene_in_other_units_is_drawn(detector):
    scene = np.full((80, 80), -1.5)
    assert len(plot_detections(detector, scene).lines) == 0
    assert len(plot_saliency(detector, scene)) == 3


def test_mistakes_are_named(models):
    with pytest.raises(TypeError, match="fitted GeonDetector"):
        plot_detections(models[0], models[0])
    with pytest.raises(ValueError, match="3 models"):
        plot_saliency(GeonDetector("window").fit(models), models[0], axes=[plt.gca()])


def test_detections_are_a_table_or_a_row_of_known_labels(detector, models, upright):
    scenes, truth = upright
    assert len(plot_detections(detector, scenes[0], truth[0][0]).texts) == 1
    with pytest.raises(TypeError, match="one scene's table"):
        plot_detections(detector, scenes[0], truth)
    with pytest.raises(ValueError, match="no model with the label"):
        plot_detections(GeonDetector("window").fit(models), scenes[0], truth[0])


def test_models_are_drawn_with_their_outlines(models):
    box = np.zeros(models[0].shape, bool)
    box[10:30, 20:50] = True
    pictures = [np.dstack([models[0]] * 3) * [1, 0.5, 0], models[1]]
    detector = GeonDetector().fit(pictures, ["$a_$", "b"], silhouettes=[box, None])
    axes = plot_models(detector)
    axes[0].figure.canvas.draw()
    assert [ax.get_title() for ax in axes] == ["$a_$", "b"]
    outline = axes[0].lines[0].get_xydata()
    assert np.nanmin(outline, axis=0).tolist() == [19.5, 9.5]
    assert np.nanmax(outline, axis=0).tolist() == [49.5, 29.5]
