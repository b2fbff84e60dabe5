import pytest

from sklilp import GeonDetector
from sklilp.datasets import make_geon_scenes, make_geons


@pytest.fixture(scope="session")
def names():
    return ["cylinder", "cone", "bent_cuboid"]


@pytest.fixture(scope="session")
def models(names):
    return make_geons(names)[0]


@pytest.fixture(scope="session")
def upright(names):
    """Scenes, with their truth, that both methods get right."""
    return make_geon_scenes(4, names, max_angle=0, gap=36, random_state=0)


@pytest.fixture(params=["pose", "window"])
def detector(request, models, names):
    return GeonDetector(request.param).fit(models, names)
