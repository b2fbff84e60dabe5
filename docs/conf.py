"""Sphinx settings."""

import sklilp

project = "sklilp"
release = sklilp.__version__
copyright = "the sklilp developers"

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
templates_path = ["_templates"]
default_role = "literal"
myst_heading_anchors = 3

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": "quickstart",
    "subsection_order": [
        "../examples/jobs",
        "../examples/ilp_paper",
        "../examples/geon_paper",
    ],
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "show_signature": False,
    "write_computation_times": False,
}

html_theme = "furo"
html_title = "sklilp"


def skip_inherited_plumbing(app, what, name, member, skip, options):
    """Leave out scikit-learn's own methods, whose text links to its own site."""
    module = getattr(member, "__module__", None) or ""
    is_field = type(member).__name__ == "_tuplegetter"  # listed under Attributes
    return skip or is_field or name.endswith("_request") or module.startswith("sklearn")


def setup(app):
    app.connect("autodoc-skip-member", skip_inherited_plumbing)
