"""Quality of synthesis, and its speed beside plenoptic's.

Run as ``python -m benchmarks.synthesis``. ``--data DATA`` adds the images in that
folder's ``kth_tips`` and ``aerial``. ``--speed`` times the two packages instead.
``--color`` measures colour and its time beside grey's, on ``dtd`` and ``aerial`` too if
there is ``--data``; ``--seamless`` does so with that option.
"""

import argparse
import time
import warnings
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree
from skimage import data
from skimage.feature import match_template
from sklearn.datasets import load_sample_image

from benchmarks.classification import load
from benchmarks.tables import print_header, print_row
from sklilp.datasets import make_geons
from sklilp.metrics import constraint_similarity
from sklilp.steerable import CONSTRAINTS, joint_statistics, synthesize

TEXTURES = ("brick", "grass", "gravel")
SEEDS = range(5)
BAR = 0.95
PEER_SECONDS = 60


def texture(name, corner=0):
    square = np.s_[corner : corner + 256, corner : corner + 256]
    return getattr(data, name)()[square] / np.float32(255)


def sources():
    cylinder = make_geons(["cylinder"])[0][0]
    return {name: texture(name) for name in TEXTURES} | {"cylinder": cylinder}


def imitate(source, seed=0, n_scales=4, **params):
    rows = joint_statistics([source], n_scales)
    return synthesize(
        rows, source.shape, n_scales=n_scales, random_state=seed, **params
    )[0]


def similarities(image, source, n_scales=4):
    """Return each constraint's similarity at its worst scale."""
    rows = joint_statistics([image, source], n_scales)
    scores = constraint_similarity(*rows, n_scales=n_scales, per_scale=True)
    return np.array([scores[name].min() for name in CONSTRAINTS])


