"""One step of refinement: move warps so that a model's edges lie on the scene's."""

import numpy as np

from sklilp._core import ComplexArray, FloatArray, kernel
from sklilp.detection.pose._edges import gradients, match_edges
from sklilp.detection.pose._model import View
from sklilp.detection.pose._pyramid import Pyramid
from sklilp.detection.pose._warp import Warps

# The price of each coefficient of a warp: shifts and turns are free.
_STIFFNESS = np.array([0, 0, 2e-3, 1e-3, 1e-3, 1e-3, 3e-4, 3e-4, 3e-4, 3e-4])
_DAMPING = 5e-4  # holds still what the edges leave open, such as a disc's angle
_OUTLIER = 2.5  # the squared miss, in tolerances, at which a match pulls half as hard
_HIDDEN_PRICE = 0.3  # the share of an unseen edge that counts as not found


def align(
    pyramid: Pyramid, view: View, warps: Warps, n_terms: int, tolerance: float
) -> tuple[Warps, FloatArray]:
    """Take one Gauss-Newton step on the first `n_terms` coefficients of each warp.

    Returns the new warps, and the share of the model's edges that the old ones laid
    within about `tolerance` pixels of like edges.
    """
    edges = view.edges
    gradient = gradients(pyramid.sample(warps, view.grid))
    offsets, likeness, *_ = match_edges(gradient, edges, tolerance)
    pulls, shares = np.empty_like(offsets), np.empty(len(warps), np.float32)
    seen = pyramid.sees(warps, edges.points)
    _weigh_matches(offsets, likeness, seen, edges.weights, tolerance, pulls, shares)
    coefficients = warps.coefficients.copy()
    _step(coefficients, n_terms, edges.jacobian, pulls, offsets, view.grid.pitch)
    return Warps(coefficients), shares


@kernel
def _weigh_matches(
    offsets: FloatArray,
    likeness: FloatArray,
    seen: FloatArray,
    weights: FloatArray,
    tolerance: float,
    pulls: FloatArray,
    shares: FloatArray,
) -> None:
    """Fill in each match's robust weight, and each window's share of close matches."""
    n, n_points = offsets.shape
    for k in range(n):
        found, in_sight = 0.0, 0.0
        for p in range(n_points):
            weight, miss = weights[p] * seen[k, p], (offsets[k, p] / tolerance) ** 2
            pulls[k, p] = weight * likeness[k, p] / (1 + miss / _OUTLIER)
            found += weight * likeness[k, p] / (1 + miss / 16) ** 8  # nearly Gaussian
            in_sight += weight
        shares[k] = found / (in_sight + _HIDDEN_PRICE * (1 - in_sight))


@kernel
def _step(
    coefficients: ComplexArray,
    n_terms: int,
    jacobian: FloatArray,
    pulls: FloatArray,
    offsets: FloatArray,
    pitch: float,
) -> None:
    """Minimise sum(pull (jacobian . step - offset)^2) + sum(stiffness (bend + step)^2).

    Steps and bends are in the model's frame, as pairs of real numbers.
    """
    n, n_points = 2 * n_terms, jacobian.shape[1]
    system, pulled = np.empty((n, n + 1)), np.empty(n_points, np.float32)
    for k in range(len(coefficients)):
        turn = coefficients[k, 1]
        for a in range(n):
            total = np.float32(0)
            for p in range(n_points):
                pulled[p] = pulls[k, p] * jacobian[a, p]
                total += pulled[p] * offsets[k, p]
            bend = coefficients[k, a // 2] * turn.conjugate() * abs(turn) ** -2.0
            stiffness = _STIFFNESS[a // 2] / pitch**2
            system[a, n] = total - stiffness * (bend.imag if a % 2 else bend.real)
            for b in range(a + 1):
                total = np.float32(0)
                for p in range(n_points):
                    total += pulled[p] * jacobian[b, p]
                system[a, b] = system[b, a] = total
            system[a, a] += stiffness + _DAMPING / pitch**2
        for a in range(n):  # Gauss-Jordan: the system is positive definite
            for b in range(n):
                ratio = system[b, a] / system[a, a] if b != a else 0.0
                for c in range(n + 1):
                    system[b, c] -= ratio * system[a, c]
        for a in range(n):
            coefficients[k, a // 2] += (
                turn * (1j if a % 2 else 1) * (system[a, n] / system[a, a])
            )
