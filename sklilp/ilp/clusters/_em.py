"""Compiled EM for a sum of Gaussians, each with a phase, over one subband.

The model is ``chi(x) = sum_c a_c g_c(x) + background``, where ``a_c`` is complex and
the window ``g_c`` is a Gaussian of height 1. A Gaussian is a row of five numbers, in
coefficients: ``row, col, cov_rr, cov_rc, cov_cc``.

Clusters are updated one at a time (space-alternating EM). The E step gives a cluster
whatever the others leave unexplained, and the M step takes its moments. Both touch
only the coefficients under its window, so a step costs the same in any size of image.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel

Footprint = tuple[IntArray, IntArray, FloatArray]

_REACH = 3.5  # standard deviations at which a window ends
_RIM = math.exp(-(_REACH**2) / 2)  # taken off: a step at the rim would make EM cycle
_MIN_VARIANCE = 0.35  # a narrower window falls between the coefficients
_MAX_VARIANCE_ACROSS = 2.25  # anything broader is texture, or a coarser level's feature
_OVERSHOOT = 1.5  # the window pulls the mean towards its own, so steps fall short
_NOVELTY = 1.4  # a feature is this much higher than the clusters already under it
# A cluster whose steps hardly shrink is swinging or creeping, and is slowed down.
_SHRINKING, _DAMPING = 0.9, 0.8
_FREE_ROUNDS = 20  # enough for a seed to grow into a line of any length
_CORE = 0.25  # a cluster owns the coefficients where its window is higher than this


@kernel
def grow(
    data: ComplexArray,
    residual: ComplexArray,
    seeds: FloatArray,
    limit: int,
    keep_remnants: bool,
    max_iter: int,
    tol: float,
) -> FloatArray:
    """Fit up to `limit` clusters in turn, from `seeds`, and take them from `residual`.

    No Gaussian fits a straight segment exactly. A cluster fitted to what another one
    left behind is a remnant: it improves the fit, but is no feature of the image.
    """
    gaussians = np.empty((len(seeds), 5))
    heights = np.empty(len(seeds))
    for s in range(len(seeds)):
        heights[s] = abs(residual[round(seeds[s, 0]), round(seeds[s, 1])])

    count = 0
    for s in range(len(seeds)):
        if count == limit:
            break
        if abs(residual[round(seeds[s, 0]), round(seeds[s, 1])]) <= heights[s] / 2:
            continue  # explained since it was chosen
        gaussian = gaussians[count]
        for k in range(5):
            gaussian[k] = seeds[s, k]
        for n_iter in range(max_iter):
            footprint = _footprint(gaussian, data.shape)
            rate = _DAMPING ** max(n_iter - _FREE_ROUNDS, 0)
            if _maximise(gaussian, residual, footprint, rate) < tol:
                break
        footprint = _footprint(gaussian, data.shape)
        amplitude = _amplitude(residual, footprint)
        explained = _amplitude(data, footprint) - amplitude
        _add(residual, footprint, -amplitude)
        if keep_remnants or abs(amplitude) > _NOVELTY * abs(explained):
            count += 1
    return gaussians[:count]


@kernel
def refine(
    residual: ComplexArray,
    gaussians: FloatArray,
    amplitudes: ComplexArray,
    max_iter: int,
    tol: float,
) -> tuple[int, bool]:
    """Run EM in place; return the rounds taken, and whether all came to rest."""
    moves = np.full(len(gaussians), np.inf)
    rates = np.ones(len(gaussians))
    for n_iter in range(1, max_iter + 1):
        converged = True
        for c in range(len(gaussians)):
            if moves[c] < tol:
                continue
            footprint = _footprint(gaussians[c], residual.shape)
            _add(residual, footprint, amplitudes[c])
            move = _maximise(gaussians[c], residual, footprint, rates[c])
            if move > _SHRINKING * moves[c]:
                rates[c] *= _DAMPING
            moves[c] = move
            footprint = _footprint(gaussians[c], residual.shape)
            amplitudes[c] = _amplitude(residual, footprint)
            _add(residual, footprint, -amplitudes[c])
            converged &= moves[c] < tol
        if converged:
            return n_iter, True
    return max_iter, False


@kernel
def project(
    values: ComplexArray, gaussians: FloatArray, n_sweeps: int
) -> tuple[ComplexArray, ComplexArray]:
    """Return the amplitudes with which these windows fit `values`, and the residual."""
    residual = values.copy()
    amplitudes = np.zeros(len(gaussians), np.complex128)
    for _ in range(n_sweeps):
        for c in range(len(gaussians)):
            footprint = _footprint(gaussians[c], residual.shape)
            change = _amplitude(residual, footprint)
            _add(residual, footprint, -change)
            amplitudes[c] += change
    return amplitudes, residual


@kernel
def paint(
    canvas: ComplexArray, gaussians: FloatArray, amplitudes: ComplexArray
) -> None:
    """Add the clusters to `canvas`."""
    for c in range(len(gaussians)):
        _add(canvas, _footprint(gaussians[c], canvas.shape), amplitudes[c])


@kernel
def label(
    gaussians: FloatArray, heights: FloatArray, shape: tuple[int, int]
) -> IntArray:
    """Map each coefficient to the highest cluster that owns it, or to -1."""
    labels = np.full(shape, -1, np.int32)
    highest = np.zeros(shape)
    for c in range(len(gaussians)):
        rows, cols, window = _footprint(gaussians[c], shape)
        for i in range(len(window)):
            if window[i] > _CORE and heights[c] * window[i] > highest[rows[i], cols[i]]:
                highest[rows[i], cols[i]] = heights[c] * window[i]
                labels[rows[i], cols[i]] = c
    return labels


@kernel
def window_means(maps: FloatArray, gaussians: FloatArray) -> FloatArray:
    """Average each of the maps (n, h, w) under each window, as (n_clusters, n)."""
    means = np.zeros((len(gaussians), len(maps)))
    for c in range(len(gaussians)):
        rows, cols, window = _footprint(gaussians[c], maps.shape[1:])
        total = 0.0
        for i in range(len(window)):
            total += window[i]
        for i in range(len(window)):
            for m in range(len(maps)):
                means[c, m] += window[i] / total * maps[m, rows[i], cols[i]]
    return means


@kernel
def uncovered(
    gaussians: FloatArray, shape: tuple[int, int], most: float
) -> NDArray[np.bool_]:
    """Keep each cluster unless those kept before it own over `most` of its energy."""
    owned = np.zeros(shape, np.bool_)
    kept = np.zeros(len(gaussians), np.bool_)
    for c in range(len(gaussians)):
        rows, cols, window = _footprint(gaussians[c], shape)
        energy = covered = 0.0
        for i in range(len(window)):
            energy += window[i] ** 2
            covered += window[i] ** 2 * owned[rows[i], cols[i]]
        kept[c] = covered <= most * energy
        for i in range(len(window)):
            owned[rows[i], cols[i]] |= kept[c] and window[i] > _CORE
    return kept


@kernel
def _maximise(
    gaussian: FloatArray, values: ComplexArray, footprint: Footprint, rate: float
) -> float:
    """Take `rate` of an M step in place, and return how far the Gaussian moved.

    These are the paper's weighted moments, with the cluster's own window for its
    membership. A window that fits halves the variance of what lies under it, so that
    is doubled back; the fixed point is then close to the least-squares fit.
    """
    rows, cols, window = footprint
    amplitude = _amplitude(values, footprint)
    mass = r = c = rr = rc = cc = 0.0
    for i in range(len(window)):
        # Equation 5. The paper drops negative projections, which lets clusters swell
        # into noise; counted in full, they make the steps erratic.
        projection = (values[rows[i], cols[i]] * amplitude.conjugate()).real
        beta = window[i] * max(projection, projection / 2)
        down, right = rows[i] - gaussian[0], cols[i] - gaussian[1]
        mass += beta
        r += beta * down
        c += beta * right
        rr += beta * down * down
        rc += beta * down * right
        cc += beta * right * right
    if not mass > 0:
        return 0.0
    r, c = r / mass, c / mass
    rr, rc, cc = _bound(
        2 * (rr / mass - r * r), 2 * (rc / mass - r * c), 2 * (cc / mass - c * c)
    )
    row = min(max(gaussian[0] + _OVERSHOOT * r, 0.0), values.shape[0] - 1.0)
    col = min(max(gaussian[1] + _OVERSHOOT * c, 0.0), values.shape[1] - 1.0)

    shift = math.hypot(row - gaussian[0], col - gaussian[1])
    reshaping = abs(rr - gaussian[2]) + abs(rc - gaussian[3]) + abs(cc - gaussian[4])
    for k, target in enumerate((row, col, rr, rc, cc)):
        gaussian[k] += rate * (target - gaussian[k])
    return rate * max(shift, reshaping / (rr + cc))


@kernel
def _bound(rr: float, rc: float, cc: float) -> tuple[float, float, float]:
    """Bring a covariance's eigenvalues within their bounds, and keep its axes."""
    mean, radius = (rr + cc) / 2, math.hypot((rr - cc) / 2, rc)
    along = max(mean + radius, _MIN_VARIANCE)
    across = min(max(mean - radius, _MIN_VARIANCE), _MAX_VARIANCE_ACROSS)
    scale = (along - across) / (2 * radius) if radius > 0 else 0.0
    mean, tilt = (along + across) / 2, scale * (rr - cc) / 2
    return mean + tilt, scale * rc, mean - tilt


