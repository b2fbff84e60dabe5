import dtcwt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

from sklilp import PhaseGMM
from sklilp.ilp import from_dtcwt, interlevel_product, to_dtcwt

OUR_FILTERS = "near_sym_b_bp", "qshift_b_bp"
IMAGE = data.camera()[64:192, 160:320] / 255


@pytest.fixture
def forward(monkeypatch):
    """Run dtcwt's own transform, given the functions that NumPy 2 has lost."""
    for old, new in ("asfarray", np.asarray), ("issubsctype", np.issubdtype):
        monkeypatch.setattr(np, old, new, raising=False)
    monkeypatch.setattr(np, "fix", np.trunc, raising=False)
    return lambda image, n_levels, *filters: dtcwt.Transform2d(*filters).forward(
        image, n_levels, include_scale=True
    )


@pytest.mark.parametrize("shape", [(128, 160), (101, 67)])
def test_a_pyramid_of_dtcwt_gives_our_product_and_is_left_alone(forward, shape):
    image = IMAGE[: shape[0], : shape[1]]
    padded = np.pad(image, [(0, -side % 16) for side in shape], "symmetric")
    pyramid = forward(padded, 4, *OUR_FILTERS)
    before = [level.copy() for level in pyramid.highpasses]

    found, expected = from_dtcwt(pyramid, shape), interlevel_product(image, 3)

    assert (found.levels, found.image_shape) == ((1, 2, 3), shape)
    assert found.image_peak == pytest.approx(expected.image_peak, rel=0.2)
    for level in found.levels:  # The filters leak a little of the image's mean.
        assert_allclose(
            found[level], expected[level], atol=1e-3 * abs(found[level]).max()
        )
    for level, copy in zip(pyramid.highpasses, before, strict=True):
        assert_array_equal(level, copy)


def test_phases_keep_their_meaning_under_the_default_filters(forward):
    found, expected = from_dtcwt(forward(IMAGE, 4)), interlevel_product(IMAGE, 3)
    for level in found.levels:
        agreement = (found[level] * expected[level].conj()).sum(axis=(0, 1))
        assert abs(np.angle(agreement, deg=True)).max() < 20


def test_our_transform_is_a_pyramid_of_dtcwt(forward):
    found, expected = to_dtcwt(IMAGE, 3), forward(IMAGE, 3, *OUR_FILTERS)
    to_dtcwt(IMAGE[::-1], 3)  # which must not reuse the memory of the first

    assert type(found) is type(expected)
    for ours, theirs in zip(
        (found.lowpass, *found.highpasses, *found.scales),
        (expected.lowpass, *expected.highpasses, *expected.scales),
        strict=True,
    ):
        assert_allclose(ours, theirs, atol=1e-12)
    inverse = dtcwt.Transform2d(*OUR_FILTERS).inverse
    assert_allclose(inverse(found), inverse(expected), atol=1e-12)


def test_a_converted_pyramid_can_be_clustered():
    pyramid = from_dtcwt(to_dtcwt(IMAGE.astype(np.float32)))
    assert pyramid[2].dtype == np.complex64
    assert_allclose(
        *PhaseGMM(1).fit_transform([pyramid, interlevel_product(IMAGE)]), atol=0.05
    )


def test_refusals_name_their_remedy(forward):
    with pytest.raises(ValueError, match="multiple of 16"):
        from_dtcwt(forward(IMAGE[:100], 4))
    for other in IMAGE, forward(IMAGE, 1):
        with pytest.raises(ValueError, match="nlevels of 2 or more"):
            from_dtcwt(other)
    for shape in 128, (129, 160), (0, 5), (64.0, 64):
        with pytest.raises(ValueError, match="image_shape"):
            from_dtcwt(to_dtcwt(IMAGE), shape)
    holed = np.where(np.eye(*IMAGE.shape), np.nan, IMAGE)
    with pytest.raises(ValueError, match="NaN or infinity"):
        from_dtcwt(forward(holed, 2))
    with pytest.raises(ValueError, match="missing pixels"):
        to_dtcwt(holed)


def test_only_to_dtcwt_imports_a_peer(run_python):
    output = run_python(
        """
        import sys, types, numpy as np
        from sklilp import ilp, steerable
        ilp.interlevel_product(np.eye(16))
        levels = [np.ones((side, side, 6), complex) for side in (4, 2)]
        ilp.from_dtcwt(types.SimpleNamespace(highpasses=levels, lowpass=np.eye(4)))
        parts = steerable.steerable_pyramid(np.eye(16)).to_pyrtools()
        steerable.SteerablePyramid.from_pyrtools(parts)
        print({"dtcwt", "pyrtools"} & set(sys.modules))
        """
    )
    assert output == "set()"
