"""A model in its own frame: upright views of it and their edge points."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sklilp._core import ComplexArray, FloatArray, IntArray
from sklilp.detection.pose._sampling import (
    Grid,
    Pyramid,
    build_pyramid,
    gradients,
    rigid_warps,
    sample,
    warp_terms,
)
from sklilp.detection.pose._silhouette import separate

REACH = 3  # steps over which an edge is sought on either side of its place
_MARGIN = REACH + 3
_PATCH = 0.15  # the radius of a point's neighbourhood, in the frame
_FAINTEST_EDGE = 0.12  # as a share of the model's strong edges


class Frame(NamedTuple):
    """A model's picture, with the object's centroid as origin and its size as unit."""

    grey: Pyramid
    mask: Pyramid
    warp: ComplexArray  # from the frame to the two pyramids
    size: float  # in the picture's pixels: the side of a square of the object's extent
    centre: complex  # of the picture
    low: complex  # the corners of the object's bounding box
    high: complex
    has_outline: bool

    def grid(self, size: float, margin: int) -> Grid:
        """Return a grid around the object, on which it is `size` pixels large."""
        extent = (self.high - self.low) * size
        height, width = (
            int(side) + 2 * margin + 2 for side in (extent.imag, extent.real)
        )
        return Grid(self.low - margin * (1 + 1j) / size, 1 / size, (height, width))

    def draw(self, grid: Grid) -> tuple[FloatArray, FloatArray]:
        """Return the grey levels and the silhouette on a grid."""
        grey, mask = (sample(p, self.warp, grid)[0] for p in (self.grey, self.mask))
        return grey, mask / max(mask.max(), 1e-6)  # thin strokes fade as they shrink


class Edges(NamedTuple):
    """Points on the edges of a view. The last axis of each field counts them."""

    points: ComplexArray  # in the frame
    pixels: IntArray  # flat indices in the view
    steps: IntArray  # flat offsets to the next pixel across the edge
    strides: FloatArray  # how far that step goes along the normal, in pixels
    crests: FloatArray  # where the edge is steepest, in steps from its pixel
    normals: ComplexArray  # unit gradients
    inner: FloatArray  # 0 on the outline and 1 elsewhere
    weights: FloatArray  # they sum to 1
    slopes: FloatArray  # how far each real number of a warp moves the edge, in pixels
    patches: FloatArray  # how much it belongs to the neighbourhood of each point
    directions: FloatArray  # how much it belongs to each of six directions


class View(NamedTuple):
    """A model drawn upright at one size."""

    grid: Grid
    grey: FloatArray
    depth: FloatArray  # pixels inside the outline; negative outside
    edges: Edges

    def depth_at(self, points: ComplexArray) -> FloatArray:
        """Return how far inside the outline some points of the frame lie, in pixels."""
        at = (points - self.grid.corner) / self.grid.pitch + (0.5 + 0.5j)
        rows = at.imag.clip(0, self.grid.shape[0] - 1).astype(np.intp)
        cols = at.real.clip(0, self.grid.shape[1] - 1).astype(np.intp)
        return self.depth[rows, cols]


def build_frame(model: FloatArray) -> Frame:
    """Find the object in a (2, h, w) grey and alpha picture."""
    grey, mask, ground = separate(model)
    rows, cols = np.nonzero(mask > 0.5)
    origin = complex(cols.mean(), rows.mean())
    minor, major = np.sqrt(np.linalg.eigvalsh(np.cov(rows, cols, ddof=0)) + 1 / 12)
    size = float(np.sqrt(12 * major * max(minor, major / 12)))
    pad = int(size / 4) + 2
    if ground is None:
        grey = np.pad(grey, pad, "edge")
    else:
        grey = np.pad(grey, pad, constant_values=ground)
    return Frame(
        grey=build_pyramid(grey.astype(np.float32)),
        mask=build_pyramid(np.pad(mask, pad).astype(np.float32)),
        warp=rigid_warps(origin + pad * (1 + 1j), size),
        size=size,
        centre=(complex(mask.shape[1] - 1, mask.shape[0] - 1) / 2 - origin) / size,
        low=(complex(cols.min(), rows.min()) - origin) / size,
        high=(complex(cols.max(), rows.max()) - origin) / size,
        has_outline=ground is not None,
    )


def build_view(frame: Frame, size: float, n_points: int, *, bold: bool = False) -> View:
    """Draw the model `size` pixels large and pick up to `n_points` on its edges.

    A `bold` view stresses the outline, which stays put when the light moves.
    """
    grid = frame.grid(size, _MARGIN)
    grey, mask = frame.draw(grid)
    if bold and frame.has_outline:
        grey += 0.4 * np.sign(np.sum((grey - grey[0, 0]) * mask)) * mask
    inside, outside = map(ndimage.distance_transform_edt, (mask > 0.5, mask <= 0.5))
    depth = (inside - outside).astype(np.float32)
    # A crop's own border is no edge of the scene.
    allowed = depth > (-2 if frame.has_outline else min(1, depth.max() - 1))
    allowed &= np.pad(np.ones(np.subtract(grid.shape, 2 * REACH), bool), REACH)
    inner = depth > 2 if frame.has_outline else allowed
    edges = _find_edges(grid, grey, allowed, inner, n_points)
    weights = edges.weights * (1 - 0.7 * bold * edges.inner)
    return View(grid, grey, depth, edges._replace(weights=weights / weights.sum()))


def _find_edges(
    grid: Grid,
    grey: FloatArray,
    allowed: NDArray[np.bool_],
    inner: NDArray[np.bool_],
    count: int,
) -> Edges:
    gx, gy = gradients(grey[None]).reshape(2, -1).astype(np.float64)
    gradient, pixels = gx + 1j * gy, np.flatnonzero(allowed)
    normals = np.exp(1j * np.angle(gradient[pixels]))
    across = np.round(normals / (2 * np.sin(np.pi / 8)))  # the nearest of 8 neighbours
    steps = (across.imag * grid.shape[1] + across.real).astype(np.int64)
    before, here, after = (
        np.abs((gradient[pixels + t * steps] * normals.conj()).real) + 1e-9
        for t in (-1, 0, 1)
    )
    is_crest = (here >= before) & (here > after) | (here == here.max())
    strong = np.quantile(here[is_crest], 0.9)
    salience = here / (here + 0.3 * strong)
    points = grid.points()[pixels]
    keep = np.flatnonzero(is_crest & (here > _FAINTEST_EDGE * strong))
    keep = keep[spread_out(points[keep], salience[keep], count)]

    crests = 0.5 * (after - before) / np.maximum(2 * here - before - after, 1e-9)
    slopes = warp_terms(points[keep]).conj() * normals[keep, None] / grid.pitch
    apart = np.abs(points[keep, None] - points[keep])
    turned = np.angle(normals[keep] ** 2) - np.arange(6)[:, None] * np.pi / 3
    return Edges(
        points=points[keep],
        pixels=pixels[keep],
        steps=steps[keep],
        strides=(across * normals.conj()).real[keep],
        crests=crests[keep].clip(-0.5, 0.5),
        normals=normals[keep],
        inner=inner.ravel()[pixels[keep]].astype(np.float64),
        weights=salience[keep],
        slopes=slopes.view(np.float64).T.astype(np.float32, order="C"),
        patches=np.exp(-0.5 * (apart / _PATCH).clip(max=8) ** 2).astype(np.float32),
        directions=((1 + np.cos(turned)) ** 3).astype(np.float32),
    )


def spread_out(points: ComplexArray, merit: FloatArray, count: int) -> IntArray:
    """Return the indices of up to `count` points that are both good and far apart."""
    chosen = []
    room = np.full(len(points), 1e3)
    for _ in range(min(count, len(points))):
        chosen.append(int(np.argmax(room * (merit + 1e-9))))
        room = np.minimum(room, np.abs(points - points[chosen[-1]]))
    return np.sort(chosen)
