"""Features for each cell of a grid, and for each labelled region."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from sklilp import (
    ILPTransformer,
    JointStatsTransformer,
    transform_maps,
    transform_regions,
)
from sklilp._base import _maps

rng = np.random.default_rng(0)
GRASS, BRICK, GRAVEL = data.grass(), data.brick(), data.gravel()
PHOTO = data.astronaut()[60:161, 170:320]


def column(transformer, name):
    return list(transformer.get_feature_names_out()).index(name)


class TestMaps:
    @pytest.mark.parametrize("shape", [(8, 8), (33, 70), (64, 9)])
    @pytest.mark.parametrize(
        ("window", "step"), [(32, 8), (8, 1), ((9, 50), 7), (8, 32)]
    )
    def test_cells_cover_every_pixel(self, transformer, shape, window, step):
        image = GRASS[: shape[0], : shape[1]]
        (row,) = transformer.fit_transform([image])
        (cells,) = transformer.transform_maps([image], window, step)
        assert cells.shape == (-(-shape[0] // step), -(-shape[1] // step), len(row))
        assert cells.dtype == row.dtype
        assert np.isfinite(cells).all()

    def test_windows_are_centred_on_the_cells_and_end_at_the_border(self):
        image = GRASS[:70, :90] / 255
        joint = JointStatsTransformer().fit([image])
        (cells,) = joint.transform_maps([image], (24, 32), 8)
        for i, j in np.ndindex(cells.shape[:2]):
            row, col = min(8 * i + 4, 70), min(8 * j + 4, 90)
            window = image[max(row - 12, 0) : row + 12, max(col - 16, 0) : col + 16]
            assert_allclose(cells[i, j, :2], [window.mean(), window.std() ** 0.25])

    def test_a_spot_shows_where_it_is(self, transformer):
        image = 0.5 + 0.01 * rng.normal(size=(160, 200))
        image[98:102, 58:62] = 1  # the middle of cell (12, 7)
        (cells,) = transformer.fit([image]).transform_maps([image])
        is_joint = isinstance(transformer, JointStatsTransformer)
        name = "raw_correlation_energy_s2" if is_joint else "contrast_high_level3"
        strength = cells[..., column(transformer, name)]
        excess = np.maximum(strength - np.median(strength), 0) ** 4
        assert_allclose(ndimage.center_of_mass(excess), [12, 7], atol=0.25)

    def test_a_model_of_whole_images_reads_a_map(self):
        textures = [GRASS, BRICK, GRAVEL]
        crops = [
            x[i : i + 64, j : j + 64]
            for x in textures
            for i in (0, 64)
            for j in range(0, 512, 64)
        ]
        union = make_union(JointStatsTransformer(3), ILPTransformer(3))
        model = make_pipeline(union, StandardScaler(), LogisticRegression())
        model.fit(crops, np.repeat([0, 1, 2], 16))
        scene = np.hstack([x[300:428, :160] for x in textures])
        (cells,) = transform_maps(union, [scene], 48)
        found = model[1:].predict(np.concatenate(cells)).reshape(cells.shape[:2])
        assert np.mean(found == np.arange(60) // 20) > 0.85

    def test_tiles_leave_no_seam(self, transformer, monkeypatch):
        image = np.hstack([GRASS, GRAVEL])[:300, :1000]
        (whole,) = transformer.fit([image]).transform_maps([image], step=16)
        monkeypatch.setattr(_maps, "TILE", 350)
        (tiled,) = transformer.set_params(n_jobs=2).transform_maps([image], step=16)
        errors = (abs(tiled - whole) / whole.std(axis=(0, 1))).mean(axis=(0, 2))
        # A neighbouring cell differs by about 0.5.
        assert 0 < errors[2:-2].max() < 0.03

    def test_a_flat_part_has_no_contrast_and_no_nan(self):
        image = np.hstack([GRASS[:64, :64], np.full((64, 200), 200, np.uint8)])
        joint = JointStatsTransformer(color=True).fit([image])
        (cells,) = joint.transform_maps([image])
        assert np.isfinite(cells).all()
        assert_allclose(cells[:, -8:, :5] - [200 / 255, 0, 0, 0, 0], 0, atol=1e-6)

    @pytest.mark.parametrize("name", ["window_size", "step"])
    def test_bad_arguments(self, transformer, name):
        with pytest.raises(ValueError, match=name):
            transformer.fit([PHOTO]).transform_maps([PHOTO], **{name: 0})

    def test_only_features_can_be_mapped(self):
        assert not hasattr(JointStatsTransformer(output="raw"), "transform_maps")
        assert not hasattr(ILPTransformer(output="coefficients"), "transform_regions")


class TestRegions:
    @pytest.mark.parametrize(
        "options", [{}, {"color": True}, {"channels": "bands"}], ids=str
    )
    @pytest.mark.parametrize(
        "image",
        [PHOTO, PHOTO[:8, :9], data.coffee()[:40]],
        ids=["odd", "tiny", "tiled"],
    )
    def test_one_that_covers_everything_gives_the_plain_row(
        self, transformer, options, image
    ):
        rows = transformer.set_params(**options).fit_transform([image])
        (found,) = transformer.transform_regions([image], [np.full(image.shape[:2], 5)])
        assert_allclose(found, rows, rtol=1e-4, atol=1e-4)

    def test_each_is_described_by_itself_in_rising_order(self, transformer):
        labels = np.zeros((200, 700), np.uint16)  # two tiles wide
        labels[:, :250], labels[:, 280:480], labels[:, 500:] = 900, 4, 30
        textures = {4: GRASS, 30: BRICK, 900: GRAVEL}
        image = np.select(
            [labels == k for k in textures],
            [np.tile(x, 2)[:200, :700] for x in textures.values()],
        )
        alone = transformer.fit_transform([x[:200] for x in textures.values()])
        (rows,) = transformer.transform_regions([image], [labels])
        distances = np.median(abs(rows[:, None] - alone) / alone.std(axis=0), axis=2)
        assert distances.argmin(axis=1).tolist() == [0, 1, 2]
        assert distances.diagonal().max() < 0.4

    def test_marginals_are_those_of_the_regions_own_pixels(self):
        image, labels = (
            np.tile(GRASS, 2)[:30, :700] / 255,
            rng.integers(0, 4, (30, 700)),
        )
        joint = JointStatsTransformer(constraints=["marginal"]).fit([image])
        for label, row in enumerate(joint.transform_regions([image], [labels])[0], 1):
            pixels = image[labels == label]
            z = (pixels - pixels.mean()) / pixels.std()
            assert_allclose(
                row[:3], [pixels.mean(), pixels.std() ** 0.25, abs(z).mean()]
            )

    @pytest.mark.parametrize("left", [0, 560, 1130], ids=["border", "inside", "cut"])
    def test_distant_pixels_hardly_matter(self, transformer, left):
        calm = np.tile(BRICK, 5)[:128, :2300] // 4 + 96
        is_far = abs(np.arange(2300) - left) > 300
        swapped = np.where(is_far, calm[::-1, ::-1], calm)
        labels = np.zeros(calm.shape, int)
        labels[52:76, left : left + 24] = 1
        regions = transformer.fit([calm]).transform_regions
        (before,), (after,) = regions([calm, swapped], [labels] * 2)
        assert_allclose(after, before, atol=0.1)

    def test_single_pixels_and_no_regions(self, transformer):
        image = PHOTO[:21, :19]
        labels = [1 + np.arange(21 * 19).reshape(21, 19), np.zeros((21, 19), bool)]
        each, none = transformer.fit([image]).transform_regions([image] * 2, labels)
        assert (len(each), none.shape) == (21 * 19, (0, each.shape[1]))
        assert np.isfinite(each).all()

    @pytest.mark.parametrize(
        "name", ["grey.png", "palette.png", "palette.tif", "deep.tif", "rgb.png"]
    )
    def test_label_images_may_be_files(self, transformer, name, tmp_path):
        labels = rng.integers(0, 4, PHOTO.shape[:2], dtype=np.uint8)
        picture = Image.fromarray(labels.astype(np.int32) if "deep" in name else labels)
        if "palette" in name:
            picture.putpalette(rng.bytes(768))
        (picture.convert("RGB") if "rgb" in name else picture).save(tmp_path / name)
        regions = transformer.fit([PHOTO]).transform_regions
        assert_array_equal(
            regions([PHOTO], [tmp_path / name]), regions([PHOTO], [labels])
        )

    @pytest.mark.parametrize(
        ("labels", "message"),
        [
            ([np.ones((101, 150))] * 2, "one an image, but has 2 for 1"),
            (np.ones((101, 150)), r"\[labels\]"),
            ([np.ones((150, 101))], r"Sample 0 has a label image that has shape \(150"),
            ([PHOTO], "Sample 0 .*one whole number for each"),
            ([np.full((101, 150), 0.5)], "Sample 0 .*fractions"),
            ([None], "Sample 0 has a label image that is None"),
        ],
    )
    def test_bad_labels_are_named(self, transformer, labels, message):
        with pytest.raises(ValueError, match=message):
            transformer.fit([PHOTO]).transform_regions([PHOTO], labels)


class TestUnions:
    def test_columns_are_those_of_transform(self):
        inner = make_union(JointStatsTransformer(2), ILPTransformer(2, color=True))
        members = [("a", inner), ("b", "drop"), ("c", ILPTransformer(1))]
        union = FeatureUnion(members, transformer_weights={"c": 3}).fit([PHOTO])
        (rows,) = transform_regions(union, [PHOTO], [np.ones(PHOTO.shape[:2])])
        assert_allclose(rows, union.transform([PHOTO]), atol=1e-3)
        (cells,), last = transform_maps(union, [PHOTO], 16, 4), union["c"]
        assert cells.shape == (26, 38, len(union.get_feature_names_out()))
        (own,) = last.transform_maps([PHOTO], 16, 4)
        assert_array_equal(cells[..., -own.shape[2] :], 3 * own)

    def test_other_steps_are_refused(self):
        with pytest.raises(TypeError, match=r"pipeline\[0\]"):
            transform_maps(make_pipeline(ILPTransformer()).fit([PHOTO]), [PHOTO])
