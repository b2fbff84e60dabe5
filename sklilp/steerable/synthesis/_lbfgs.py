"""Limited-memory BFGS (Nocedal, 1980) on float32 images, with a preconditioner.

SciPy's takes no preconditioner, works in double precision, and cannot be paused.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, kernel

_MEMORY_PIXELS = 2**20  # Small images can afford a longer memory, and need it.
_FIRST_STEP = 0.3  # at most, as a root mean square
_BACKTRACKS = 10


class Point(NamedTuple):
    """Planes (n, h, w) and their loss. The costlier gradient waits to be called."""

    image: FloatArray
    loss: float
    gradient: Callable[[], FloatArray]


class _Step(NamedTuple):
    move: FloatArray
    change: FloatArray  # of the gradient
    smooth_change: FloatArray  # the same, preconditioned
    curvature: float


def descend(
    evaluate: Callable[[FloatArray], Point],
    precondition: Callable[[FloatArray], FloatArray],
    point: Point,
) -> Iterator[Point]:
    """Yield points of ever lower loss, until none can be found."""
    memory = min(max(6, _MEMORY_PIXELS // point.image[0].size), 40)
    steps: deque[_Step] = deque(maxlen=memory)
    gradient = point.gradient()
    smooth = precondition(gradient)
    if not _dot(gradient, smooth) > 0:
        return
    rate = min(
        point.loss / _dot(gradient, smooth),
        _FIRST_STEP * math.sqrt(smooth.size / _dot(smooth, smooth)),
    )
    while True:
        direction = _direction(gradient, smooth, steps, rate)
        found = _search_line(evaluate, point, direction, _dot(gradient, direction))
        if found is None:
            return
        yield found
        new_gradient = found.gradient()
        new_smooth = precondition(new_gradient)
        move, change = found.image - point.image, new_gradient - gradient
        step = _Step(move, change, new_smooth - smooth, _dot(move, change))
        stiffness = _dot(change, step.smooth_change)
        if step.curvature > 0 and stiffness > 0:
            steps.append(step)
            rate = step.curvature / stiffness
        else:  # The loss bends downwards here, so longer steps will pay.
            rate *= 2
        point, gradient, smooth = found, new_gradient, new_smooth


def _direction(
    gradient: FloatArray, smooth: FloatArray, steps: deque[_Step], rate: float
) -> FloatArray:
    """Apply minus the estimated inverse Hessian, by the two-loop recursion."""
    residue, direction, shares = gradient.copy(), smooth.copy(), []
    for step in reversed(steps):
        shares.append(_dot(step.move, residue) / step.curvature)
        _add_multiple(residue, -shares[-1], step.change)
        _add_multiple(direction, -shares[-1], step.smooth_change)
    direction *= -rate
    for step, share in zip(steps, reversed(shares), strict=True):
        excess = share + _dot(step.change, direction) / step.curvature
        _add_multiple(direction, -excess, step.move)
    return direction


def _search_line(
    evaluate: Callable[[FloatArray], Point],
    start: Point,
    direction: FloatArray,
    slope: float,
) -> Point | None:
    """Shorten a step, by fitting parabolas, until it lowers the loss enough."""
    length = 1.0
    for _ in range(_BACKTRACKS if -math.inf < slope < 0 else 0):
        point = evaluate(start.image + length * direction)
        rise = point.loss - start.loss
        if rise < 1e-4 * length * slope:
            return point
        length *= min(0.5, max(0.1, 0.5 * length * slope / (length * slope - rise)))
    return None


@kernel
def _dot(a: FloatArray, b: FloatArray) -> float:
    """Unlike BLAS, give the same sum with any number of threads."""
    total = 0.0
    for plane in range(len(a)):
        for row in range(a.shape[1]):
            part = np.float32(0)
            for col in range(a.shape[2]):
                part += a[plane, row, col] * b[plane, row, col]
            total += float(part)
    return total


@kernel
def _add_multiple(out: FloatArray, factor: float, other: FloatArray) -> None:
    single = np.float32(factor)
    for plane in range(len(out)):
        for row in range(out.shape[1]):
            for col in range(out.shape[2]):
                out[plane, row, col] += single * other[plane, row, col]
