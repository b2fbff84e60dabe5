"""The picture of a crop beside its matches."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from sklilp.plot import plot_matches


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("with_images", [False, True])
def test_outline_lies_on_the_source(index, images, with_images):
    crop = np.rot90(images[2][40:120, 100:220])
    axes = plot_matches(index, crop, images=images if with_images else None)
    assert [ax.get_title()[:7] for ax in axes] == ["Crop", "Image 2"]
    xy = axes[1].lines[0].get_xydata()
    np.testing.assert_allclose(
        [xy.min(0), xy.max(0)], [(99.5, 39.5), (219.5, 119.5)], atol=1.5
    )
    np.testing.assert_allclose(xy[1], (219.5, 79.5), atol=1.5)  # the crop's top
    np.testing.assert_allclose(axes[1].images[0].get_extent(), (0, 280, 240, 0), atol=4)


def test_given_rows_and_axes(index, crops):
    (table,) = index.query(crops[:1])
    assert len(plot_matches(index, crops[0], pd.DataFrame(table))) == 2
    assert len(plot_matches(index, crops[0], table[0], axes=plt.subplots(1, 2)[1])) == 2
    (ax,) = plot_matches(index, crops[0], table[:0])
    assert ax.get_title() == "Crop: no match"


def test_misuse(index, images, crops):
    with pytest.raises(TypeError, match="one crop's table"):
        plot_matches(index, crops[0], index.query(crops))
    with pytest.raises(TypeError, match="fitted ImageIndex"):
        plot_matches(images, crops[0])
    with pytest.raises(ValueError, match="all 12"):
        plot_matches(index, crops[0], images=images[:3])
    with pytest.raises(ValueError, match="need 2 axes"):
        plot_matches(index, crops[0], axes=plt.subplots(1, 3)[1])
