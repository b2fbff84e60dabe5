"""Biederman's 24 geons, and a few other solids, as triangle meshes.

A geon is a cross-section swept along an axis. The section has curved or straight
edges and is symmetric or not; its size is constant, expands, or expands and
contracts; the axis is straight or curved. That makes 2 * 2 * 3 * 2 = 24.

Coordinates are (right, up, towards the viewer), in units of the picture's side.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from sklilp._core import FloatArray

_TURN = np.linspace(0, 2 * np.pi, 97)[:-1]
_ALONG = np.linspace(0, 1, 49)

_CIRCLE = np.exp(1j * _TURN)
_SQUARE = 1.2 * np.exp(1j * np.radians([20, 110, 200, 290]))
_KIDNEY = 1.25 * _CIRCLE * (1 - 0.62 * np.exp(-(((_TURN - 1.85) / 0.42) ** 2)))
_TRIANGLE = np.array([1.55 - 0.4j, -0.5 + 1.2j, -1.15 - 0.8j])
_CROSS = np.outer(1j ** np.arange(4), [1, 0.88 + 0.47j, 0.16 + 0.3j]).ravel()

# Each section's names for a constant, an expanding and a swelling size.
_SECTIONS = {
    ("cylinder", "cone", "barrel"): _CIRCLE,
    ("cuboid", "pyramid", "square_barrel"): _SQUARE,
    ("grooved_cylinder", "grooved_cone", "grooved_barrel"): _KIDNEY,
    ("wedge", "spike", "wedge_barrel"): _TRIANGLE,
}
# The radius along the axis, the bend of a curved axis, and the tilt that shows the
# widest end. A swelling hides a bend, so it takes a stronger one.
_SIZES = (
    (np.full_like(_ALONG, 0.145), 70, 24),
    (0.21 * (1 - _ALONG), 70, -22),
    (0.055 + 0.1 * np.sin(np.pi * _ALONG), 120, 20),
)
_GEONS = {
    prefix + name: (section, radii, bend if prefix else 0, tilt)
    for prefix, (names, section) in product(["", "bent_"], _SECTIONS.items())
    for name, (radii, bend, tilt) in zip(names, _SIZES, strict=True)
}

GEON_NAMES = tuple(_GEONS)
DISTRACTOR_NAMES = ("sphere", "torus", "cross")


@cache
def solid(name: str) -> FloatArray:
    """Return a solid in its standard view, centred, as (n, 3 corners, 3) triangles."""
    if name == "sphere":
        latitude = np.pi * _ALONG
        mesh = _sweep(_CIRCLE, 0.27 * np.sin(latitude), -0.27 * np.cos(latitude), 0)
        tilt = 0
    elif name == "torus":
        mesh = _sweep(_CIRCLE, np.full_like(_ALONG, 0.09), 1.4 * (_ALONG - 0.5), 360)
        tilt = 35
    elif name == "cross":
        mesh = _sweep(_CROSS, np.full(2, 0.3), np.array([-0.07, 0.07]), 0)
        tilt = 58
    else:
        section, radii, bend, tilt = _GEONS[name]
        length = 0.72 if bend > 90 else 0.62
        mesh = _sweep(section, radii, length * (_ALONG - 0.5), bend)
    corners = Rotation.from_euler("x", tilt, degrees=True).apply(mesh.reshape(-1, 3))
    corners -= (corners.min(axis=0) + corners.max(axis=0)) / 2
    return np.asarray(corners).reshape(-1, 3, 3)


def _sweep(
    section: np.ndarray, radii: FloatArray, heights: FloatArray, bend: float
) -> FloatArray:
    """Sweep a polygon of complex corners along an axis bent by `bend` degrees."""
    # Long edges are divided, since a bend twists their faces.
    corners = np.append(section, section[0])
    places = np.linspace(0, len(section), len(_TURN) + 1)
    outline = np.interp(places, np.arange(len(corners)), corners)
    # A ring of no size at each end closes the solid.
    rings = np.pad(radii, 1)[:, None] * outline
    height = np.pad(heights, 1, mode="edge")[:, None]
    side_view = rings.real + 1j * height
    if bend:
        radius = np.ptp(heights) / np.radians(bend)
        side_view = (radius + rings.real) * np.exp(1j * height / radius)
    grid = np.stack([side_view.real, side_view.imag, rings.imag], axis=-1)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    halves = [np.stack([a, b, c], axis=2), np.stack([a, c, d], axis=2)]
    return np.concatenate(halves).reshape(-1, 3, 3)
