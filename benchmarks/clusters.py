"""Accuracy of PhaseGMM on drawn segments and on photographs.

Run as ``python -m benchmarks.clusters DATA``, where DATA holds ``aerial/`` and
``kth_tips/``. Without DATA, only the tables that need neither are printed.
"""

import sys
from pathlib import Path

import numpy as np
from skimage.data import camera
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV

from benchmarks.classification import accuracy, load
from sklilp.datasets import make_segments
from sklilp.ilp import ILPTransformer, PhaseGMM
from sklilp.metrics import ilp_correlation

N_SCENES = 100
TOLERANCES = (4, 5, 0.25, 20)  # pixels, degrees, share of the length, degrees of phase
N_POINTS = 4096


def pyramids_of(images):
    return ILPTransformer(n_levels=2, output="coefficients").fit_transform(images)


def dominant_clusters(pyramids, n_components):
    tables = PhaseGMM(n_components).fit(pyramids).clusters_
    return [table[table["dominant"]] for table in tables]


def errors(found, segment):
    """Compare a segment with the cluster whose centre is nearest."""
    if len(found) == 0:
        return [np.inf] * len(TOLERANCES)
    distances = np.hypot(found["row"] - segment["row"], found["col"] - segment["col"])
    cluster = found[distances.argmin()]
    # Subbands 0 and 5 look along a horizontal edge from opposite ends.
    opposed = abs(15 + 30 * cluster["subband"] - segment["angle"]) > 90
    phase = 180 - cluster["phase"] if opposed else cluster["phase"]
    return [
        distances.min(),
        abs((cluster["angle"] - segment["angle"] + 90) % 180 - 90),
        abs(cluster["length"] / segment["length"] - 1),
        abs((phase - segment["phase"] + 180) % 360 - 180),
    ]


def resample(magnitude, rng):
    """Draw coefficients' places in proportion to their magnitude."""
    chances = magnitude.ravel().astype(float)
    index = rng.choice(magnitude.size, N_POINTS, p=chances / chances.sum())
    return np.column_stack(np.unravel_index(index, magnitude.shape))


