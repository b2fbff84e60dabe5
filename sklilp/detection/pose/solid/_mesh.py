"""A solid's mesh, with its triangles joined along their edges."""

from typing import NamedTuple

import numpy as np

from sklilp._core import BoolArray, FloatArray, IntArray

_SAME_VERTEX = 1e-5  # radii, within which two vertices are one
_MOST_FACES = 3000  # A finer mesh is simplified, for each pose visits every face.
_CELLS = 2.0 ** -np.arange(8, 1.9, -0.5)  # radii, from which its vertices are merged
_CREASE = 35  # degrees between two faces, from which their edge shows


class Mesh(NamedTuple):
    """A mesh of radius 1."""

    vertices: FloatArray  # (3, n_vertices)
    faces: IntArray  # (n_faces, 3)
    normals: FloatArray  # (3, n_faces), to either side
    edges: IntArray  # (n_edges, 4): its ends, and the third corner of each of its faces
    is_crease: BoolArray
    extent: tuple[float, float]  # how far it reaches from its y axis, and along it
    stretch: tuple[float, float]  # the least and the most


def build_mesh(triangles: FloatArray, stretch: tuple[float, float]) -> Mesh:
    """Join (n, 3 corners, 3) triangles that lie within a radius of 1."""
    vertices, faces = _weld(triangles, _SAME_VERTEX)
    for cell in _CELLS:
        if len(faces) > _MOST_FACES:
            vertices, faces = _weld(vertices[faces], cell)
    edges = _find_edges(faces)
    a, b, c, d = vertices[edges.T]
    one, other = _normals(a, b, c), _normals(a, d, b)
    x, y, z = vertices.T
    return Mesh(
        vertices=vertices.T.astype(np.float32, order="C"),
        faces=faces,
        normals=_normals(*vertices[faces.T]).T.astype(np.float32, order="C"),
        edges=edges,
        is_crease=np.vecdot(one, other) < np.cos(np.radians(_CREASE)),
        extent=(float(np.hypot(x, z).max()), float(np.abs(y).max())),
        stretch=stretch,
    )


def _weld(triangles: FloatArray, cell: float) -> tuple[FloatArray, IntArray]:
    """Merge the corners in each cell of a lattice, and drop the faces that vanish."""
    corners, side = triangles.reshape(-1, 3), int(2 / cell) + 3
    cells = np.rint(corners / cell).astype(np.int64) + side // 2
    owners = np.unique(np.vecdot(cells, [1, side, side**2]), return_inverse=True)[1]
    sums = np.column_stack([np.bincount(owners, x) for x in corners.T])
    vertices, faces = sums / np.bincount(owners)[:, None], owners.reshape(-1, 3)
    faces = np.unique(np.sort(faces, axis=1), axis=0)
    return vertices, faces[(np.diff(faces, axis=1) > 0).all(axis=1)]


def _find_edges(faces: IntArray) -> IntArray:
    """Return the edges of sorted faces. One with a single face has that twice."""
    sides = faces[:, [[0, 1, 2], [0, 2, 1], [1, 2, 0]]].reshape(-1, 3)
    sides = sides[np.lexsort(sides.T[::-1])]
    is_new = np.asarray(np.diff(sides[:, :2], axis=0, prepend=-1).any(axis=1))
    is_last = np.append(is_new[1:], True)
    return np.column_stack([sides[is_new], sides[is_last, 2]])


def _normals(a: FloatArray, b: FloatArray, c: FloatArray) -> FloatArray:
    normals = np.cross(b - a, c - a)
    return np.asarray(normals / (np.linalg.norm(normals, axis=1)[:, None] + 1e-30))
