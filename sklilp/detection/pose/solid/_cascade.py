"""Stage 3 for a solid: a cascade that narrows its proposals down to a few poses."""

from typing import Any, NamedTuple

import numpy as np

from sklilp._core import FloatArray
from sklilp.detection.pose._limits import Limits
from sklilp.detection.pose._propose import Proposals
from sklilp.detection.pose._pyramid import Pyramid
from sklilp.detection.pose._sieve import Budget, Sieve, mix_merit, shortlist
from sklilp.detection.pose._warp import Warps
from sklilp.detection.pose.solid._align import Step, align
from sklilp.detection.pose.solid._pose import ZOOM, Poses
from sklilp.detection.pose.solid._trace import trace
from sklilp.detection.pose.solid._views import SolidModel

# Many turns of a solid look alike, so poses differ only by place and size, and each
# sieve lets a few pass that do not.
_PROPOSED = Sieve(0.15, n_doubtful=900, n_sure=20, n_alike=10)
_FIRST_STEPS = Step(24, 2), Step(24, 1.5), Step(32, 1.5)
_ALIGNED = Sieve(0.1, n_doubtful=120, n_sure=6, n_alike=5)
_SECOND_STEPS = Step(32, 1.5), Step(40, 1.5), Step(48, 1)
_TRACED = Sieve(0.06, n_doubtful=40, n_sure=3, n_alike=3)
_LAST_STEPS = Step(48, 1.5), Step(64, 1), Step(64, 1)
_POLISHED = Sieve(0.04, n_doubtful=30, n_sure=2, n_alike=2)
_N_POINTS = 48, 96  # for the second steps and the last

_HOPELESS = 0.35  # merit
_SCALE_SLACK, _ANGLE_SLACK = 1.15, 10  # by which a rough fit may stray out of range


class SolidFits(NamedTuple):
    """The pose of each fit of one solid, and its merit."""

    poses: Poses
    merit: FloatArray
    responses: FloatArray  # of the proposals that they began as

    @property
    def rigid(self) -> Warps:
        return self.poses.rigid

    def take(self, which: Any) -> "SolidFits":
        return SolidFits(*(field[which] for field in self))

    def sieve(self, sieve: Sieve, budget: Budget) -> "SolidFits":
        places = self.poses.shift, self.poses.size + 0j
        return self.take(shortlist(*places, self.merit, sieve, budget))


def sift_solid(
    gradients: Pyramid,
    model: SolidModel,
    proposals: Proposals,
    limits: Limits,
    budget: Budget,
) -> SolidFits:
    """Align the best proposals, first as their views and then as they have turned."""
    _, _, shifts, turns, responses = proposals
    keep = shortlist(shifts, np.abs(turns) + 0j, responses, _PROPOSED, budget)
    _, views, shifts, turns, responses = proposals.take(keep)
    poses, points = model.views.poses[views].moved(shifts, turns), model.views.points
    poses, share = align(gradients, model.mesh, poses, points, views, _FIRST_STEPS)
    fits = SolidFits(poses, mix_merit(share, responses), responses)

    fits = fits.sieve(_ALIGNED, budget)
    fits = _retrace(gradients, model, fits, _N_POINTS[0], _SECOND_STEPS)
    is_kept = fits.merit > _HOPELESS
    is_kept &= limits.allow_angles(fits.poses.angle, _ANGLE_SLACK)
    scales = fits.poses.numbers[:, ZOOM] / model.unit
    is_kept &= limits.of_solids().allow_scales(scales, _SCALE_SLACK)
    return fits.take(is_kept).sieve(_TRACED, budget)


def polish_solid(
    gradients: Pyramid, model: SolidModel, fits: SolidFits, budget: Budget
) -> SolidFits:
    """Align the fits finely, by more points."""
    fits = _retrace(gradients, model, fits, _N_POINTS[1], _LAST_STEPS)
    return fits.sieve(_POLISHED, budget)


def _retrace(
    gradients: Pyramid,
    model: SolidModel,
    fits: SolidFits,
    n_points: int,
    steps: tuple[Step, ...],
) -> SolidFits:
    poses, points = trace(model.mesh, fits.poses, n_points)
    own = np.arange(len(poses))
    poses, share = align(gradients, model.mesh, poses, points, own, steps)
    return SolidFits(poses, mix_merit(share, fits.responses), fits.responses)
