"""Everything that is derived from the models' pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray
from sklilp.detection.pose._evidence import Surface, build_surface
from sklilp.detection.pose._propose import Template, build_templates
from sklilp.detection.pose._verify import Reference, build_reference
from sklilp.detection.pose._views import Frame, View, build_frame, build_view

_N_BODY_POINTS = 128


class Model(NamedTuple):
    """One model, as each stage of the search needs it."""

    side: int  # the shorter of its picture's
    size: float  # these three as in its Frame
    centre: complex
    has_outline: bool
    rough: View  # small, to sift many proposals
    fine: View  # for the fit that may bend
    bold: View  # for the rigid fit
    surface: Surface  # of the fine view
    reference: Reference
    body: ComplexArray  # points spread over the object


class Bank(NamedTuple):
    """The models, ready to be sought."""

    models: list[Model]
    templates: list[Template]
    scale_range: tuple[float, float]
    n_scales: int


def build_bank(
    models: Sequence[FloatArray], scale_range: tuple[float, float], n_scales: int
) -> Bank:
    """Prepare (2, h, w) grey and alpha pictures that passed `check_model`."""
    prepared, templates = [], []
    for index, picture in enumerate(models):
        frame = build_frame(picture)
        prepared.append(_prepare(frame, min(picture.shape[1:]), n_scales))
        templates += build_templates(index, frame, scale_range)
    return Bank(prepared, templates, scale_range, n_scales)


def _prepare(frame: Frame, side: int, n_scales: int) -> Model:
    rough = build_view(frame, float(np.clip(0.8 * frame.size, 18, 30)), 64)
    fine = build_view(frame, float(np.clip(1.2 * frame.size, 28, 56)), 192)
    bold = build_view(frame, float(np.clip(1.2 * frame.size, 28, 44)), 160, bold=True)
    body = bold.grid.points()[bold.depth.ravel() > 0]
    return Model(
        side=side,
        size=frame.size,
        centre=frame.centre,
        has_outline=frame.has_outline,
        rough=rough,
        fine=fine,
        bold=bold,
        surface=build_surface(fine, frame.has_outline),
        reference=build_reference(frame, n_scales),
        body=body[np.linspace(0, len(body) - 1, _N_BODY_POINTS).astype(int)],
    )
