"""TextureSegmenter, on mosaics of scikit-image's textures."""

import pickle

import joblib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sklilp import TextureSegmenter
from sklilp.metrics import border_accuracy
from sklilp.texture.segmentation import _borders

SHAPE = (171, 250)
ROWS, COLS = np.indices(SHAPE)
TRUTH = np.where(COLS + 15 * np.sin(ROWS / 20) < 90, 3, np.where(ROWS < 85, 7, 200))
STROKES = np.zeros(SHAPE, np.uint8)
STROKES[20:150, 35:41], STROKES[35:41, 130:235], STROKES[130:136, 130:235] = 3, 7, 200


def mosaic(top=0, left=0):
    """The three textures have one mean and contrast."""
    image = np.zeros(SHAPE)
    for label, photo in zip((3, 7, 200), ("grass", "brick", "gravel"), strict=True):
        crop = getattr(data, photo)()[top : top + SHAPE[0], left : left + SHAPE[1]]
        image[label == TRUTH] = ((crop - crop.mean()) / crop.std())[label == TRUTH]
    return (120 + 25 * image).clip(0, 255).astype(np.uint8)


IMAGE, OTHER = mosaic(), mosaic(180, 20)


@pytest.fixture(scope="module")
def segmenter():
    return TextureSegmenter().fit([IMAGE], [STROKES])


def test_labels_and_their_borders(segmenter):
    labels = segmenter.predict([IMAGE, OTHER])
    assert segmenter.classes_.tolist() == [3, 7, 200]
    assert all(np.mean(each == TRUTH) > 0.95 for each in labels)
    assert border_accuracy([TRUTH] * 2, labels) > 0.85


def test_a_border_is_placed_finer_than_the_cells():
    rng = np.random.default_rng(0)
    for edge in 58, 60, 62, 64:
        truth = 1 + (COLS[:64, :128] >= edge)
        image = 0.5 + rng.normal(size=truth.shape) * np.where(truth == 1, 0.01, 0.1)
        strokes = truth * np.isin(COLS[:64, :128], [20, 105])
        (labels,) = TextureSegmenter().fit([image], [strokes]).predict([image])
        assert abs(np.sum(labels == 1) / 64 - edge) < 1.5


