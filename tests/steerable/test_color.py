"""The raw statistics in colour, against their definitions in plain NumPy."""

from itertools import combinations, product

import numpy as np
import pytest
from skimage import data

from sklilp import JointStatsTransformer
from sklilp.metrics import constraint_similarity
from sklilp.steerable import (
    CONSTRAINTS,
    constraint_slices,
    joint_statistics,
    statistic_names,
    statistic_scales,
    steerable_pyramid,
)

PLANES = "luminance", "red_green", "yellow_blue"
IMAGE = data.astronaut()[40:104, 160:256] / 255


def by_name(image, color=True):
    row = joint_statistics([image], color=color)[0]
    return dict(zip(statistic_names(color=color), row, strict=True))


def opponent_planes(image):
    mixtures = [[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]]
    return np.einsum("pc,hwc->phw", mixtures, image)


def decorrelated_planes(image):
    """Each plane's residual after least squares on those before it."""
    flat = opponent_planes(image).reshape(3, -1)
    means = flat.mean(axis=1, keepdims=True)
    q, r = np.linalg.qr((flat - means).T)
    return ((q * r.diagonal()).T + means).reshape(3, *image.shape[:2])


@pytest.fixture(scope="module")
def found():
    return by_name(IMAGE)


def test_each_plane_has_the_statistics_of_a_grey_image(found):
    suffixes = "", "_red_green", "_yellow_blue"
    for plane, suffix in zip(decorrelated_planes(IMAGE), suffixes, strict=True):
        expected = {name + suffix: x for name, x in by_name(plane, False).items()}
        assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("a", "b"), list(combinations(range(3), 2)))
def test_covariances_between_planes(found, a, b):
    planes, pair = decorrelated_planes(IMAGE), f"{PLANES[a]}_with_{PLANES[b]}"
    first, second = steerable_pyramid(planes[a]), steerable_pyramid(planes[b])
    taken_out = np.cov(planes[a].ravel(), opponent_planes(IMAGE)[b].ravel())[0, 1]
    expected = {
        "marginal_pixel_covariance": taken_out,
        "marginal_highpass_covariance": np.mean(first.highpass * second.highpass),
    }
    for s, k, j in product(range(4), repeat=3):
        x, y = first.bands[s][k], second.bands[s][j]
        covariance = np.cov(abs(x).ravel(), abs(y).ravel(), ddof=0)[0, 1]
        expected[f"magnitude_cross_s{s}_o{k}_o{j}"] = covariance
        if k == j:
            expected[f"raw_correlation_real_s{s}_o{k}"] = np.mean(x * y.conj()).real
            expected[f"raw_correlation_imag_s{s}_o{k}"] = np.mean(x * y.conj()).imag
    assert {x: found[f"{x}_{pair}"] for x in expected} == pytest.approx(expected)


def test_joint_moments_and_gamut(found):
    planes = decorrelated_planes(IMAGE).reshape(3, -1).T
    standard = (planes - planes.mean(axis=0)) / planes.std(axis=0)
    moments = [name for name in found if name.startswith("marginal_pixel_moment")]
    assert len(moments) == 68
    for name in moments:
        powers = [int(power) for power in name.split("_")[-3:]]
        assert found[name] == pytest.approx((standard**powers).prod(axis=1).mean())

    channels = dict(zip(["red", "green", "blue"], IMAGE.T, strict=True))
    for a, b in ("red", "green"), ("green", "blue"), ("blue", "red"):
        for name, values in (
            (a, channels[a]),
            (f"{a}_minus_{b}", channels[a] - channels[b]),
        ):
            assert found[f"marginal_gamut_min_{name}"] == values.min()
            assert found[f"marginal_gamut_max_{name}"] == values.max()


@pytest.mark.parametrize("sizes", [(4, 4, 7), (1, 2, 3), (2, 7, 5)])
def test_names_scales_slices_and_selections_agree(sizes):
    names = statistic_names(*sizes, color=True)
    transformer = JointStatsTransformer(*sizes, output="raw", color=True)
    whole = transformer.fit_transform([IMAGE])
    assert transformer.get_feature_names_out().tolist() == names
    assert len(set(names)) == whole.shape[1]
    for name, scale in zip(names, statistic_scales(*sizes, color=True), strict=True):
        assert f"_s{scale}" in name or (scale == 0 and name.startswith("marginal"))
    for constraint, part in constraint_slices(*sizes, color=True).items():
        assert all(name.startswith(constraint) for name in names[part])
        if names[part]:
            alone = joint_statistics([IMAGE], *sizes, [constraint], color=True)
            np.testing.assert_array_equal(alone, whole[:, part])


@pytest.mark.parametrize("seamless", [False, True])
def test_a_row_does_not_depend_on_its_batch(seamless):
    images = np.random.default_rng(0).random((7, 100, 110, 3), np.float32)
    images[2], images[4, :50] = 0.5, 0
    options = {"color": True, "seamless": seamless}
    alone = np.vstack([joint_statistics([image], **options) for image in images])
    np.testing.assert_array_equal(joint_statistics(images, **options), alone)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("tint", [(1, 1, 1), (0.9, 0.2, -0.4), (0.587, -0.299, 0)])
def test_colors_on_one_line_fill_one_plane(degenerate, tint, dtype):
    found = by_name((0.5 + degenerate[0, ..., None] * tint).astype(dtype))
    assert np.isfinite(list(found.values())).all()
    variances = [x for name, x in found.items() if "pixel_variance" in name]
    assert np.count_nonzero(variances) == (np.ptp(degenerate) > 0)


def test_grey_images_may_be_among_colour_ones():
    grey = IMAGE[..., 1]
    rows = joint_statistics([grey, np.dstack([grey] * 3), IMAGE], color=True)
    np.testing.assert_array_equal(rows[0], rows[1])


@pytest.mark.parametrize("gain", [1e-12, 1e12])
def test_single_precision_at_any_gain(found, gain):
    scaled = by_name((gain * IMAGE).astype(np.float32))
    for name in "marginal_pixel_moment_2_2_2", "marginal_pixel_kurtosis_yellow_blue":
        assert scaled[name] == pytest.approx(found[name], rel=1e-4)


def test_similarity_reads_colour_rows_and_sees_a_change_of_hue():
    rows = joint_statistics([IMAGE, IMAGE[..., ::-1]], color=True)
    scores = constraint_similarity(rows, rows[0], per_scale=True)
    assert [scores[name].shape[1] for name in CONSTRAINTS] == [5, 5, 4, 3]
    assert all((x[0] == 1).all() and (x[1] < 0.98).any() for x in scores.values())
    with pytest.raises(ValueError, match="both are in colour"):
        constraint_similarity(rows, joint_statistics([IMAGE]))
