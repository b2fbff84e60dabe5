"""A triangle mesh, as a model that is sought from any side."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sklilp._core import FloatArray, IntArray, check_real, is_ordered

_SIZES, _STRETCHES = (8, 1024), (0.05, 20)
_THINNEST = 0.01  # the share of its length that a mesh must be wide


@dataclass(frozen=True, eq=False, repr=False)
class Solid:
    """A rigid thing's shape, for `GeonDetector` to find from any side.

    See :doc:`/guide/solids`.

    Parameters
    ----------
    vertices : array-like of shape (n_vertices, 3)
        Points (x, y, z), in any units. With no turn, x is to the right, y is up and
        z is towards the viewer. The centre of their bounding box is the solid's.
    faces : array-like of shape (n_faces, 3)
        Each triangle's vertices, counted from 0, in either order. The mesh need not
        be closed, and triangles need not share their vertices.
    stretch : (float, float), default=(1, 1)
        The least and most by which the solid may be stretched along y, for a family
        of proportions.
    size : float, default=64
        Pixels across the solid's bounding sphere, at a scale of 1.

    Examples
    --------
    >>> from sklilp import Solid
    >>> corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    >>> Solid(corners, [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)])
    Solid(4 vertices, 4 faces)
    """

    vertices: FloatArray
    faces: IntArray
    _: KW_ONLY
    stretch: tuple[float, float] = (1.0, 1.0)
    size: float = 64.0

    def __post_init__(self) -> None:
        vertices = _check_vertices(self.vertices)
        checked = {
            "vertices": vertices,
            "faces": _check_faces(self.faces, vertices),
            "stretch": _check_stretch(self.stretch),
            "size": check_real("size", self.size, *_SIZES),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"Solid({len(self.vertices)} vertices, {len(self.faces)} faces)"

    def triangles(self) -> FloatArray:
        """Return the (n_faces, 3, 3) corners, centred and within a radius of 1."""
        return _centred(self.vertices[self.faces])


def as_solid(model: Any) -> Solid | None:
    """Return a model as a solid, or None if it is no mesh."""
    if isinstance(model, Solid):
        return model
    if hasattr(model, "vertices") and hasattr(model, "faces"):  # as in trimesh
        return Solid(model.vertices, model.faces)
    is_pair = isinstance(model, tuple | list) and len(model) == 2  # No image is so low.
    return Solid(*model) if is_pair and not any(map(np.isscalar, model)) else None


def _centred(triangles: FloatArray) -> FloatArray:
    middle = triangles.min(axis=(0, 1)) / 2 + triangles.max(axis=(0, 1)) / 2
    centred = triangles - middle
    centred /= np.abs(centred).max() or 1  # first, lest the squares overflow
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1).max() or 1))


def _as_rows(name: str, given: Any, what: str) -> np.ndarray:
    try:
        rows = np.array(given)
    except ValueError:
        raise ValueError(f"{name} must be rows of {what}, all of one length.") from None
    if rows.size == 0:
        raise ValueError(f"The mesh is empty: it has no {name}.")
    if rows.dtype.kind not in "iuf" or rows.shape[1:] != (3,):
        raise ValueError(
            f"{name} must be numbers of shape (n, 3), with {what} in each row; got "
            f"{rows.dtype} of shape {rows.shape}."
        )
    return rows


def _check_vertices(given: Any) -> FloatArray:
    vertices = _as_rows("vertices", given, "x, y and z").astype(np.float64)
    if not np.isfinite(vertices).all():
        first = np.argmin(np.isfinite(vertices).all(axis=1))
        raise ValueError(f"vertices[{first}] contains NaN or infinity.")
    vertices.flags.writeable = False
    return vertices


def _check_faces(given: Any, vertices: FloatArray) -> IntArray:
    numbers = _as_rows("faces", given, "the three vertices of a triangle")
    is_valid = (numbers >= 0) & (numbers < len(vertices))
    is_valid &= numbers == np.round(numbers)
    if not is_valid.all():
        first = np.argmin(is_valid.all(axis=1))
        raise ValueError(
            f"faces[{first}] is {numbers[first].tolist()}, but faces must hold whole "
            f"numbers from 0 to {len(vertices) - 1}, which count the vertices."
        )
    faces = numbers.astype(np.int64)
    a, b, c = _centred(vertices[faces]).swapaxes(0, 1)
    if np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() < _THINNEST:
        raise ValueError("The mesh has no area: its faces are points or lie on a line.")
    faces.flags.writeable = False
    return faces


def _check_stretch(given: Any) -> tuple[float, float]:
    if is_ordered(given) and len(given) == 2:
        low, high = (check_real(f"stretch[{k}]", given[k], *_STRETCHES) for k in (0, 1))
        if low <= high:
            return low, high
    raise ValueError(f"stretch must be (least, most), such as (0.5, 2); got {given!r}.")
