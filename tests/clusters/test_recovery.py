"""PhaseGMM finds what was drawn, and nothing else."""

import numpy as np
import pytest
from skimage.data import camera
from skimage.draw import line
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklilp import ILPTransformer, PhaseGMM
from sklilp.datasets import make_segments
from sklilp.ilp import ILPPyramid, interlevel_product
from sklilp.metrics import ilp_correlation

PHOTO = camera()[64:320, 128:384] / 255


def clusters(image, n_components="auto", levels=(2,)):
    pyramid = interlevel_product(image, max(levels))
    return PhaseGMM(n_components, levels=levels).fit([pyramid]).clusters_[0]


def features(image, n_components="auto"):
    table = clusters(image, n_components)
    return table[table["dominant"]]


def apart(a, b, period):
    return np.abs((a - b + period / 2) % period - period / 2)


def turned_grid(angle):
    rows, cols = np.mgrid[:160, :160] - 79.3
    turned = (cols - 1j * rows) * np.exp(-1j * np.radians(angle))
    return turned.real, turned.imag


def errors(found, segment):
    distances = np.hypot(found["row"] - segment["row"], found["col"] - segment["col"])
    cluster = found[distances.argmin()]
    opposed = abs(15 + 30 * cluster["subband"] - segment["angle"]) > 90
    phase = 180 - cluster["phase"] if opposed else cluster["phase"]
    return (
        distances.min(),
        apart(cluster["angle"], segment["angle"], 180),
        abs(cluster["length"] / segment["length"] - 1),
        apart(phase, segment["phase"], 360),
    )


@pytest.mark.parametrize("n_components", [10, "auto"])
@pytest.mark.parametrize(
    ("noise", "share", "medians"),
    [(0.05, 0.95, (0.5, 0.5, 0.1, 3)), (0.15, 0.9, (1.5, 1, 0.1, 6))],
)
def test_segments_are_recovered(n_components, noise, share, medians):
    rows = []
    for image, truth in zip(
        *make_segments(15, noise=noise, random_state=1), strict=True
    ):
        found = features(image, n_components)
        rows += [errors(found, segment) for segment in truth]
    assert np.less(rows, (4, 5, 0.25, 20)).all(axis=1).mean() >= share
    assert np.less(np.median(rows, axis=0), medians).all()


@pytest.mark.parametrize(
    ("phase", "kind"),
    [(0, "edge"), (180, "edge"), (90, "ridge"), (-90, "ridge"), (45, "mixed")],
)
def test_kind_follows_the_drawn_profile(phase, kind):
    (image,), _ = make_segments(1, 1, phases=[phase], noise=0.01, random_state=0)
    assert features(image)["kind"].tolist() == [kind]


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("count", range(1, 8))
def test_auto_counts_the_segments(count, noise):
    (image,), _ = make_segments(1, count, noise=noise, random_state=count)
    assert len(features(image)) == count


@pytest.mark.parametrize("count", range(2, 7))
def test_a_grid_search_finds_the_count(count):
    angles = 30 * count - 55, 30 * count - 35
    images, _ = make_segments(2, count, angle_range=angles, random_state=count)
    pipe = make_pipeline(ILPTransformer(2, output="coefficients"), PhaseGMM())
    search = GridSearchCV(pipe, {"phasegmm__n_components": range(1, 9)}, cv=2)
    assert search.fit(images).best_params_ == {"phasegmm__n_components": count}