def best_patch_match(image, source, side=32):
    """Return the best correlation of any tile of `image` with a place in `source`."""
    tiles = (
        tile
        for row in np.split(image, 256 // side)
        for tile in np.hsplit(row, 256 // side)
    )
    return max(match_template(source, tile).max() for tile in tiles)


def report_quality():
    print_header("Similarity at the worst scale and seed", "Source", *CONSTRAINTS)
    firsts = {}
    for name, source in sources().items():
        images = [imitate(source, seed) for seed in SEEDS]
        firsts[name] = images[0]
        print_row(name, *np.min([similarities(x, source) for x in images], axis=0))

    print_header("Similarity of a constraint left out", "Source", *CONSTRAINTS, "Kept")
    for name, source in sources().items():
        scores = []
        for left_out in CONSTRAINTS:
            kept = [other for other in CONSTRAINTS if other != left_out]
            image = imitate(source, constraints=kept)
            # A mean of 0 would make the marginals' loss too easy to show.
            scores.append(similarities(image - image.mean() + source.mean(), source))
        is_kept = ~np.eye(len(CONSTRAINTS), dtype=bool)
        print_row(name, *np.diag(scores), np.array(scores)[is_kept].min())

    print_header("Best match of a 32x32 tile", "Source", "Synthesis", "Another crop")
    for name in TEXTURES:
        images = firsts[name], texture(name, corner=256)
        print_row(name, *(best_patch_match(x, texture(name)) for x in images))


def report_sets(folder):
    sets = {"geons": make_geons()[0]}
    for name in ("kth_tips", "aerial") if folder else ():
        images, _ = load(folder / name)
        sets[name] = [x / np.float32(255) for x in images[:: len(images) // 20][:20]]
    print_header("Other images", "Set", "Images", f"Reach {BAR}", "Median", "Worst")
    for name, images in sets.items():
        worst = np.array(
            [similarities(imitate(x, i), x).min() for i, x in enumerate(images)]
        )
        print_row(name, len(worst), (worst >= BAR).sum(), np.median(worst), worst.min())


def color_sources():
    crops = {
        "tissue": data.immunohistochemistry()[:256, :256],
        "galaxies": data.hubble_deep_field()[:256, :256],
        "retina": data.retina()[400:656, 600:856],
        "fur": data.chelsea()[:256, 100:356],
        "petals": load_sample_image("flower.jpg")[110:366, 180:436],
        "trees": load_sample_image("china.jpg")[-256:, -256:],
    }
    return {name: crop / np.float32(255) for name, crop in crops.items()}


def last_of_each_class(folder):
    paths = [max(x.iterdir()) for x in sorted(folder.iterdir()) if x.is_dir()]
    images = {path.parent.name: Image.open(path).convert("RGB") for path in paths}
    return {name: np.asarray(x) / np.float32(255) for name, x in images.items()}


def covariance_error(image, source):
    """Return the largest error in the channels' covariance, over its largest entry."""
    found, wanted = (np.cov(x.reshape(-1, 3).T) for x in (image, source))
    return np.abs(found - wanted).max() / wanted.max()


def foreign_color(image, source):
    """Return the distance to the nearest colour of `source` that 99% of pixels keep."""
    palette = KDTree(np.unique(source.reshape(-1, 3), axis=0))
    return 255 * np.percentile(palette.query(image.reshape(-1, 3))[0], 99)


def timed(function, *args, **params):
    start = time.process_time()
    return function(*args, **params), time.process_time() - start


def report_color(folder, seamless):
    sources = color_sources()
    for name in ("dtd", "aerial") if folder else ():
        sources |= last_of_each_class(folder / name)
    rows = joint_statistics([sources["tissue"]], color=True)
    synthesize(rows, (32, 32), color=True, max_iter=10)  # to compile

    times = "Grey (s)", "Colour (s)", "Ratio"
    print_header("Colour", "Source", *CONSTRAINTS, "Covariance", "Foreign", *times)
    for name, source in sources.items():
        seconds = []
        for color in False, True:
            options = {"color": color, "seamless": seamless}
            rows = joint_statistics([source], **options)
            (image,), spent = timed(
                synthesize, rows, source.shape[:2], random_state=0, **options
            )
            seconds.append(spent)
        found = joint_statistics([image], **options)
        scores = constraint_similarity(found, rows, per_scale=True).values()
        print_row(
            name,
            *(score.min() for score in scores),
            f"{covariance_error(image, source):.1%}",
            f"{foreign_color(image, source):.0f}",
            *(f"{x:.1f}" for x in (*seconds, seconds[1] / seconds[0])),
        )


def report_color_rows():
    print_header("CPU ms for an RGB image's row", "Side", "Grey", "Colour", "Ratio")
    for side in 64, 256, 512:
        images = [data.immunohistochemistry()[:side, :side]] * (512 // side)
        runs = [
            [timed(joint_statistics, images, color=color)[1] for color in (False, True)]
            for _ in range(10)
        ]
        grey, color = 1000 * np.min(runs, axis=0) / len(images)
        print_row(side, f"{grey:.2f}", f"{color:.2f}", f"{color / grey:.1f}")


def time_ours(source, n_scales, **params):
    image, seconds = timed(imitate, source, n_scales=n_scales, **params)
    return seconds, similarities(image, source, n_scales).min()


def run_plenoptic(source, n_scales):
    """Yield the seconds spent and the similarity after each round of its optimiser.

    The loss and the optimiser are those of the example for `PortillaSimoncelli`.
    """
    import plenoptic as po
    import torch

    torch.set_num_threads(1)
    po.set_seed(0)
    image = torch.as_tensor(source)[None, None]
    model = po.models.PortillaSimoncelli(source.shape, n_scales=n_scales)
    loss = po.loss.portilla_simoncelli_loss_factory(model, image)
    metamer = po.Metamer(image, model, loss_function=loss)
    options = {"max_iter": 10, "max_eval": 10, "history_size": 100, "lr": 1}
    options["line_search_fn"] = "strong_wolfe"
    metamer.setup(optimizer=torch.optim.LBFGS, optimizer_kwargs=options)
    seconds = 0
    while True:
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            metamer.synthesize(max_iter=1)
        seconds += time.process_time() - start
        found = metamer.metamer.detach().numpy()[0, 0]
        yield seconds, similarities(found, source, n_scales).min()


def report_speed():
    print_header(
        "CPU seconds on one thread",
        "Source",
        f"sklilp to {BAR}",
        f"plenoptic to {BAR}",
        "Ratio",
        "sklilp by default (similarity)",
        "plenoptic's similarity after 5 times that",
    )
    for name, source in sources().items():
        n_scales = 3 if len(source) < 128 else 4  # the most that plenoptic accepts
        imitate(source, n_scales=n_scales, max_iter=1)  # to compile
        whole, final = time_ours(source, n_scales)
        trials = (time_ours(source, n_scales, max_iter=n) for n in count(10, 10))
        ours = next(s for s, score in trials if score >= min(BAR, final))

        theirs = standing = None
        for seconds, score in run_plenoptic(source, n_scales):
            theirs = theirs or (seconds if score >= BAR else None)
            standing = standing or (score if seconds >= 5 * whole else None)
            if standing and (theirs or seconds > PEER_SECONDS):
                break
        over, theirs = ("", theirs) if theirs else ("over ", seconds)
        times = f"{ours:.2f}", f"{over}{theirs:.1f}", f"{over}{theirs / ours:.0f}"
        print_row(name, *times, f"{whole:.2f} ({final:.3f})", standing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--color", action="store_true")
    parser.add_argument("--seamless", action="store_true")
    arguments = parser.parse_args()
    if arguments.speed:
        report_speed()
    elif arguments.color or arguments.seamless:
        report_color(arguments.data, arguments.seamless)
        report_color_rows()
    else:
        report_quality()
        report_sets(arguments.data)