def gaussian_mixture(pyramid, truth, segment, cut):
    """Fit scikit-learn's mixture to a segment's subband, and tabulate it as clusters.

    It is told how many segments show there, and has a component more for the noise
    unless coefficients below `cut` of the largest are dropped.
    """
    subband = int(segment["angle"] // 30)
    turns = abs((truth["angle"] - (15 + 30 * subband) + 90) % 180 - 90)
    count = np.sum(turns < 30) + (cut == 0)
    chi = pyramid[2][..., subband]
    magnitude = np.where(abs(chi) >= cut * abs(chi).max(), abs(chi), 0)
    points = resample(magnitude, np.random.default_rng(0))
    mixture = GaussianMixture(count, reg_covar=1 / 12, random_state=0).fit(points)
    variances, axes = np.linalg.eigh(mixture.covariances_)
    phasors = np.exp(1j * np.angle(chi[tuple(points.T)]))
    columns = {
        "subband": np.full(count, subband),
        "row": 4 * mixture.means_[:, 0] + 1.5,
        "col": 4 * mixture.means_[:, 1] + 1.5,
        "angle": np.degrees(np.arctan2(-axes[:, 0, 1], axes[:, 1, 1])),
        "length": 4 * np.sqrt(12 * variances[:, 1]),
        "phase": np.angle(phasors @ mixture.predict_proba(points), deg=True),
    }
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def print_recovery():
    print("| Noise | Method | Recovered | Centre | Angle | Length | Phase |")
    print("|---|---|---|---|---|---|---|")
    for noise in (0.05, 0.15):
        images, truth = make_segments(N_SCENES, noise=noise, random_state=0)
        pyramids = pyramids_of(images)
        scenes = [(i, segment) for i, table in enumerate(truth) for segment in table]
        results = {}
        for n_components in (10, "auto"):
            found = dominant_clusters(pyramids, n_components)
            results[f"`PhaseGMM({n_components!r})`"] = [
                errors(found[i], segment) for i, segment in scenes
            ]
        for cut, note in [(0, ""), (0.1, ", 10% cut")]:
            results[f"`GaussianMixture`{note}"] = [
                errors(gaussian_mixture(pyramids[i], truth[i], s, cut), s)
                for i, s in scenes
            ]
        for name, rows in results.items():
            recovered = np.less_equal(rows, TOLERANCES).all(axis=1).mean()
            centre, angle, length, phase = np.median(rows, axis=0)
            print(
                f"| {noise} | {name} | {recovered:.1%} | {centre:.2f} px "
                f"| {angle:.2f}° | {length:.1%} | {phase:.1f}° |"
            )


def searched_count(seed):
    """Tell whether a grid search finds the count of segments in one subband."""
    count, angle = 2 + seed % 5, 15 + 30 * (seed % 6)
    images, _ = make_segments(
        1, count, angle_range=(angle - 10, angle + 10), random_state=seed
    )
    grid = {"n_components": range(1, 9)}
    search = GridSearchCV(PhaseGMM(), grid, cv=[([0], [0])], refit=False)
    return search.fit(pyramids_of(images)).best_params_["n_components"] == count


def turned_grid(rng, angle):
    """Return each pixel's distance along and across a line near the image's centre."""
    rows, cols = np.mgrid[:160, :160] - rng.uniform(77, 83, (2, 1, 1))
    turned = (cols - 1j * rows) * np.exp(-1j * np.radians(angle))
    return turned.real, turned.imag


def crossing(rng):
    first = rng.uniform(0, 180)
    grids = [turned_grid(rng, angle) for angle in (first, first + rng.uniform(30, 90))]
    lines = [np.exp(-(v**2) / 2) * (abs(u) < rng.uniform(30, 60)) for u, v in grids]
    image = np.maximum(*(rng.uniform(0.5, 1) * line for line in lines))
    return rng.normal(image, 0.05)


def rectangle(rng):
    u, v = turned_grid(rng, rng.uniform(0, 180))
    half_u, half_v = rng.uniform(15, 50, 2)
    return rng.normal(
        np.clip(half_u - abs(u), 0, 1) * np.clip(half_v - abs(v), 0, 1), 0.05
    )


def print_counts():
    rng, seeds = np.random.default_rng(0), range(N_SCENES)
    print("| Scenes | Count chosen by | Exact |\n|---|---|---|")
    exact = np.mean([searched_count(seed) for seed in seeds])
    print(f"| 2 to 6 segments in one subband | `GridSearchCV` | {exact:.0%} |")

    counts = [2 + seed % 7 for seed in seeds]

    def segments(noise):
        return [
            make_segments(1, counts[seed], noise=noise, random_state=seed)[0][0]
            for seed in seeds
        ]

    cases = {
        "2 to 8 segments at any angle": (segments(0.05), counts),
        "The same with noise 0.15": (segments(0.15), counts),
        "Two lines that cross at 30° to 90°": ([crossing(rng) for _ in seeds], 2),
        "A rectangle's four sides": ([rectangle(rng) for _ in seeds], 4),
        "Pure noise, so none": (rng.normal(size=(N_SCENES, 256, 256)), 0),
    }
    for name, (images, expected) in cases.items():
        found = [len(t) for t in dominant_clusters(pyramids_of(images), "auto")]
        print(f'| {name} | `"auto"` | {np.equal(found, expected).mean():.0%} |')


def print_correlation():
    pyramids = pyramids_of([camera()[64:320, 128:384]])
    print("| Clusters a subband | Correlation |\n|---|---|")
    for count in (2, 5, 10, 20, 40):
        regenerated = PhaseGMM(count).fit(pyramids).reconstruct(pyramids)
        print(f"| {count} | {ilp_correlation(pyramids, regenerated):.3f} |")


def print_photographs(data):
    images, labels = load(data / "aerial")
    pyramids, labels = pyramids_of(images), np.asarray(labels)
    counts = np.array([len(t) for t in dominant_clusters(pyramids, "auto")])
    print("| Aerial class | Median features | Quartiles |\n|---|---|---|")
    for label in np.unique(labels):
        low, median, high = np.percentile(counts[labels == label], [25, 50, 75])
        print(f"| {label} | {median:.0f} | {low:.0f} to {high:.0f} |")

    print("\n| Set | 5 a class | 40 a class |\n|---|---|---|")
    for name in ("kth_tips", "aerial"):
        images, labels = load(data / name)
        rows = PhaseGMM().fit_transform(pyramids_of(images))
        few, many = (accuracy(rows, labels, per_class) for per_class in (5, 40))
        print(f"| {name} | {few:.1f}% | {many:.1f}% |")


if __name__ == "__main__":
    for print_table in (print_recovery, print_counts, print_correlation):
        print_table()
        print()
    if len(sys.argv) > 1:
        print_photographs(Path(sys.argv[1]))
