"""Poses, which lay a solid on a scene.

A point of the mesh is stretched along y, turned in space, seen in perspective, slightly
deformed as off a lens's axis, and zoomed and shifted into the scene.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.transform import Rotation

from sklilp._core import ComplexArray, FloatArray, inlined
from sklilp.detection.pose._warp import Warps

# The numbers of a pose. The nine of its rotation matrix follow them.
COL, ROW = 0, 1  # where the solid's centre lands
ZOOM = 2  # pixels for the mesh's unit
STRETCH = 3
PERSPECTIVE = 4  # the solid's radius over its distance from the camera
ASPECT, SHEAR = 5, 6  # a stretch along the scene's rows, and along its diagonal
SIZE = 7  # pixels across the circle round the centre that holds the outline
ROTATION, N_NUMBERS = 8, 17

USUAL_PERSPECTIVE = 0.13  # as of a thing on a table, photographed from nearby
USUAL_SIZE = 100  # pixels, under which anything fits more easily

# The columns that a table of detections gains for solids.
FIELDS = "tilt", "spin", "stretch", "perspective", "aspect", "shear"


@dataclass(frozen=True, slots=True)
class Poses:
    """Some poses of one solid."""

    numbers: FloatArray  # (n, N_NUMBERS)

    @classmethod
    def turned(cls, angle: Any, tilt: Any, spin: Any, stretch: Any = 1.0) -> Self:
        """Return poses at the origin and a zoom of 1. Angles are degrees."""
        angles = np.column_stack(np.broadcast_arrays(angle, tilt, spin))
        numbers = np.zeros((len(angles), N_NUMBERS))
        numbers[:, ZOOM], numbers[:, STRETCH] = 1, stretch
        numbers[:, PERSPECTIVE] = USUAL_PERSPECTIVE
        matrices = Rotation.from_euler("ZXY", angles, degrees=True).as_matrix()
        numbers[:, ROTATION:] = matrices.reshape(-1, 9)
        return cls(numbers)

    @classmethod
    def of_detection(cls, row: Any, unit: float) -> Self:
        """Return the pose in a row of a table. `unit` is the zoom at a scale of 1."""
        pose = cls.turned(row["angle"], row["tilt"], row["spin"], row["stretch"])
        place = row["col"], row["row"], row["scale"] * unit
        camera = row["perspective"], row["aspect"], row["shear"]
        pose.numbers[0, [COL, ROW, ZOOM, PERSPECTIVE, ASPECT, SHEAR]] = *place, *camera
        return pose

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.numbers[which].reshape(-1, N_NUMBERS))

    @property
    def shift(self) -> ComplexArray:
        return self.numbers[:, COL] + 1j * self.numbers[:, ROW]

    @property
    def size(self) -> FloatArray:
        return self.numbers[:, SIZE]

    @property
    def rigid(self) -> Warps:
        """The warps from upright frames in which the outlines are 1 across."""
        return Warps.rigid(self.shift, self.size + 0j)

    @property
    def angle(self) -> FloatArray:
        """Degrees from up to the solid's y axis, counter-clockwise as displayed."""
        matrices = self.matrices
        return np.degrees(np.arctan2(-matrices[:, 0, 1], matrices[:, 1, 1]))

    def columns(self) -> dict[str, FloatArray]:
        """Return the `FIELDS` of a table."""
        x, y, z = self.matrices[:, 2].T  # the line of sight, as the solid has it
        tilt, spin = np.degrees([np.arcsin(y.clip(-1, 1)), np.arctan2(-x, z)])
        rest = self.numbers[:, [STRETCH, PERSPECTIVE, ASPECT, SHEAR]].T
        return dict(zip(FIELDS, [tilt, spin % 360, *rest], strict=True))

    def moved(self, shifts: ComplexArray, turns: ComplexArray) -> Self:
        """Return poses at the origin, turned in the plane and as large as `turns`."""
        numbers, sizes = self.numbers.copy(), np.abs(turns)
        numbers[:, COL], numbers[:, ROW] = shifts.real, shifts.imag
        numbers[:, ZOOM] *= sizes / self.size
        numbers[:, SIZE] = sizes
        right, up = self.matrices.swapaxes(0, 1)[:2]
        turned = (right + 1j * up) * (turns.conj() / sizes)[:, None]
        numbers[:, ROTATION : ROTATION + 6] = np.hstack([turned.real, turned.imag])
        return type(self)(numbers)

    def tipped(self, degrees: float, depth: float) -> Self:
        """Return each pose tipped four ways, about a point `depth` sizes in front."""
        ways = np.array([1, 1j, -1, -1j])  # in which that point would move
        axes = np.column_stack([ways.imag, ways.real, np.zeros(4)])
        turns = Rotation.from_rotvec(degrees * axes, degrees=True).as_matrix()
        numbers = np.repeat(self.numbers, 4, axis=0)
        numbers[:, ROTATION:] = (turns @ self.matrices[:, None]).reshape(-1, 9)
        moves = np.outer(depth * np.sin(np.radians(degrees)) * self.size, ways).ravel()
        numbers[:, COL] -= moves.real
        numbers[:, ROW] -= moves.imag
        return type(self)(numbers)

    @property
    def matrices(self) -> FloatArray:
        """The (n, 3, 3) rotations."""
        return self.numbers[:, ROTATION:].reshape(-1, 3, 3)


@inlined
def turn_points(
    pose: FloatArray, x: FloatArray, y: FloatArray, z: FloatArray, out: FloatArray
) -> None:
    """Stretch and turn points or directions, into the first three rows of `out`."""
    for axis in range(3):
        row = ROTATION + 3 * axis
        a, c = np.float32(pose[row]), np.float32(pose[row + 2])
        b, turned = np.float32(pose[row + 1] * pose[STRETCH]), out[axis]
        for p in range(len(x)):
            turned[p] = a * x[p] + b * y[p] + c * z[p]


@inlined
def nearness_of(pose: FloatArray, extent: tuple[float, float]) -> float:
    """Return 1 over the camera's distance, given the `extent` of a mesh."""
    wide, high = extent
    squared = 1 + high * high * (pose[STRETCH] * pose[STRETCH] - 1)
    return float(pose[PERSPECTIVE] / np.sqrt(max(squared, wide * wide)))


@inlined
def deform(pose: FloatArray, right: Any, up: Any) -> tuple[Any, Any]:
    """Return how far to the right and down a projected step goes, before the zoom."""
    aspect, shear = np.float32(pose[ASPECT]), np.float32(pose[SHEAR])
    return right + aspect * right - shear * up, shear * right + aspect * up - up
