import dtcwt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklilp.ilp._dtcwt import dual_tree


@pytest.fixture
def oracle(monkeypatch):
    """dtcwt's own transform, given the functions that NumPy 2 removed or deprecated."""
    monkeypatch.setattr(np, "asfarray", np.asarray, raising=False)
    monkeypatch.setattr(np, "issubsctype", np.issubdtype, raising=False)
    monkeypatch.setattr(np, "fix", np.trunc, raising=False)
    return dtcwt.Transform2d(biort="near_sym_b_bp", qshift="qshift_b_bp")


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)]
)
@pytest.mark.parametrize("shape", [(64, 96), (8, 8), (75, 53), (257, 200), (9, 4300)])
def test_matches_dtcwt(oracle, shape, dtype, tolerance):
    stack = np.random.default_rng(0).normal(size=(2, *shape)).astype(dtype)
    subbands, lowpasses = dual_tree(stack, [1, 2, 3, 4], multiple=16)

    padded = np.pad(stack[1], [(0, -side % 16) for side in shape], "symmetric")
    expected = oracle.forward(padded.astype(float), nlevels=4, include_scale=True)
    for level in (1, 2, 3, 4):
        ours = np.moveaxis(subbands[level][1], 0, -1)
        assert ours.real.dtype == dtype
        assert_allclose(ours, expected.highpasses[level - 1], rtol=0, atol=tolerance)
        lowpass = expected.scales[level - 1]
        assert_allclose(lowpasses[level][1], lowpass, rtol=0, atol=tolerance)


def test_skipping_levels_changes_no_other():
    stack = np.random.default_rng(0).normal(size=(1, 40, 56))
    every, _ = dual_tree(stack, [1, 2, 3], multiple=8)
    one, lowpasses = dual_tree(stack, [2], multiple=8)
    assert list(one) == [2]
    assert len(lowpasses) == 3
    assert_array_equal(one[2], every[2])
