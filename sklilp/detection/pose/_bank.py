"""Stage 1, prepare: everything that is derived from the models' pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray
from sklilp.detection._solid import Solid
from sklilp.detection.pose._cues import Surface, build_surface
from sklilp.detection.pose._limits import Limits
from sklilp.detection.pose._locate import Patches, build_patches
from sklilp.detection.pose._model import (
    Frame,
    View,
    balance_directions,
    build_frame,
    build_view,
)
from sklilp.detection.pose._overlap import Footprints
from sklilp.detection.pose._propose import Template, build_templates
from sklilp.detection.pose._pyramid import Grid
from sklilp.detection.pose._score import CALIBRATION, Calibration
from sklilp.detection.pose._statistics import Reference, build_reference
from sklilp.detection.pose._tones import Tones, build_tones
from sklilp.detection.pose._warp import warp_terms
from sklilp.detection.pose.solid._views import (
    SolidModel,
    build_solid_templates,
    prepare_solid,
)


class _ViewSize(NamedTuple):
    zoom: float  # of the model's picture, as far as the two bounds allow
    smallest: int  # pixels
    largest: int
    n_points: int


_ROUGH = _ViewSize(0.8, 18, 30, 64)
_OUTLINE = _ViewSize(1.2, 28, 44, 160)
_FINE = _ViewSize(1.2, 28, 56, 192)
_NO_FOOTPRINT = Footprints.of(np.ones((1, 1, 1)), Grid(0j, 1, (1, 1)))


class Model(NamedTuple):
    """One model or its mirror image, as each stage of the search needs it."""

    picture: int  # its position among the user's models
    is_mirrored: bool
    size: float  # these two as in its Frame
    centre: complex
    has_outline: bool
    rough: View  # small, to sift many proposals
    outline: View  # for the rigid fit: it stresses the outline, which no light moves
    fine: View  # for the fit that may bend
    terms: ComplexArray  # the warp terms of the fine view's points
    surface: Surface  # of the fine view
    tones: Tones | None  # of the outline view, if the object is plain
    reference: Reference
    patches: list[Patches]


class Bank(NamedTuple):
    """The models, ready to be sought."""

    models: list[Model | SolidModel]
    templates: list[Template]
    footprints: Footprints  # of each picture; a solid has one for each pose instead
    limits: Limits
    n_scales: int
    calibration: Calibration


def build_bank(
    models: Sequence[FloatArray | Solid],
    silhouettes: Sequence[FloatArray],
    limits: Limits,
    n_scales: int,
    calibration: Calibration = CALIBRATION,
) -> Bank:
    """Prepare solids, and pictures with silhouettes that passed `check_model`."""
    prepared: list[Model | SolidModel] = []
    templates, footprints = [], []
    for index, (model, silhouette) in enumerate(zip(models, silhouettes, strict=True)):
        for is_mirrored in (False, True) if limits.mirror else (False,):
            if isinstance(model, Solid):
                solid = prepare_solid(model, index, is_mirrored, limits)
                templates += build_solid_templates(len(prepared), solid, limits)
                prepared.append(solid)
                footprints.append(_NO_FOOTPRINT)
                continue
            both = model, silhouette
            frame = build_frame(*(np.flip(x, -1) if is_mirrored else x for x in both))
            templates += build_templates(len(prepared), frame, limits)
            prepared.append(picture := _prepare(frame, index, is_mirrored, n_scales))
            outline = picture.outline
            footprints.append(Footprints.of(outline.depth[None], outline.grid))
    return Bank(
        prepared,
        templates,
        Footprints.concatenate(footprints),
        limits,
        n_scales,
        calibration,
    )


def _prepare(frame: Frame, picture: int, is_mirrored: bool, n_scales: int) -> Model:
    def view(size: _ViewSize, stress_outline: bool = False) -> View:
        side = float(np.clip(size.zoom * frame.size, size.smallest, size.largest))
        return build_view(frame, side, size.n_points, stress_outline=stress_outline)

    outline, fine = view(_OUTLINE, stress_outline=True), view(_FINE)
    return Model(
        picture=picture,
        is_mirrored=is_mirrored,
        size=frame.size,
        centre=frame.centre,
        has_outline=frame.has_outline,
        rough=balance_directions(view(_ROUGH)),
        outline=outline,
        fine=fine,
        terms=warp_terms(fine.edges.points),
        surface=build_surface(frame, fine),
        tones=build_tones(frame, outline),
        reference=build_reference(frame, n_scales),
        patches=build_patches(frame, fine),
    )
