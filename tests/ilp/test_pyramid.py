import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import train_test_split

from sklilp.ilp import ILPPyramid, interlevel_product


@pytest.fixture
def pyramid():
    return interlevel_product(np.random.default_rng(0).random((30, 41)), 3)


def test_holds_any_subset_of_levels(pyramid):
    subset = ILPPyramid({3: pyramid[3], 1: pyramid[1]}, pyramid.image_shape)
    assert subset.levels == (1, 3)
    assert subset[3].shape == (4, 6, 6)
    with pytest.raises(KeyError, match=r"has levels \(1, 3\), not 2"):
        subset[2]


def test_refuses_levels_that_do_not_fit(pyramid):
    with pytest.raises(ValueError, match=r"must have shape \(8, 11, 6\)"):
        ILPPyramid({2: pyramid[1]}, pyramid.image_shape)
    with pytest.raises(ValueError, match="count from 1"):
        ILPPyramid({0: np.zeros((30, 41, 6))}, pyramid.image_shape)


def test_pickles(pyramid):
    copy = pickle.loads(pickle.dumps(pyramid))
    assert (copy.levels, copy.image_shape) == ((1, 2, 3), (30, 41))
    assert_array_equal(copy[2], pyramid[2])


def test_is_one_sample(pyramid):
    assert np.asarray([pyramid] * 4).shape == (4,)
    assert train_test_split([pyramid] * 4, test_size=1)[1] == [pyramid]
    with pytest.raises(TypeError, match="not iterable"):
        list(pyramid)
