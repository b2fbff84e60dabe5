import pickle
import pickletools

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import check_is_fitted

from sklilp import GeonDetector
from sklilp.detection import FrozenGeonDetector


@pytest.fixture
def counted(detector, models, names, tmp_path):
    """A detector that notes each scan in a file, from any process, and the count."""
    log = tmp_path / "scans"
    log.touch()

    class Counted(GeonDetector):
        def _search(self):
            search = super()._search()
            scan = search.scan

            def noted(*args, **options):
                with log.open("a") as file:
                    file.write(".")
                return scan(*args, **options)

            search.scan = noted
            return search

    return Counted(detector.method).fit(models, names), lambda: log.stat().st_size


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_scans_each_scene_once(counted, upright, n_jobs):
    detector, count_scans = counted
    scenes = [*upright[0][:3], np.zeros((80, 80))]
    tables = upright[1]
    truth = [tables[0], tables[1][["label", "row", "col"]].tolist(), tables[2], []]
    grid = {"threshold": np.linspace(0.1, 1, 10)}
    search = GridSearchCV(detector.freeze(scenes), grid, cv=2, n_jobs=n_jobs)
    search.fit(scenes, truth)
    assert search.best_score_ == search.score(scenes, truth) == 1
    assert search.cv_results_["mean_test_score"][-1] < 1
    assert count_scans() == 4


def test_scenes_are_known_by_content_and_others_are_scanned(counted, upright):
    detector, count_scans = counted
    scenes = upright[0]
    frozen = detector.freeze(scenes[:2])
    frozen.predict([scenes[1].copy(), np.asfortranarray(scenes[0])])
    assert count_scans() == 2
    unseen = frozen.predict(scenes[2:3])
    assert count_scans() == 3
    assert_array_equal(unseen, detector.predict(scenes[2:3]))


@pytest.mark.parametrize(
    "params", [{}, {"threshold": 0.3}, {"weights": (0, 1, 3, 0), "smoothing": 0}]
)
def test_frozen_results_are_the_detectors(detector, upright, params):
    scenes = upright[0][:1]
    frozen = clone(detector.freeze(scenes)).set_params(**params).fit(scenes)
    detector.set_params(**params)
    assert_array_equal(frozen.predict(scenes), detector.predict(scenes))
    assert_array_equal(frozen.saliency_maps(scenes), detector.saliency_maps(scenes))
    assert frozen.thaw().get_params() == detector.get_params()


def test_it_is_fitted_and_apart_from_its_detector(detector, models, upright):
    scenes, truth = (part[:1] for part in upright)
    frozen = detector.freeze(scenes)
    detector.set_params(threshold=1).fit(models[:1], ["other"])
    twin = clone(frozen).set_params(threshold=1)
    check_is_fitted(twin)
    assert twin.scans_ is frozen.scans_
    assert set(frozen.get_params()) == {
        "threshold",
        "weights",
        "smoothing",
        "max_detections",
        "max_overlap",
    }
    assert frozen.score(scenes, truth) == 1


def test_a_search_works_with_metadata_routing(models, names, upright):
    scenes, truth = upright
    frozen = GeonDetector("window").fit(models, names).freeze(scenes)
    truth = [truth[0], [], truth[2], []]
    with sklearn.config_context(enable_metadata_routing=True):
        frozen.set_score_request(sample_weight=True)
        search = GridSearchCV(frozen, {"threshold": [0.85]}, cv=2)
        assert search.fit(scenes, truth, sample_weight=[1, 0, 1, 0]).best_score_ == 1


def test_a_saved_one_names_no_internal_class(detector, upright):
    saved = pickle.dumps(detector.freeze(upright[0][:1]), protocol=2)
    named = {arg for op, arg, _ in pickletools.genops(saved) if op.name == "GLOBAL"}
    ours = {name.split()[1] for name in named if name.startswith("sklilp")}
    assert ours == {"FrozenGeonDetector", "GeonDetector"}


def test_another_release_ignores_the_saved_scans(detector, upright, monkeypatch):
    scenes, truth = (part[:1] for part in upright)
    frozen = detector.freeze(scenes)
    frozen.scans_ = dict.fromkeys(frozen.scans_, "an older layout")
    monkeypatch.setattr("sklilp.detection._frozen.digest_of_package", lambda: "99")
    assert frozen.score(scenes, truth) == 1


def test_mistakes_are_named(models):
    with pytest.raises(NotFittedError, match="freeze"):
        FrozenGeonDetector().predict(models)
    frozen = GeonDetector("window").fit(models).freeze(models)
    with pytest.raises(ValueError, match="step"):
        frozen.set_params(step=4)
    with pytest.raises(ValueError, match="threshold"):
        frozen.set_params(threshold=2).fit(models)