def thin_lines(count):
    """Draw hard lines one pixel wide at 15 degrees, the last of them the faintest."""
    image = np.zeros((200, 257))
    for i, contrast in enumerate(np.linspace(0.9, 0.5, count)):
        row, col = 50 + 55 * (i % 3), 30 + 120 * (i // 3)
        image[line(row, col, row - 11, col + 41)] = contrast
    return image


@pytest.mark.parametrize("noise", [0, 0.15])
@pytest.mark.parametrize("count", range(2, 7))
def test_the_true_count_scores_clearly_highest(count, noise):
    image = np.random.default_rng(count).normal(thin_lines(count), noise)
    X = [interlevel_product(image, 2)]
    scores = [PhaseGMM(k).fit(X).score(X) for k in range(1, 11)]
    assert scores[count - 1] > max(np.delete(scores, count - 1)) + 0.01


@pytest.mark.parametrize("n_components", [2, "auto"])
@pytest.mark.parametrize("angle", [0, 15, 45, 60])
def test_segments_in_one_line_are_two_features(angle, n_components):
    u, v = turned_grid(angle)
    image = np.exp(-(v**2) / 2) * (abs(abs(u) - 39) < 32)
    found = features(np.random.default_rng(0).normal(image, 0.05), n_components)[:2]
    np.testing.assert_allclose(found["length"], [64, 64], rtol=0.15)
    assert np.hypot(*np.diff([found["row"], found["col"]])) == pytest.approx(78, abs=4)


def test_a_single_coefficient_is_no_feature():
    chi = np.zeros((1, 1, 6), complex)
    chi[..., 0] = 1
    assert len(PhaseGMM("auto").fit([ILPPyramid({2: chi}, (4, 4))]).clusters_[0]) == 0


@pytest.mark.parametrize("side", [32, 256, 700])
def test_auto_finds_nothing_in_noise(side):
    image = np.random.default_rng(side).normal(size=(side, side))
    assert len(clusters(image, levels=(1, 2, 3))) == 0


@pytest.mark.parametrize("angles", [(0, 90), (45, 135), (20, 55), (100, 160)])
def test_crossing_lines_are_two_features(angles):
    lines = [np.exp(-(v**2) / 2) * (abs(u) < 45) for u, v in map(turned_grid, angles)]
    found = features(np.maximum(*lines))
    assert len(found) == 2
    assert (apart(found["angle"], np.c_[list(angles)], 180).min(axis=1) < 2).all()
    np.testing.assert_allclose(found["length"], 90, rtol=0.15)


@pytest.mark.parametrize("angle", [0, 15, 30, 52])
def test_a_rectangle_is_four_edges(angle):
    u, v = turned_grid(angle)
    found = features(np.clip(45.5 - abs(u), 0, 1) * np.clip(25.5 - abs(v), 0, 1))
    assert found["kind"].tolist() == ["edge"] * 4
    np.testing.assert_allclose(found["length"], [90, 90, 50, 50], rtol=0.1)


def test_phases_either_side_of_180_average_to_180():
    chi = np.zeros((16, 16, 6), complex)
    chi[7:9, 4:12, 0] = np.exp(1j * np.radians([[179], [-179]]))
    (cluster,) = PhaseGMM(1).fit([ILPPyramid({2: chi}, (64, 64))]).clusters_[0]
    assert abs(cluster["phase"]) == pytest.approx(180, abs=0.1)
    assert (cluster["row"], cluster["col"]) == pytest.approx((31.5, 31.5), abs=0.1)


@pytest.mark.parametrize("n_components", [10, "auto", 0.5])
@pytest.mark.parametrize(
    ("gain", "dtype"), [(255, float), (1e-6, np.float32), (1e6, np.float32)]
)
def test_gain_changes_only_the_mass(n_components, gain, dtype):
    plain = clusters(PHOTO, n_components)
    scaled = clusters((gain * PHOTO).astype(dtype), n_components)
    scaled["mass"] /= gain**2
    for field in ("subband", "kind", "dominant", "parent"):
        np.testing.assert_array_equal(scaled[field], plain[field])
    for field in ("row", "col", "length", "width", "phase", "weight", "mass"):
        np.testing.assert_allclose(scaled[field], plain[field], rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("period", [4, 8, 11, 16])
def test_faint_noise_does_not_move_a_gratings_clusters(period):
    cols = np.mgrid[:64, :64][1]
    image = np.floor(127 + 120 * np.sin(2 * np.pi * cols / period))
    noisy = np.random.default_rng(0).normal(image, 255e-9)
    plain, moved = PhaseGMM().fit_transform(
        [interlevel_product(x / 255, 2) for x in (image, noisy)]
    )
    np.testing.assert_allclose(moved, plain, atol=1e-5)


@pytest.mark.parametrize("n_components", [10, "auto"])
def test_a_quarter_turn_turns_the_clusters(n_components):
    before, after = (
        clusters(PHOTO, n_components),
        clusters(np.rot90(PHOTO), n_components),
    )
    after["subband"] = (after["subband"] + 3) % 6
    before = np.sort(before, order=["subband", "row"])
    after = np.sort(after, order=["subband", "col"])
    np.testing.assert_array_equal(after["subband"], before["subband"])
    np.testing.assert_array_equal(after["dominant"], before["dominant"])
    np.testing.assert_allclose(after["row"], 255 - before["col"], atol=0.01)
    np.testing.assert_allclose(after["col"], before["row"], atol=0.01)
    np.testing.assert_allclose(after["cov_rc"], -before["cov_rc"], atol=0.05)
    phase = np.where(before["subband"] < 3, before["phase"], 180 - before["phase"])
    assert apart(after["phase"], phase, 360).max() < 0.1


def test_more_clusters_regenerate_a_photograph_better():
    X = [interlevel_product(PHOTO, 2)]
    scores = [
        ilp_correlation(X, PhaseGMM(k).fit(X).reconstruct(X)) for k in (3, 10, 30)
    ]
    assert scores == sorted(scores)
    assert scores[1] >= 0.75


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_share_is_just_reached_in_each_subband(share):
    X = [interlevel_product(PHOTO, 2)]
    gmm = PhaseGMM(share).fit(X)
    explained = ilp_correlation(X, gmm.reconstruct(X), per_subband=True) ** 2
    counts = np.bincount(gmm.clusters_[0]["subband"])
    assert (explained >= share).all()
    assert (explained < share + 1.5 * explained / counts).all()


def test_levels_form_one_tree():
    table = clusters(PHOTO, 10, levels=(4, 1, 2))
    root, rest = table[0], table[1:]
    assert (root["level"], root["parent"]) == (4, -1)
    assert root["mass"] == table["mass"][table["level"] == 4].max()
    assert (rest["parent"][rest["level"] == 4] == 0).all()
    for level, coarser in [(1, 2), (2, 4)]:
        assert (table["level"][rest["parent"][rest["level"] == level]] == coarser).all()


def test_a_segment_is_its_own_parent_at_the_coarser_level():
    (image,), _ = make_segments(length_range=(50, 80), random_state=2)
    table = clusters(image, levels=(2, 3))
    children = table[table["dominant"] & (table["level"] == 2)]
    parents = table[children["parent"]]
    assert len(children) == 6
    for field in ("row", "col"):
        np.testing.assert_allclose(parents[field], children[field], atol=4)
