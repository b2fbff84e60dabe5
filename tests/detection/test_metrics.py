import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklilp import JointStatsTransformer
from sklilp.detection import make_table
from sklilp.metrics import (
    constraint_similarity,
    detection_f1,
    detection_precision,
    detection_recall,
)

SCORES = detection_precision, detection_recall, detection_f1


@pytest.fixture(scope="module")
def rows(models):
    return JointStatsTransformer(output="raw").fit_transform(models).astype(float)


def test_counts_are_pooled_over_scenes():
    truth = [[("a", 0, 0), ("b", 50, 50)], [], [("a", 9, 9)]]
    found = [[("a", 1, 1), ("a", 2, 2), ("a", 50, 50)], [("b", 0, 0)], [("a", 9, 25)]]
    assert [score(truth, found) for score in SCORES] == [2 / 5, 2 / 3, 4 / 8]
    assert detection_f1(truth, found, sample_weight=[0, 1, 2]) == 4 / 5


def test_pairing_is_optimal_not_greedy():
    truth = [[("a", 0, 0), ("a", 0, 20)]]
    assert detection_f1(truth, [[("a", 0, 9), ("a", 0, -10)]]) == 1


def test_each_label_may_have_its_own_tolerance():
    truth, found = [[(1, 0, 0), (2, 0, 0)]], [[(1, 3, 4), (2, 3, 4)]]
    assert detection_f1(truth, found, tolerance={1: 5, 2: 4.9}) == 0.5


def test_empty_scenes():
    one = [[("a", 0, 0)]]
    assert [score([[]], [[]]) for score in SCORES] == [1, 1, 1]
    assert [score(one, [[]]) for score in SCORES] == [1, 0, 0]
    assert [score([[]], one) for score in SCORES] == [0, 1, 0]


def test_tables_frames_and_lists_are_alike(upright):
    tables = upright[1]
    lists = [table[["label", "row", "col"]].tolist() for table in tables]
    frames = list(map(pd.DataFrame, tables))
    records = [frame.to_dict("records") for frame in frames]
    for truth in [lists, pd.Series(lists), frames, records, list(map(list, tables))]:
        assert detection_f1(truth, tables, tolerance=0) == 1
    assert detection_precision([pd.DataFrame()], tables[:1]) == 0


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ([("a", 1, 2)], {}, "an entry for each scene"),
        (["abc"], {}, "an entry for each scene"),
        (None, {}, "an entry for each scene"),
        ([[("a", 1)]], {}, "label, row, col"),
        ([[("a", np.nan, 2)]], {}, "nan"),
        ([pd.DataFrame({"label": [], "y": []})], {}, "row"),
        ([[(0, 1, 2)]], {}, "labels such as 0, but .* 'a'"),
        ([np.array([("0", 1, 2)])], {"tolerance": {0: 9}}, "such as '0', but .* 0"),
        ([[], []], {}, "for 2 scenes"),
        ([[]], {"tolerance": -1}, "tolerance"),
        ([[]], {"tolerance": {"b": 1}}, "tolerance for 'a'"),
        ([[]], {"sample_weight": [1, 1]}, "sample_weight"),
    ],
)
def test_bad_input_is_named(truth, options, message):
    with pytest.raises(ValueError, match=message):
        detection_f1(truth, [[("a", 1, 2)]], **options)


def test_similarity_is_the_papers_formula_on_each_constraint(rows):
    a, b = (np.split(row, np.cumsum([17, 125, 472])) for row in rows[:2])
    sizes = np.array(
        [np.linalg.norm(x) + np.linalg.norm(y) for x, y in zip(a, b, strict=True)]
    )
    gaps = [np.linalg.norm(x - y) for x, y in zip(a, b, strict=True)]
    assert_allclose(
        list(constraint_similarity(*rows[:2]).values()), sizes / (sizes + gaps)
    )


@pytest.mark.parametrize(
    ("factor", "expected"), [(1, 1), (3, 2 / 3), (-1, 0.5), (0, 0.5)]
)
def test_similarity_of_multiples(rows, factor, expected):
    for values in constraint_similarity(rows, factor * rows, per_scale=True).values():
        assert_allclose(values, expected)


def test_nothing_is_like_nothing():
    assert set(constraint_similarity(np.zeros(710), np.zeros(710)).values()) == {1}


def test_similarity_broadcasts(rows):
    for matrix in constraint_similarity(rows[:, None], rows).values():
        assert_allclose(matrix, matrix.T)
        assert_allclose(np.diag(matrix), [1, 1, 1])


def test_a_change_at_one_scale_shows_at_that_scale_alone(rows):
    changed = rows[0].copy()
    changed[17 + 25 : 17 + 50] *= 3  # the lowpass autocovariance at scale 1
    scores = constraint_similarity(rows[0], changed, per_scale=True)
    assert [len(values) for values in scores.values()] == [5, 5, 4, 3]
    expected = np.ones(17)
    expected[5 + 1] = 2 / 3
    assert_allclose(np.concatenate(list(scores.values())), expected)


def test_rows_of_another_width_are_refused(rows):
    with pytest.raises(ValueError, match="output='raw'"):
        constraint_similarity(rows, rows, n_scales=3)


def test_rows_with_nan_are_refused(rows):
    with pytest.raises(ValueError, match="NaN"):
        constraint_similarity(rows, rows * np.nan)


@pytest.mark.parametrize(("row", "col", "f1"), [(12, 38, 1), (21, 30, 0), (15, 9, 0)])
def test_a_box_can_be_the_tolerance(row, col, f1):
    record = "bar", 15, 25, 0, 1, 1, 10, 10, 20, 40, 0, False
    table = make_table(np.array(["bar"]), [record])
    assert detection_f1([[("bar", row, col)]], [table], tolerance="box") == f1
