"""The gate, on files as software saves them."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklilp._input import check_images

rng = np.random.default_rng(0)
GREY = rng.integers(0, 256, (16, 24), dtype=np.uint8)
DEEP = rng.integers(0, 65536, (16, 24), dtype=np.uint16)
RGBA = rng.integers(1, 256, (16, 24, 4), dtype=np.uint8)
RGB = RGBA[..., :3]


def read(image):
    return check_images([image], form="rgb", channels="alpha")[0]


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.png", GREY),
        ("grey.pgm", GREY),
        ("grey.gif", GREY),
        ("a café über 图.png", GREY),
        ("deep.png", DEEP),
        ("deep.pgm", DEEP),
        ("deep.tif", DEEP),
        ("big_endian.tif", DEEP.astype(">u2")),
        ("float.tif", DEEP.astype(np.float32) - 0.25),
        ("one_bit.png", GREY > 99),
        ("one_bit.tif", GREY > 99),
        ("colour.bmp", RGB),
        ("colour.webp", RGB),
        ("alpha.png", RGBA),
        ("alpha.webp", RGBA),
        ("grey_alpha.png", RGBA[..., 2:]),
    ],
)
def test_file_equals_its_array(tmp_path, name, pixels):
    path = tmp_path / name
    Image.fromarray(pixels).save(path, lossless=True)
    assert_array_equal(read(path), read(pixels))
    assert_array_equal(read(str(path)), read(pixels))
    with Image.open(path) as picture:
        assert_array_equal(read(picture), read(pixels))


@pytest.mark.parametrize("n_channels", [2, 3, 4])
def test_16_bit_colour_png_keeps_its_depth(tmp_path, n_channels):
    pixels = rng.integers(0, 4096, (16, 24, n_channels), dtype=np.uint16)
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(read(tmp_path / "deep.png"), read(pixels))


@pytest.mark.parametrize("shape", [(16, 24), (16, 24, 3)])
def test_12_bit_jpeg_2000_keeps_its_values(tmp_path, shape):
    pixels = rng.integers(0, 4096, shape, dtype=np.uint16)
    encoded = imagecodecs.jpeg2k_encode(pixels, 0, bitspersample=12, reversible=True)
    (tmp_path / "deep.jp2").write_bytes(encoded)
    assert_array_equal(read(tmp_path / "deep.jp2"), read(pixels))


def test_16_bit_colour_ppm_keeps_its_depth(tmp_path):
    pixels = rng.integers(0, 65536, (16, 24, 3), dtype=np.uint16)
    content = b"P6\n24 16\n65535\n" + pixels.astype(">u2").tobytes()
    (tmp_path / "deep.ppm").write_bytes(content)
    assert_array_equal(read(tmp_path / "deep.ppm"), read(pixels))


def test_soft_alpha_in_a_png_needs_no_option(tmp_path):
    Image.fromarray(RGBA).save(tmp_path / "soft.png")
    assert_array_equal(check_images([tmp_path / "soft.png"], form="rgb")[0], read(RGBA))


def test_palette_with_a_transparent_entry(tmp_path):
    palette = rng.integers(0, 256, (256, 3), dtype=np.uint8)
    picture = Image.fromarray(GREY)
    picture.putpalette(palette.tobytes())
    picture.save(tmp_path / "p.png", transparency=int(GREY[0, 0]))
    expected = np.where((GREY[0, 0] == GREY)[..., None], 0.5, palette[GREY] / 255)
    assert_allclose(read(tmp_path / "p.png"), read(expected), atol=1e-6)


def test_deep_grey_with_a_transparent_value(tmp_path):
    Image.fromarray(DEEP).save(tmp_path / "t.png", transparency=int(DEEP[0, 0]))
    expected = np.where(DEEP[0, 0] == DEEP, 0.5, DEEP / 65535)
    assert_allclose(read(tmp_path / "t.png"), read(expected), atol=1e-6)


def test_cmyk(tmp_path):
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / "print.tif")
    assert_array_equal(read(tmp_path / "print.tif"), read(RGB))


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, RGB[:, ::-1]),
        (3, RGB[::-1, ::-1]),
        (6, np.rot90(RGB)),
        (8, np.rot90(RGB, 3)),
    ],
)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation, stored):
    path = tmp_path / f"turned.{suffix}"
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(path, exif=exif, lossless=True)
    assert_array_equal(read(path), read(RGB))
    with Image.open(path) as picture:
        assert_array_equal(read(picture), read(RGB))
        assert_array_equal(read(picture), read(RGB))  # not turned twice


@pytest.mark.parametrize("pixels", [GREY, DEEP, RGBA], ids=["grey", "deep", "alpha"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_turned_tiff_is_not_scrambled(tmp_path, pixels, compression):
    path = tmp_path / "scan.tif"
    picture = Image.fromarray(np.rot90(pixels))
    picture.save(path, tiffinfo={0x0112: 6}, compression=compression)
    assert_array_equal(read(path), read(pixels))


def test_a_camera_jpeg_with_a_preview_is_one_picture(tmp_path):
    picture = Image.fromarray(RGB)
    picture.save(tmp_path / "plain.jpg")
    preview = picture.resize((12, 8))
    picture.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[preview])
    assert_array_equal(read(tmp_path / "phone.jpg"), read(tmp_path / "plain.jpg"))


@pytest.mark.parametrize("suffix", ["tif", "gif"])
def test_pages_are_refused(tmp_path, suffix):
    first, *others = (Image.fromarray(x) for x in (GREY, ~GREY, GREY[::-1]))
    first.save(tmp_path / f"pages.{suffix}", save_all=True, append_images=others)
    with pytest.raises(ValueError, match=rf"pages\.{suffix}\) has 3 pages"):
        read(tmp_path / f"pages.{suffix}")


def test_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"Sample 1 .*gone\.png.*No such file"):
        list(check_images([GREY, tmp_path / "gone.png"]))


def test_folder(tmp_path):
    with pytest.raises(OSError, match=r"Sample 0 .* cannot be opened"):
        read(tmp_path)


@pytest.mark.parametrize("content", [b"", b"label,path\n"])
def test_not_an_image(tmp_path, content):
    (tmp_path / "notes.png").write_bytes(content)
    with pytest.raises(ValueError, match=r"notes\.png.*cannot identify image"):
        read(tmp_path / "notes.png")


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif", "pgm", "webp", "gif"])
def test_truncated(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(rng.integers(0, 256, (64, 64), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=rf"cut\.{suffix}\) cannot be read"):
        read(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.fromarray(GREY).save(path)
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    path.write_bytes(
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    )
    with pytest.raises(ValueError, match=r"huge\.png.*limit"):
        read(path)


def test_relative_paths_survive_a_change_of_folder(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    monkeypatch.chdir(tmp_path)
    images = check_images(["a.png"], form="rgb")
    monkeypatch.chdir(tmp_path.parent)
    assert_array_equal(images[0], read(GREY))
