"""The scores and the pictures of anomaly maps and segmentations."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import ndimage
from sklearn.metrics import roc_curve

from sklilp import TextureAnomalyDetector
from sklilp.metrics import border_accuracy, per_region_overlap
from sklilp.plot import plot_anomalies, plot_segmentation


@pytest.mark.parametrize("decimals", [0, 6])
@pytest.mark.parametrize("max_fpr", [0.05, 0.3, 1])
def test_pro_is_the_area_under_a_weighted_roc_curve(decimals, max_fpr):
    rng = np.random.default_rng(0)
    masks = ndimage.gaussian_filter(rng.normal(size=(3, 40, 50)), (0, 2, 2)) > 0.2
    maps = np.round(masks + rng.normal(size=masks.shape), decimals)
    regions = [ndimage.label(mask, np.ones((3, 3)))[0].ravel() for mask in masks]
    weights = np.concatenate([np.where(x, 1 / np.bincount(x)[x], 1) for x in regions])
    fpr, tpr, _ = roc_curve(masks.ravel(), maps.ravel(), sample_weight=weights)
    expected = np.interp(np.linspace(0, max_fpr, 100_001), fpr, tpr).mean()
    found = per_region_overlap(masks, maps, max_fpr=max_fpr)
    assert found == pytest.approx(expected, abs=1e-4)


def test_pro_leaves_out_missing_pixels():
    mask = np.zeros((16, 16))
    mask[:4, :4] = 255
    heat = np.where(np.arange(16) > 8, 999, mask)
    assert per_region_overlap([mask], [heat]) == 0
    assert per_region_overlap([mask], [np.ma.masked_equal(heat, 999)]) == 1
    with pytest.raises(ValueError, match="both flawed pixels and good ones"):
        per_region_overlap([0 * mask], [heat])
    with pytest.raises(ValueError, match=r"Sample 0 .* has shape \(16, 16\)"):
        per_region_overlap([mask], [heat[:9]])


def test_border_accuracy_sees_only_true_borders():
    cols = np.indices((20, 60))[1]
    truth = np.select([cols < 20, cols < 40], [1, 2], 0)
    assert border_accuracy([truth], [np.where(cols < 21, 1, 2)], distance=2) == 0.75
    assert border_accuracy([truth], [np.where(cols > 27, 5, truth)]) == 1
    with pytest.raises(ValueError, match="no border"):
        border_accuracy([truth == 1], [truth])


def test_the_outline_of_a_flaw_is_at_the_threshold():
    images = np.random.default_rng(0).normal(0.5, 0.05, (6, 96, 160))
    images[5, 30:34, 110:114] = 0
    detector = TextureAnomalyDetector(0.2).fit(images[:5])
    ax = plot_anomalies(detector, images[5], ax=Figure().subplots())
    (outline,) = ax.collections[0].get_paths()
    (heat,) = detector.anomaly_maps(images[5:])
    along = ndimage.map_coordinates(heat, outline.vertices.T[::-1], order=1)
    np.testing.assert_allclose(along, detector.threshold_, rtol=1e-4)
    ax = plot_anomalies(detector, images[0], colorbar=False, ax=Figure().subplots())
    assert ax.get_title().startswith("Good")
    assert not ax.collections


def test_names_stay_text_and_fix_the_colours():
    image, labels = np.zeros((20, 30)), np.full((20, 30), 5)
    labels[:, :10] = 0
    names = {2: "_rust", 5: r"$\nonsense$"}
    ax = plot_segmentation(labels, image, names=names, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    legend, tint = ax.get_legend(), ax.images[1].get_array()
    assert [text.get_text() for text in legend.get_texts()] == list(names.values())
    np.testing.assert_allclose(tint[0, 20, :3], legend.get_patches()[1].get_fc()[:3])
    assert tint[0, 0, 3] == 0
    with pytest.raises(ValueError, match="`strokes`, has a label image that has shape"):
        plot_segmentation(labels, image, strokes=labels.T)