def test_probabilities(segmenter):
    (shares,), (labels,) = segmenter.predict_proba([OTHER]), segmenter.predict([OTHER])
    assert shares.shape == (*SHAPE, 3)
    np.testing.assert_allclose(shares.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(segmenter.classes_[shares.argmax(axis=2)], labels)
    sureness = shares.max(axis=2)
    assert sureness[labels != TRUTH].mean() < 0.85 < 0.95 < np.median(sureness)


def test_the_score_counts_labelled_pixels(segmenter):
    (labels,) = segmenter.predict([OTHER])
    assert segmenter.score([OTHER], [TRUTH]) == pytest.approx(np.mean(labels == TRUTH))
    wrong = np.where(STROKES > 0, 9, 0)
    assert segmenter.score([IMAGE] * 2, [STROKES, wrong], [3, 1]) == pytest.approx(0.75)
    with pytest.raises(ValueError, match="labels no pixel"):
        segmenter.score([IMAGE], [0 * STROKES])


@pytest.mark.parametrize(
    "classifier",
    [RandomForestClassifier(20, random_state=0), SVC(), RidgeClassifier(10)],
    ids=repr,
)
def test_any_classifier(classifier):
    segmenter = TextureSegmenter(classifier).fit([IMAGE], [STROKES])
    assert segmenter.score([OTHER], [TRUTH]) > 0.9
    assert segmenter.classifier_.classes_.tolist() == [3, 7, 200]
    assert not hasattr(classifier, "classes_")


def test_strokes_on_several_images_of_which_one_has_none():
    images = [IMAGE[:, :70], OTHER, IMAGE[:, 115:]]
    strokes = [STROKES[:, :70], 0 * STROKES, STROKES[:, 115:]]
    assert TextureSegmenter().fit(images, strokes).score([OTHER], [TRUTH]) > 0.93


def test_small_objects_are_not_smoothed_away(segmenter):
    rng = np.random.default_rng(0)
    is_spot = np.hypot(ROWS % 56 - 28, COLS % 56 - 28) < 6
    image = 0.4 + 0.2 * is_spot + rng.normal(0, 0.05, SHAPE)
    strokes = 2 * (np.hypot(ROWS - 28, COLS % 56 - 28) < 3) + (ROWS // 3 == 18)
    spotter = TextureSegmenter().fit([image], [strokes])
    is_found = spotter.predict([image])[0] == 2
    assert spotter.smoothing_ < segmenter.smoothing_ == 12
    assert np.sum(is_found & is_spot) / np.sum(is_found | is_spot) > 0.75


def test_a_class_that_an_image_lacks_is_not_made_up(segmenter):
    (labels,) = segmenter.predict([OTHER[:75, 115:]])
    assert np.mean(labels == 7) > 0.99


@pytest.mark.parametrize("shape", [(8, 8), (9, 131), (33, 17)])
def test_small_and_flat_images(segmenter, shape):
    crop = IMAGE[: shape[0], : shape[1]]
    for shares in segmenter.predict_proba([crop, 0 * crop, 0 * crop + 9]):
        np.testing.assert_allclose(shares.sum(axis=2), np.ones(shape), atol=1e-5)


def test_tiles_leave_no_seam(segmenter, monkeypatch):
    (whole,) = segmenter.predict_proba([OTHER])
    monkeypatch.setattr(_borders, "_TILE", 64)
    np.testing.assert_allclose(segmenter.predict_proba([OTHER])[0], whole, atol=0.01)


def test_files_give_what_arrays_do(segmenter, tmp_path):
    Image.fromarray(IMAGE).convert("RGB").save(image := tmp_path / "image.png")
    painted = Image.fromarray(STROKES)
    painted.putpalette(np.random.default_rng(0).integers(0, 255, 768).tolist())
    painted.save(strokes := tmp_path / "strokes.png")
    twin = TextureSegmenter().fit([image], [strokes])
    np.testing.assert_array_equal(twin.predict([image]), segmenter.predict([IMAGE]))


def test_clear_pixels_of_a_layer_are_unlabelled(segmenter):
    opacity = np.where(STROKES > 0, 255, 0).astype(np.uint8)
    on_white = np.where(STROKES > 0, STROKES, 255).astype(np.uint8)
    indexed = Image.fromarray(on_white).convert("P")
    indexed.info["transparency"] = 255
    for layer in np.dstack([on_white] * 3 + [opacity]), indexed:
        twin = TextureSegmenter().fit([IMAGE], [layer])
        np.testing.assert_array_equal(twin.predict([IMAGE]), segmenter.predict([IMAGE]))


def test_compression_does_not_matter_on_a_surface_of_one_hue(tmp_path):
    wood = np.round(IMAGE[..., None] * [1, 0.9, 0.75]).astype(np.uint8)
    Image.fromarray(wood).save(path := tmp_path / "wood.jpg", quality=90)
    segmenter = TextureSegmenter().fit([wood], [STROKES])
    assert segmenter.score([path], [TRUTH]) > 0.93
    with pytest.raises(ValueError, match=r"Sample 0 is grey.*color=False"):
        segmenter.predict([IMAGE])


def test_a_class_under_the_mask_is_told():
    with pytest.raises(ValueError, match="Sample 0 has strokes of label 3 on missing"):
        TextureSegmenter().fit([np.where(COLS < 60, np.nan, IMAGE / 255)], [STROKES])


def test_missing_pixels():
    cover = np.hypot(ROWS - 85, COLS - 60) < 40

    def run(filler):
        image = np.ma.masked_array(np.where(cover, filler, IMAGE), cover, np.uint8)
        return TextureSegmenter().fit([image], [STROKES]).predict([image])[0]

    np.testing.assert_array_equal(labels := run(0), run(255))
    np.testing.assert_array_equal(labels == 0, cover)
    assert np.mean((labels == TRUTH)[~cover]) > 0.95


def test_colours_and_bands_of_one_brightness():
    grey = data.gravel()[: SHAPE[0], : SHAPE[1]] / 400 + 0.2
    truth, strokes = 1 + (TRUTH == 3), np.sign(STROKES) * (1 + (TRUTH == 3))
    dyed = grey[..., None] + (truth == 2)[..., None] * [0.0587, -0.0299, 0]
    cube = grey[..., None] + (truth == 2)[..., None] * [0, 0, 0, 0.05, -0.05]
    for image, params, low, high in [
        (dyed, {}, 0.98, 1),
        (cube, {"channels": "bands"}, 0.93, 1),
        (dyed, {"color": False}, 0, 0.92),
    ]:
        segmenter = TextureSegmenter(**params).fit([image], [strokes])
        assert low < segmenter.score([image], [truth]) <= high


def test_rotation_invariance():
    segmenter = TextureSegmenter(rotation_invariant=True).fit([IMAGE], [STROKES])
    assert segmenter.score([np.rot90(IMAGE)], [np.rot90(TRUTH)]) > 0.93


def test_a_grid_search():
    grid = {"classifier__gamma": [1e3, 0.01], "window_size": [16, 22]}
    segmenter = TextureSegmenter(SVC())
    search = GridSearchCV(segmenter, grid, cv=2).fit([IMAGE, OTHER], [STROKES] * 2)
    assert search.best_params_["classifier__gamma"] == 0.01


def test_saving_and_workers(segmenter):
    saved = pickle.dumps(segmenter)
    assert b"sklearn" not in saved.replace(b"_sklearn_", b"")
    with joblib.parallel_config("loky"):
        labels = pickle.loads(saved).set_params(n_jobs=2).predict([IMAGE, OTHER])
    np.testing.assert_array_equal(labels, segmenter.predict([IMAGE, OTHER]))


@pytest.mark.parametrize(
    ("strokes", "message"),
    [
        ([STROKES, STROKES.T], r"Sample 1 has a label image that has shape \(250, 171"),
        ([0 * STROKES, STROKES == 7], "Sample 1 has strokes of 1 class only, 1, and"),
        ([0 * STROKES] * 2, "Sample 0 has no strokes"),
        ([STROKES, STROKES / 2], "Sample 1 .* holds fractions"),
        ([STROKES, ndimage.gaussian_filter(STROKES, 1)], "Sample 1 .* a hard brush"),
        ([STROKES, STROKES[..., None] * [1, 0, 0]], "Sample 1 .* is in colour"),
        ([STROKES, np.dstack([STROKES // 4, STROKES > 0])], "paint of value 0"),
        ([STROKES], "y needs one an image, but has 1 for 2"),
        (STROKES, "y must be a list"),
        (None, "y is None"),
        ([1, 2], "Sample 0 has a label image that"),
    ],
)
def test_bad_strokes(strokes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TextureSegmenter().fit([IMAGE, OTHER], strokes)


@pytest.mark.parametrize(
    "params",
    [
        {"classifier": LinearRegression()},
        {"classifier": SVC},
        {"window_size": 4},
        {"smoothing": "much"},
        {"smoothing": -1},
        {"n_levels": 0},
    ],
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        TextureSegmenter(**params).fit([IMAGE], [STROKES])


def test_another_scale_is_refused(segmenter):
    with pytest.raises(ValueError, match="Sample 0 is on another scale"):
        segmenter.predict([IMAGE.astype(float)])
