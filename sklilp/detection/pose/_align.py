"""One step of refinement: move warps so that a model's edges lie on the scene's."""

import numpy as np

from sklilp._core import ComplexArray, FloatArray, inlined, kernel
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
    _step_each(coefficients, n_terms, edges.jacobian, pulls, offsets, view.grid.pitch)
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
def _step_each(
    coefficients: ComplexArray,
    n_terms: int,
    jacobian: FloatArray,
    pulls: FloatArray,
    offsets: FloatArray,
    pitch: float,
) -> None:
    system = np.empty((2 * n_terms, 2 * n_terms + 1))
    for k in range(len(coefficients)):
        fill_system(jacobian, pulls[k], offsets[k], system)
        _step(coefficients[k], pitch, system)


@inlined
def fill_system(
    jacobian: FloatArray, pulls: FloatArray, offsets: FloatArray, system: FloatArray
) -> None:
    """Fill in the (n, n + 1) equations for the least sum(pull (J step - offset)^2)."""
    n = len(system)
    for a in range(n):
        for b in range(a, n + 1):
            other, total = offsets if b == n else jacobian[b], np.float32(0)
            for p in range(len(pulls)):
                total += pulls[p] * jacobian[a, p] * other[p]
            system[a, b] = total


@inlined
def solve(system: FloatArray) -> None:
    """Solve the upper half of a positive definite system, into its last column."""
    n = len(system)
    for a in range(n):
        for b in range(a + 1, n):
            ratio = system[a, b] / system[a, a]
            for c in range(np.uint32(b), np.uint32(n + 1)):
                system[b, c] -= ratio * system[a, c]
    for a in range(n - 1, -1, -1):
        for b in range(a + 1, n):
            system[a, n] -= system[a, b] * system[b, n]
        system[a, n] /= system[a, a]


@inlined
def _step(coefficients: ComplexArray, pitch: float, system: FloatArray) -> None:
    """Add the price sum(stiffness (bend + step)^2) to a system, and take its step.

    Steps and bends are in the model's frame, as pairs of real numbers.
    """
    n, turn = len(system), coefficients[1]
    back = turn.conjugate() * (1 / (turn.real * turn.real + turn.imag * turn.imag))
    for a in range(n):
        bend, stiffness = coefficients[a // 2] * back, _STIFFNESS[a // 2]
        system[a, n] -= (
            stiffness / (pitch * pitch) * (bend.imag if a % 2 else bend.real)
        )
        system[a, a] += (stiffness + _DAMPING) / (pitch * pitch)
    solve(system)
    for a in range(0, n, 2):
        coefficients[a // 2] += turn * complex(system[a, n], system[a + 1, n])
