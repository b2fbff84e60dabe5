"""Stage 4 for a solid: what speaks for each of its poses, and what against.

A solid has no picture to compare with. Its edges must be there, and what they enclose
must look like one thing: of its own colour, shaded by its shape, and ending there.
"""

from typing import NamedTuple

import numpy as np

from sklilp._core import BoolArray, FloatArray, blur
from sklilp.detection.pose._cues import weighted_mean
from sklilp.detection.pose._pyramid import Grid
from sklilp.detection.pose._scene import Pyramids
from sklilp.detection.pose.solid._align import NOISE, Step, match, place
from sklilp.detection.pose.solid._mesh import Mesh
from sklilp.detection.pose.solid._pose import (
    ASPECT,
    PERSPECTIVE,
    SHEAR,
    STRETCH,
    USUAL_PERSPECTIVE,
    Poses,
)
from sklilp.detection.pose.solid._trace import (
    IS_INNER,
    IS_SMOOTH,
    WEIGHT,
    find_faces,
    trace,
)

# The pixels at which a solid and its ground are read, in a frame where it is 1 across.
GRID = Grid(-0.675 - 0.675j, 0.05, (28, 28))
_N_POINTS = 96
FINEST_RESOLUTION = 88
_LOOSE, _TIGHT = Step(44, 1), Step(FINEST_RESOLUTION, 1)
_BESIDE, _BEYOND = 0.05, 0.2  # sizes from an edge: to its sides, and along it
_RESOLUTION = 40  # samples across the solid, at which colours are read
_SAME_COLOUR = 0.06  # the distance in the log planes that is mere grain
_N_SECTORS = 8
_LEAST_SEEN = 0.1  # A solid of which less is in sight is lost either way.
_USUAL_SIZE = 100  # pixels


class SolidReading(NamedTuple):
    """What was read of n poses."""

    cues: dict[str, FloatArray]
    poses: Poses  # with their sizes measured anew
    masks: BoolArray  # (n, n_pixels): the silhouettes on `GRID`


