"""The package's parts load on demand, in any order."""

import pytest

import sklilp


@pytest.mark.parametrize(
    "part", ["datasets", "detection", "ilp", "metrics", "plot", "steerable"]
)
def test_any_part_can_be_the_first(part, run_python):
    output = run_python(
        f"""
        import sys, sklilp
        print("numba" in sys.modules, sklilp.{part}.__name__)
        """
    )
    assert output == f"False sklilp.{part}"


def test_names():
    for name in sklilp.__all__:
        assert getattr(sklilp, name).__name__.removeprefix("sklilp.") == name
    assert set(sklilp.__all__) <= set(dir(sklilp))
    with pytest.raises(AttributeError, match="Transformer"):
        _ = sklilp.Transformer
