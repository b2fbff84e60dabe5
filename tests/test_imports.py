"""The package's parts load on demand, in any order."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import sklilp

PACKAGE = Path(sklilp.__file__).parent
SOURCES = sorted(PACKAGE.rglob("*.py"))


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


@pytest.mark.parametrize("leaf", ["datasets", "metrics", "plot"])
def test_a_leaf_loads_no_estimator(leaf, run_python):
    loaded = run_python(f"import sys, sklilp.{leaf}; print(*sys.modules)").split()
    own = [name for name in loaded if name.startswith("sklilp.")]
    assert not [name for name in own if name.startswith("sklilp._base")]
    assert len(own) < len(SOURCES) / 4


def imports_of(source):
    nodes = ast.walk(ast.parse(source.read_text(encoding="utf-8")))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module for module in modules if module.startswith("sklilp.")}


def test_subpackages_use_each_other_through_their_inits_and_one_way():
    layers = ["_core", "_pooling", "_input", "_base", "steerable", "ilp"]
    layers += ["texture", "detection", "search"]
    for source in SOURCES:
        home = source.relative_to(PACKAGE).parts[0]
        below = layers[: layers.index(home)] if home in layers else layers
        allowed = {f"sklilp.{layer}" for layer in below}
        foreign = {x for x in imports_of(source) if x.split(".")[1] != home}
        assert foreign <= allowed, source


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        ".".join(x.relative_to(PACKAGE.parent).with_suffix("").parts): imports_of(x)
        for x in SOURCES
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)
