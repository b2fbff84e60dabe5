"""The gate, on TIFFs as microscopes, scanners and GDAL write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from tifffile import TiffFile, TiffWriter, imwrite

from sklilp._input import check_images

rng = np.random.default_rng(0)
BANDS = rng.integers(0, 4096, (32, 48, 13), dtype=np.uint16)
GREY, RGB = BANDS[..., 0], BANDS[..., :3]
BYTES = (BANDS >> 4).astype(np.uint8)


def read(image, channels="bands"):
    return check_images([image], form="bands", channels=channels)[0]


def assert_same(image, pixels, channels="bands"):
    assert_array_equal(read(image, channels), read(pixels, channels), strict=True)


def first(pixels):
    return np.moveaxis(pixels, -1, 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.tif"


@pytest.mark.parametrize(
    "dtype", ["i1", "i2", "i4", "u1", "u2", "u4", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
def test_every_type(path, dtype, byteorder, compression):
    pixels = (BYTES[..., 0].astype(int) - 100).astype(dtype)
    imwrite(path, pixels, byteorder=byteorder, compression=compression)
    assert_same(path, pixels, "auto")


@pytest.mark.parametrize("n_channels", [2, 3, 4, 13])
@pytest.mark.parametrize("planar", [False, True])
def test_bands_by_pixel_or_by_plane(path, n_channels, planar):
    pixels = BANDS[..., :n_channels]
    stored, order = (first(pixels), "separate") if planar else (pixels, "contig")
    imwrite(path, stored, photometric="minisblack", planarconfig=order, metadata=None)
    assert_same(path, pixels)


def test_planar_colour(path):
    imwrite(path, first(RGB), photometric="rgb", planarconfig="separate")
    assert_same(path, RGB, "auto")


@pytest.mark.parametrize("stored", [BANDS, first(BANDS)], ids=["last", "first"])
def test_a_plain_array_of_bands(path, stored):
    imwrite(path, stored)
    assert_same(path, BANDS)
    with pytest.raises(ValueError, match=r"pages.*bands"):
        read(path, "auto")


def test_channels_stored_as_pages_are_channels(path):
    imwrite(path, first(RGB), imagej=True, metadata={"axes": "CYX"})
    assert_same(path, RGB, "auto")


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_slices_and_times_are_not(path, axes):
    imwrite(path, first(BANDS), imagej=True, metadata={"axes": axes})
    with pytest.raises(ValueError, match=r"image\.tif\) has 13 pages"):
        read(path)


def test_overviews_and_thumbnails_are_no_pages(path):
    with TiffWriter(path) as tiff:
        tiff.write(RGB, metadata=None)
        tiff.write(RGB[::2, ::2], subfiletype=1, metadata=None)
        tiff.write(BYTES[:9, :9, 0], subfiletype=1, metadata=None)
    assert_same(path, RGB, "auto")


@pytest.mark.parametrize("pixels", [GREY, BYTES[..., 0], GREY > 2000])
def test_white_is_zero(path, pixels):
    imwrite(path, ~pixels, photometric="miniswhite", metadata=None)
    assert_same(path, pixels)


def test_four_bits_reach_white(path):
    nibbles = BYTES[..., 0] >> 4
    imwrite(path, nibbles[:, ::2] << 4 | nibbles[:, 1::2], metadata=None)
    with TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["BitsPerSample"].overwrite(4)
        tiff.pages[0].tags["ImageWidth"].overwrite(48)
    assert_same(path, nibbles * 17)


def test_premultiplied_alpha(path):
    color, alpha = RGB / 4096, np.resize([0, 0.5, 1], (32, 48, 1))
    imwrite(
        path,
        np.dstack([color * alpha, alpha]),
        extrasamples=["assocalpha"],
        photometric="rgb",
    )
    found = check_images([path], form="rgb")[0]
    assert_allclose(found, first(alpha * color + (1 - alpha) / 2))


def test_a_fourth_band_that_is_only_marked_as_alpha(path):
    imwrite(path, BYTES[..., :4], photometric="rgb", extrasamples=["unassalpha"])
    assert_same(path, BYTES[..., :4])
    with pytest.raises(ValueError, match=r'image\.tif.*"bands".*"alpha"'):
        read(path, "auto")


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f4", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("f4", np.finfo("f4").min, "-3.40282346638529e+38"),
        ("f4", -3.4e38, "-3.4e+38"),
        ("f4", -99.9, "-99.9"),
        ("f4", np.nan, "nan"),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308"),
        ("i2", -32768, "-32768"),
        ("u2", 65535, "65535"),
    ],
)
def test_nodata_is_missing(path, dtype, value, text, caplog):
    gap = np.tri(32, 48, -10, bool)
    pixels = GREY.astype(dtype)
    pixels[gap] = value
    imwrite(path, pixels, extratags=[(42113, "s", 0, text)])
    assert_same(path, np.ma.masked_array(GREY.astype(dtype), gap))
    assert not caplog.records


def test_nodata_in_a_photograph_needs_every_channel(path):
    pixels = BYTES[..., :3] | 1
    pixels[:5], pixels[5:9, :, 0] = 0, 0
    imwrite(path, pixels, extratags=[(42113, "s", 0, "0")])
    assert np.flatnonzero(np.isnan(read(path)[0, :, 0])).tolist() == [0, 1, 2, 3, 4]


def test_a_mask_page_is_missing(path):
    shown = np.tri(32, 48, 10, bool)
    with TiffWriter(path) as tiff:
        tiff.write(GREY, metadata=None)
        tiff.write(shown, subfiletype=4, photometric="mask", metadata=None)
    assert_same(path, np.ma.masked_array(GREY, ~shown))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_that_of_exif(path, orientation):
    picture = Image.fromarray(BYTES[..., 0])
    picture.getexif()[274] = orientation
    imwrite(path, BYTES[..., 0], extratags=[(274, "H", 1, orientation)])
    assert_same(path, np.asarray(ImageOps.exif_transpose(picture)))


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "jpeg"])
@pytest.mark.parametrize("share", [0.002, 0.05, 0.7])
def test_a_truncated_file_is_refused(path, compression, share):
    imwrite(path, BYTES[..., :3], compression=compression)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=r"image\.tif\) cannot be read"):
        read(path)


def test_truncated_channels_are_refused(path):
    imwrite(path, first(BANDS), imagej=True, metadata={"axes": "CYX"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="truncated"):
        read(path)


def test_a_boolean_array_is_not_inverted(path):
    imwrite(path, GREY > 2000)
    assert_same(path, GREY > 2000)


@pytest.mark.parametrize("shape", [(20, 20, 30), (16, 16, 16)])
def test_a_cube_has_its_bands_last_as_an_array_does(path, shape):
    imwrite(path, np.resize(BANDS, shape))
    assert_same(path, np.resize(BANDS, shape))


def test_bands_written_one_by_one(path):
    for band in first(BANDS):
        imwrite(path, band, append=True)
    assert_same(path, BANDS)


def test_a_slide_scanners_thumbnail_is_no_page(path):
    with TiffWriter(path, ome=True) as tiff:
        tiff.write(GREY)
        tiff.write(BYTES[:9, :9, 0], metadata={"Name": "thumbnail"})
    assert_same(path, GREY, "auto")


class TestPalettes:
    colors = rng.integers(0, 256, (256, 3), dtype=np.uint8)
    colormap = colors.T * np.uint16(257)

    def test_a_map_has_its_colours_and_its_nodata(self, path):
        indices = BYTES[..., 0]
        imwrite(path, indices, colormap=self.colormap, extratags=[(42113, "s", 0, "7")])
        gap = np.dstack([indices == 7] * 3)
        assert_same(path, np.ma.masked_array(self.colors[indices], gap), "auto")

    @pytest.mark.parametrize("count", [1, 2])
    def test_a_microscopes_is_only_for_display(self, path, count):
        stains, axes = BYTES[..., :count], {"axes": "CYX"}
        imwrite(path, first(stains), imagej=True, colormap=self.colormap, metadata=axes)
        assert_same(path, stains)
