"""An index is the same however it is built, stored or shared out."""

import io
import pickle
import pickletools
import tracemalloc

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklilp import ImageIndex
from sklilp.search import _codes, _thumbnail


def assert_same(tables, expected, tolerance=0):
    for table, wanted in zip(tables, expected, strict=True):
        assert len(wanted) > 0
        np.testing.assert_allclose(table.tolist(), wanted.tolist(), atol=tolerance)


def test_partial_fit_answers_as_fit_does(images, crops):
    everything = [
        np.zeros((8, 8)),
        np.ones((300, 300)),
        *images,
        images[5][40:200, 50:210],
    ]
    whole, parts = ImageIndex(threshold=0).fit(everything), ImageIndex(threshold=0)
    for image in everything:
        parts.partial_fit([image])
    assert len(parts.shards_) > 1
    assert parts.n_images_ == 15
    assert parts.image_shapes_.tolist() == [list(x.shape) for x in everything]
    assert_same(parts.query(crops), whole.query(crops))
    np.testing.assert_array_equal(parts.thumbnail(14), whole.thumbnail(14))


def test_order_only_renumbers(index, images, crops):
    tables = ImageIndex().fit(images[::-1]).query(crops)
    for table in tables:
        table["image"] = 11 - table["image"]
    assert_same(tables, index.query(crops))


def test_shards_stay_few(ground):
    index, image = ImageIndex(), ground(0, (64, 64))
    assert max(len(index.partial_fit([image]).shards_) for _ in range(100)) == 3


def test_index_of_flat_images_matches_nothing(crops):
    index = ImageIndex(threshold=0, max_rounds=3).fit([np.ones((100, 100))])
    assert index.predict(crops[:1]) == -1


def test_fit_forgets_and_a_refused_batch_adds_nothing(images, crops):
    index = ImageIndex(max_rounds=1).fit(images[:1]).fit(images[5:6])
    with pytest.raises(ValueError, match="Sample 1 contains infinity"):
        index.partial_fit([images[0], np.full((64, 64), np.inf)])
    assert index.n_images_ == 1
    assert index.predict(crops[:2]).tolist() == [-1, 0]


def test_tiles_leave_no_seam(ground, monkeypatch):
    scene = ground(20, (500, 640))
    whole = ImageIndex().fit([scene])
    monkeypatch.setattr(_thumbnail, "_TILE_SIDE", 45)
    monkeypatch.setattr(_codes, "_TILE_SIDE", 11)
    tiled = ImageIndex(n_jobs=2).fit([scene])
    assert np.abs(tiled.thumbnail(0) - whole.thumbnail(0)).max() < 0.6
    a, b = (
        x["codes"][x["numbers"].argsort()] for x in (*whole.shards_, *tiled.shards_)
    )
    assert np.bitwise_count(a ^ b).sum(axis=1).max() < 20


def test_large_scene_takes_little_memory(ground):
    scene = np.tile(ground(21, (500, 500)), (8, 8))
    ImageIndex().fit([scene[:1000, :1000]])
    tracemalloc.start()
    ImageIndex().fit([scene])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * scene.nbytes  # Its floats alone would take four times that.


def test_what_lies_under_a_mask_plays_no_part(images, cut):
    mask = np.zeros(images[0].shape, bool)
    mask[:, :110] = True
    fills = (
        np.ma.array(np.where(mask, x, images[0]), mask=mask) for x in (0, images[1])
    )
    first, second = (ImageIndex(max_rounds=2).fit([image]) for image in fills)
    crops = [cut(images[0], 120, 130), images[0][:96, :96]]
    assert first.predict(crops).tolist() == [0, -1]
    assert_same(first.query(crops[:1]), second.query(crops[:1]))
    assert np.isnan(first.thumbnail(0)[:, :31]).all()


def test_a_glint_does_not_blind_the_rest(images, crops):
    image = images[0].astype(np.float32)
    image[:20, :20] = 1e9
    assert ImageIndex().fit([image]).predict(crops[:1]) == 0


def test_files_are_not_needed_again(index, images, crops, tmp_path):
    paths = [tmp_path / f"{n}.png" for n in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    from_files = ImageIndex().fit(paths)
    for path in paths:
        path.unlink()
    assert_same(from_files.query(crops), index.query(crops))


def test_memory_mapped_index_answers_and_grows(index, crops, ground, tmp_path):
    joblib.dump(index, tmp_path / "index.joblib")
    mapped = joblib.load(tmp_path / "index.joblib", mmap_mode="r")
    assert_same(mapped.query(crops), index.query(crops))
    new = ground(30, (128, 128))
    assert mapped.partial_fit([new]).predict([new, crops[1]]).tolist() == [12, 5]
    assert isinstance(mapped.shards_[0]["codes"], np.memmap)


def test_saved_index_names_only_its_own_class(index):
    words = [x for _, x, _ in pickletools.genops(io.BytesIO(pickle.dumps(index)))]
    modules = {x for x in words if isinstance(x, str) and x.startswith("sklilp.")}
    assert modules == {"sklilp.search._index"}


def test_threads_and_dask(index, images, crops):
    expected, shared = index.query(crops), ImageIndex(n_jobs=2)
    assert_same(shared.fit(images).query(crops), expected)
    options = {"processes": False, "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert_same(shared.fit(images).query(crops), expected)


def test_pipeline_and_grid_search(images, crops):
    negatives = FunctionTransformer(lambda X: [255 - x for x in X])
    pipeline = make_pipeline(negatives, ImageIndex(max_rounds=2))
    X, y = [*images[:6], *crops], [*range(6), 0, 5, -1]
    grid = {"imageindex__threshold": [0.0, 0.5, 1.0]}
    search = GridSearchCV(pipeline, grid, cv=[np.split(np.arange(9), [6])], refit=False)
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores, [2 / 3, 1, 1 / 3])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threshold", 2),
        ("scale_range", (2, 1)),
        ("max_rounds", 0),
        ("early_stopping", "no"),
        ("n_jobs", 0),
    ],
)
def test_bad_parameter(images, name, value):
    with pytest.raises(ValueError, match=name):
        ImageIndex(**{name: value}).fit(images)


def test_misuse(index, crops):
    with pytest.raises(NotFittedError):
        clone(index).query(crops)
    with pytest.raises(ValueError, match="k must be"):
        index.query(crops, k=0)
    with pytest.raises(ValueError, match="image must be an integer from 0 to 11"):
        index.thumbnail(12)