@kernel
def _footprint(gaussian: FloatArray, shape: tuple[int, ...]) -> Footprint:
    """List the rows and columns under a Gaussian's window, and its height there."""
    row, col, variance = gaussian[0], gaussian[1], gaussian[2]
    # Within one row the Gaussian has a fixed variance, and a mean that slides.
    slope = gaussian[3] / variance
    variance_in_row = gaussian[4] - slope * gaussian[3]
    top, bottom = _span(row, _REACH * math.sqrt(variance), shape[0])
    widest = min(int(2 * _REACH * math.sqrt(variance_in_row)) + 2, shape[1])
    rows = np.empty((bottom - top) * widest, np.int64)
    cols = np.empty(len(rows), np.int64)
    window = np.empty(len(rows))

    count = 0
    for r in range(top, bottom):
        distance = (r - row) ** 2 / variance
        centre = col + slope * (r - row)
        reach = math.sqrt(max(_REACH**2 - distance, 0.0) * variance_in_row)
        left, right = _span(centre, reach, shape[1])
        for c in range(left, right):
            height = math.exp(-(distance + (c - centre) ** 2 / variance_in_row) / 2)
            rows[count], cols[count], window[count] = r, c, height - _RIM
            count += 1
    return rows[:count], cols[:count], window[:count]


@kernel
def _span(centre: float, reach: float, size: int) -> tuple[int, int]:
    return max(math.ceil(centre - reach), 0), min(math.floor(centre + reach) + 1, size)


@kernel
def _amplitude(values: ComplexArray, footprint: Footprint) -> complex:
    """Fit the window to `values`. The angle of the result is equation 11's phase."""
    rows, cols, window = footprint
    total, energy = 0j, 0.0
    for i in range(len(window)):
        total += window[i] * values[rows[i], cols[i]]
        energy += window[i] ** 2
    return total * (1 / energy)


@kernel
def _add(values: ComplexArray, footprint: Footprint, amplitude: complex) -> None:
    rows, cols, window = footprint
    for i in range(len(window)):
        values[rows[i], cols[i]] += amplitude * window[i]
