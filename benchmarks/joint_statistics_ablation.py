"""What each group of JointStatsTransformer's features adds to its accuracy.

Run as ``python -m benchmarks.joint_statistics_ablation DATA``, with the same folder as
for `benchmarks.classification`.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.classification import TRAINING_SIZES, accuracy, load
from benchmarks.tables import print_header, print_row
from sklilp import JointStatsTransformer
from sklilp.steerable import CONSTRAINTS
from sklilp.steerable._features import CHROMA, GROUPS

N_SPLITS = 30  # The differences are small, so they need more splits than the totals.


class Table:
    """The features of one set of images."""

    def __init__(self, folder, color=False):
        images, self.labels = load(folder, color)
        transformer = JointStatsTransformer(color=color)
        self.rows = transformer.fit_transform(images)
        self.names = transformer.get_feature_names_out()
        self.whole = self.accuracies(lambda name: True)

    def accuracies(self, keeps):
        rows = self.rows[:, [keeps(name) for name in self.names]]
        return np.array(
            [accuracy(rows, self.labels, n, n_splits=N_SPLITS) for n in TRAINING_SIZES]
        )

    def change(self, keeps):
        return " / ".join(f"{x:+.1f}" for x in self.accuracies(keeps) - self.whole)


def without(*words):
    return lambda name: not any(word in name for word in words)


def only(constraint):
    return lambda name: name.startswith(constraint)


def report(title, tables, selections):
    print_header(title, "Columns", *tables)
    print_row("All", *("{:.1f} / {:.1f}".format(*t.whole) for t in tables.values()))
    for label, keeps in selections.items():
        print_row(label, *(table.change(keeps) for table in tables.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data

    grey = {"KTH-TIPS": Table(data / "kth_tips"), "Aerial": Table(data / "aerial")}
    report("Groups", grey, {f"No `{g.name}`": without(g.name) for g in GROUPS})
    constraints = {f"No `{name}`": without(name) for name in CONSTRAINTS}
    constraints |= {f"Only `{name}`": only(name) for name in CONSTRAINTS}
    report("Constraints", grey, constraints)

    def of_chroma(*words):
        return lambda name: without(*CHROMA)(name) or without(*words)(name)

    color = {
        "No hues": without("_hue_"),
        "No correlations between planes": without("_with_"),
        "No marginals of the colour planes": of_chroma("marginal"),
        "No energy of the colour planes": of_chroma("energy"),
        "No sparsity of the colour planes": of_chroma("sparsity"),
        "No colour at all": without("_hue_", *CHROMA),
    }
    report("Colour", {"Aerial": Table(data / "aerial", color=True)}, color)


if __name__ == "__main__":
    main()
