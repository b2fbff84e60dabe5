import numpy as np
import pytest
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from sklilp import GeonDetector
from sklilp.datasets import make_geons


@pytest.fixture(scope="session")
def names():
    return ["cylinder", "cone", "bent_cuboid"]


@pytest.fixture(scope="session")
def detector(names):
    return GeonDetector().fit(*make_geons(names))


@pytest.fixture(scope="session")
def cone():
    return make_geons(["cone"])[0][0]


@pytest.fixture(scope="session")
def glyph():
    """Return a function that draws a character, white on black."""

    def glyph(character, side=64, share=0.8):
        font = ImageFont.truetype(findfont("DejaVu Sans:bold"), int(share * side))
        image = Image.new("L", (side, side))
        ImageDraw.Draw(image).text((side / 2, side / 2), character, 255, font, "mm")
        return np.asarray(image) / 255

    return glyph


@pytest.fixture(scope="session")
def find():
    """Return a function that seeks one model in one scene."""

    def find(model, scene, **parameters):
        return GeonDetector(**parameters).fit([model], ["it"]).predict([scene])[0]

    return find


@pytest.fixture(scope="session")
def place():
    """Return a function that turns and resizes a picture and puts its centre."""

    def place(picture, shape, row, col, angle=0.0, scale=1.0):
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        back = np.array([[cos, sin], [-sin, cos]]) / scale
        offset = (np.array(picture.shape) - 1) / 2 - back @ (row, col)
        return ndimage.affine_transform(picture * 1.0, back, offset, shape, order=1)

    return place


@pytest.fixture(scope="session")
def assert_pose():
    """Return a check that a table holds one detection, at a given pose."""

    def assert_pose(table, row, col, angle, scale, pixels=1.5):
        (found,) = table
        assert np.hypot(found["row"] - row, found["col"] - col) < pixels
        assert abs((found["angle"] - angle + 180) % 360 - 180) < 4
        assert found["scale"] == pytest.approx(scale, rel=0.04)

    return assert_pose