def read_solid(
    pyramids: Pyramids, mesh: Mesh, poses: Poses
) -> SolidReading:
    """Read the cues. What is off the scene or behind `covers` is left out of them."""
    traced = trace(mesh, poses, _N_POINTS)
    poses, points = traced
    places, normals = place(mesh, traced)
    size, n = poses.size[:, None], len(poses)
    pitch = poses.size / _RESOLUTION

    visible = pyramids.log_planes.sees_at
    seen = visible(places)
    inner = points[:, IS_INNER]
    whole = 1 - inner
    outline, creases = whole * seen, inner * points[:, WEIGHT] * seen
    length = whole.sum(1) + 1e-6
    c = {}
    off, like, rising = match(pyramids.log_gradients, mesh, traced, _LOOSE).swapaxes(0, 1)
    found = like * np.exp(-0.5 * off**2)
    off2, like2, rising2 = match(pyramids.log_gradients, mesh, traced, _TIGHT).swapaxes(0, 1)
    tight = like2 * np.exp(-0.5 * off2**2)
    c["support"] = weighted_mean(found, outline)
    c["tight"] = weighted_mean(tight, outline)
    c["offset"] = weighted_mean(np.minimum(np.abs(off), 1), outline * like)
    local = ((places - poses.shift[:, None]) / size).astype(np.complex64)
    turns = np.exp(2j * np.pi * np.arange(_N_SECTORS) / _N_SECTORS).astype(np.complex64)
    sectors = np.maximum((normals[:, None] * turns[:, None]).real, 0) ** 4 * outline[:, None]
    def weakest(x):
        mean = weighted_mean(x, outline)[:, None]
        each = (np.vecdot(sectors, x[:, None]) + mean) / (sectors.sum(-1) + 1)
        return each.min(1)
    c["weakest"] = weakest(found)
    c["weakest_tight"] = weakest(tight)
    c["polarity"] = np.abs(weighted_mean(rising, outline * found))
    both = (found + tight) / 2
    c["creases"] = np.vecdot(both, creases) / length
    c["creases_lacking"] = np.vecdot(1 - both, creases) / length
    c["crease_support"] = (np.vecdot(both, creases) + 1) / (creases.sum(1) + 4)
    c["smooth"] = weighted_mean(points[:, IS_SMOOTH], whole)
    c["hidden"] = -np.log(np.maximum(outline.sum(1) / length, _LEAST_SEEN))
    c["much_hidden"] = c["hidden"] ** 2
    c["freedom"] = 0 * length + np.log(mesh.stretch[1] / mesh.stretch[0]) ** 0.5

    g = pyramids.log_gradients.sample_at(places, pitch)
    steep = np.hypot(g[:, 0], g[:, 1])
    logs = np.log(steep + NOISE)
    c["contrast"] = weighted_mean(logs, outline)
    contrast = np.exp(c["contrast"])[:, None]
    c["uneven"] = np.sqrt(weighted_mean((logs - c["contrast"][:, None]) ** 2, outline))
    c["crease_contrast"] = (np.vecdot(logs - c["contrast"][:, None], creases) - 4) / (creases.sum(1) + 2)

    grid = GRID.points()
    faces = find_faces(mesh, poses, grid)
    masks = faces >= 0
    at = poses.rigid.place(grid)
    sight = visible(at)
    soft = blur(masks.reshape(n, *GRID.shape).astype(np.float32), 1).reshape(n, -1)
    core, ground = (soft > 0.99) * sight, (soft < 0.01) * sight
    core = core + 0.02 * masks * sight
    near = ground * (blur(blur(soft.reshape(n, *GRID.shape), 1), 1).reshape(n, -1) > 0)
    colours = pyramids.log_planes.sample_at(at, pitch)
    mean = weighted_mean(colours, core[:, None])[..., None]
    centred = colours - mean
    c["area"] = np.log(masks.sum(1) + 1.0) - 5.5

    def norm(x):
        return np.sqrt((x**2).sum(1))
    inside, outside = (pyramids.log_planes.sample_at(places + side * _BESIDE * size * normals, pitch) - mean for side in (-1, 1))
    gains = np.float32([0.3, 1, 1])[: colours.shape[1], None]
    a, b = norm(gains * inside), norm(gains * outside)
    apart = np.maximum(b - a, 0) / (a + b + _SAME_COLOUR)
    c["separation"] = weighted_mean(apart, outline)
    c["weakest_separation"] = weakest(apart)
    a, b = norm(inside[:, 1:]), norm(outside[:, 1:])
    apart = np.maximum(b - a, 0) / (a + b + _SAME_COLOUR)
    c["hue_separation"] = weighted_mean(apart, outline)
    c["weakest_hue"] = weakest(apart)
    step = norm(outside - inside)
    c["step"] = weighted_mean(np.log(step + 0.02), outline) - c["contrast"]
    unit = np.exp(c["step"] + c["contrast"])
    hue = norm(centred[:, 1:])
    c["mottling"] = np.log((weighted_mean(hue, core) + 0.02) / unit)
    spread = weighted_mean(norm(centred), core)
    c["spread"] = np.log((spread + 0.02) / unit)
    far = norm(gains * centred)
    alike = np.exp(-0.5 * (far / (1.5 * weighted_mean(far, core) + _SAME_COLOUR / 2)[:, None]) ** 2)
    c["spill"] = weighted_mean(alike, near)
    c["repeats"] = weighted_mean(alike, ground)
    c["has_colour"] = 0 * unit + (colours.shape[1] > 1)

    g = pyramids.log_gradients.sample_at(at, pitch)
    power = g[:, 0] ** 2 + g[:, 1] ** 2
    own = (mesh.normals[:, faces] * masks).transpose(1, 0, 2)
    own[:, 1] /= poses.numbers[:, STRETCH, None].astype(np.float32)
    own /= norm(own)[:, None] + 1e-9
    sightline = poses.numbers[:, -3:].astype(np.float32)
    own *= np.sign(np.einsum("na,nap->np", sightline, own))[:, None]
    sq = own.reshape(n * 3, *GRID.shape)
    is_flat = norm(own - blur(sq, 1).reshape(own.shape)) < 0.12
    plain = core * (is_flat + 0.02)
    strong = power / (power + (0.3 * contrast) ** 2)
    c["stray"] = weighted_mean(strong, plain)
    c["grain"] = weighted_mean(np.log(np.sqrt(power) + NOISE), plain) + 4
    c["clutter"] = weighted_mean(power / (power + (0.5 * contrast) ** 2), ground)
    terms = own - weighted_mean(own, core[:, None])[..., None]
    w = core / (core.sum(1, keepdims=True) + 1e-6)
    tw = terms * w[:, None]
    shared = np.vecdot(tw, centred[:, :1])
    gram = np.vecdot(tw[:, None], terms[:, :, None]) + 0.01 * np.eye(3)
    explained = np.vecdot(np.linalg.solve(gram, shared[..., None])[..., 0], shared)
    variance = np.vecdot(centred[:, 0] ** 2, w)
    c["shading"] = explained / (variance + 0.02**2)
    c["unshaded"] = np.log((np.sqrt(np.maximum(variance - explained, 0)) + 0.02) / unit)
    c["relief"] = np.log(np.sqrt(np.maximum(explained, 0)) + 0.02) + 3
    c["flatness"] = np.exp(-5 * np.trace(gram, axis1=1, axis2=2))
    c["unlit"] = c["smooth"] * np.exp(-explained / 0.05**2)
    c["lit"] = c["smooth"] * c["shading"]
    c["mesh_colour"] = np.log(norm(mean[:, 1:, 0]) + 0.1) + 2.3

    probes = np.hstack([local + side * 1j * _BEYOND * normals for side in (-1, 1)])
    cells = (probes - GRID.corner) / GRID.pitch + (0.5 + 0.5j)
    rows, cols = (x.astype(int).clip(0, 27) for x in (cells.imag, cells.real))
    is_out = np.take_along_axis(ground, rows * 28 + cols, 1) * np.tile(outline, 2)
    g = pyramids.log_gradients.sample_at(poses.shift[:, None] + size * probes, pitch)
    nn = np.tile(normals, 2)
    along = (g[:, 0] * nn.real + g[:, 1] * nn.imag) ** 2
    runs = along / (g[:, 0] ** 2 + g[:, 1] ** 2 + (0.5 * np.tile(steep, 2)) ** 2 + NOISE**2)
    c["overrun"] = np.vecdot(runs, is_out) / (is_out.sum(1) + 10)

    numbers = poses.numbers
    c["deformation"] = np.hypot(numbers[:, ASPECT], numbers[:, SHEAR])
    c["perspective"] = np.abs(numbers[:, PERSPECTIVE] - USUAL_PERSPECTIVE)
    c["smallness"] = np.maximum(np.log(_USUAL_SIZE / poses.size), 0)
    c["bias"] = 1 + 0 * unit
    return SolidReading(c, poses, masks)
