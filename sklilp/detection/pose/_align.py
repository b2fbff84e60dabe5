"""One step of refinement: move warps so that a model's edges lie on the scene's."""

from collections.abc import Sequence

import numpy as np

from sklilp._core import ComplexArray, FloatArray, inlined, kernel
from sklilp.detection.pose._edges import EdgePoints, gradients_into, match_into
from sklilp.detection.pose._model import View
from sklilp.detection.pose._pyramid import Grid, Pyramid, sample_into, see_into
from sklilp.detection.pose._warp import Warps

# The price of each coefficient of a warp: shifts and turns are free.
_STIFFNESS = np.array([0, 0, 2e-3, 1e-3, 1e-3, 1e-3, 3e-4, 3e-4, 3e-4, 3e-4])
_DAMPING = 5e-4  # holds still what the edges leave open, such as a disc's angle
_OUTLIER = 2.5  # the squared miss, in tolerances, at which a match pulls half as hard
_HIDDEN_PRICE = 0.3  # the share of an unseen edge that counts as not found
_BATCH = 2**15  # pixels of the windows that are aligned at once, to stay in the cache


def align(
    pyramid: Pyramid,
    view: View,
    warps: Warps,
    n_terms: int,
    tolerance: float | Sequence[float],
) -> tuple[Warps, FloatArray]:
    """Take a Gauss-Newton step on the first `n_terms` coefficients for each tolerance.

    Returns the new warps, and the share of the model's edges that lay within about
    `tolerance` pixels of like edges before the last step.
    """
    coefficients, shares = warps.coefficients.copy(), np.empty(len(warps), np.float32)
    tolerances, grid = np.array(tolerance, np.float64, ndmin=1), view.grid.typed()
    _align(pyramid, grid, view.edges, n_terms, tolerances, coefficients, shares)
    return Warps(coefficients), shares


@kernel
def _align(
    pyramid: Pyramid,
    grid: Grid,
    edges: EdgePoints,
    n_terms: int,
    tolerances: FloatArray,
    coefficients: ComplexArray,
    shares: FloatArray,
) -> None:
    (height, width), n_points = grid.shape, len(edges.points)
    most = max(1, _BATCH // (height * width))
    windows = np.empty((most, len(pyramid.pixels), height, width), np.float32)
    gradient = np.empty((most, 2, height, width), np.float32)
    found = np.empty((most, 3, n_points), np.float32)
    pulls, contrast = np.empty((most, n_points), np.float32), np.empty(most, np.float32)
    system = np.empty((2 * n_terms, 2 * n_terms + 1))
    for first in range(0, len(coefficients), most):
        batch = coefficients[first : first + most]
        n = len(batch)
        for tolerance in tolerances:
            sample_into(pyramid, batch, grid, windows[:n])
            gradients_into(windows[:n], gradient[:n])
            match_into(gradient[:n], edges, tolerance, found, contrast)
            see_into(pyramid, batch, edges.points, pulls)
            for k in range(n):
                shares[first + k] = weigh(found[k], edges.weights, tolerance, pulls[k])
                fill_system(edges.jacobian, pulls[k], found[k, 0], system)
                _step(batch[k], grid.pitch, system)


@inlined
def weigh(
    found: FloatArray, weights: FloatArray, tolerance: float, pulls: FloatArray
) -> float:
    """Return the share of close matches, and give each a robust weight.

    `pulls` comes with 1 for each point in sight and 0 for the others.
    """
    one, close, in_sight = np.float32(1), np.float32(0), np.float32(0)
    for p in range(len(pulls)):
        weight, miss = np.float32(weights[p]) * pulls[p], found[0, p]
        miss *= miss * np.float32(1 / (tolerance * tolerance))
        pulls[p] = weight * found[1, p] / (one + miss * np.float32(1 / _OUTLIER))
        fall = one + miss * np.float32(1 / 16)  # its eighth power is nearly Gaussian
        fall *= fall
        fall *= fall
        close += weight * found[1, p] / (fall * fall)
        in_sight += weight
    return float(close / (in_sight + _HIDDEN_PRICE * (1 - in_sight)))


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
