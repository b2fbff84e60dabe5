"""The EM of "auto": a cluster grows from every seed, along its own axis.

The steps are the paper's, with two changes. Membership along the axis is all or
nothing, so that a cluster has ends. And the subbands are steered to the axis, so that a
feature between two of them grows once, and with the signal of both.
"""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import (
    LANES,
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    inlined,
    kernel,
)
from sklilp.ilp.clusters._axes import is_ridge, lengths, vectors
from sklilp.ilp.clusters._crests import find_crests
from sklilp.ilp.clusters._field import (
    STEERING,
    Field,
    Means,
    block_of,
    means_along,
    sample,
    size,
    steer,
    whole_degree,
)


class Rules(NamedTuple):
    """Where a cluster in a busy scene ends, and when the scene is not busy."""

    member: float  # the share of its cluster's height that a member exceeds
    junction: float  # times the response across the axis, against membership
    hidden_end: float  # coefficients for which the feature that it meets hides its end
    isolated: float  # times the texture: the height of a cluster on plain ground


# Level 1 sees where lines meet, and ends them there even if the image is turned.
# Coarser levels are for what is faint, which noise would break up under those rules.
_FINEST = Rules(member=0.5, junction=1.35, hidden_end=0.62, isolated=10.0)
_COARSER = Rules(member=0.36, junction=1.15, hidden_end=0.15, isolated=8.0)

_MEMBER_OF_NOISE = 0.7  # A member exceeds this share of the noise too.
_PATIENCE = 0.3  # times the noise: the summed shortfall that ends a cluster
# An isolated cluster does not end where another meets it. It is followed, for so many
# coefficients, under any feature of this share of its height.
_LONGEST_CROSSING, _HIDING = 5, 0.4
_MEMBER_OF_ISOLATED = 0.45
_OPPOSED = 0.6  # With this share of its height in the opposite phase, it has ended.
# An end is where the response falls to this share of the height, at most so many
# coefficients past the last member.
_END, _OVERHANG = 0.4, 1.5

_VARIANCE_ACROSS = 0.43  # of a feature's response, which turns its slope into an offset
_STIFFNESS = 3.7  # a variance along the axis that keeps a short cluster from spinning
_MOST_TURN, _MOST_SHIFT = 0.3, 0.7  # in one round: radians, and coefficients
# Coefficients that the ends still move. An isolated cluster is worth placing finely.
_AT_REST, _ISOLATED_AT_REST = 0.1, 0.025
# Most seeds lie in noise. A cluster is left as it is after two rounds, unless its
# members exceed the texture by this multiple of it in all.
_WORTH_REFINING = 4.0
_MOST_ROUNDS = 10  # A cluster that still moves then is swinging between two ends.

# An isolated ridge moves towards its higher flank, by so many coefficients for a
# difference of its own height, and by so many at most.
_CENTRING, _MOST_CENTRING = 0.7, 0.5

# A cluster owns the positions this near its axis, in the directions this near its own.
_OWNED_DISTANCE, _OWNED_BINS = 0.65, 3
_N_BINS = 24  # in half a turn


class Axis(NamedTuple):
    """A line through a cluster's seed, what the cluster looks for, and its ground."""

    row: float
    col: float
    angle: float  # in radians
    amplitude: complex
    noise: float
    texture: float
    rules: Rules


def grow_clusters(field: Field, level: int, max_iter: int) -> tuple[FloatArray, int]:
    """Return the (n, 4) ends of a field's clusters, and the most rounds one took."""
    seeds = find_crests(field)
    owned = np.zeros(field.peak.shape, np.int32)
    rounds = min(max_iter, _MOST_ROUNDS)
    return _grow(field, STEERING, _rules(level), seeds, owned, rounds)


def isolated(means: Means, level: int) -> BoolArray:
    """Tell which axes stand far above the texture of their surroundings."""
    return np.abs(means.amplitude) > _rules(level).isolated * means.texture


def centred(
    ends: FloatArray, means: Means, field: Field, level: int
) -> tuple[IntArray, FloatArray]:
    """Return which axes are isolated ridges, and their ends in mid-response.

    The response to a bar about one coefficient wide has a crest on either side of it.
    """
    height = np.abs(means.amplitude)
    index = np.flatnonzero(isolated(means, level) & is_ridge(means.amplitude))
    ends = ends[index]
    down, right = vectors(ends).T * (2**level / lengths(ends))
    normal = np.column_stack([right, -down, right, -down])
    before, after = (means_along(field, level, ends + k * normal) for k in (-1, 1))
    lean = (np.abs(after.amplitude) - np.abs(before.amplitude)) / height[index]
    shift = np.clip(_CENTRING * lean, -_MOST_CENTRING, _MOST_CENTRING)
    return index, ends + shift[:, np.newaxis] * normal


def _rules(level: int) -> Rules:
    return _FINEST if level == 1 else _COARSER


@kernel
def _grow(
    field: Field,
    steering: FloatArray,
    rules: Rules,
    seeds: FloatArray,
    owned: IntArray,
    rounds: int,
) -> tuple[FloatArray, int]:
    """Run EM from each free seed. `owned` has a bit for each direction taken."""
    values = field.values
    ends, count, most_rounds = np.empty((len(seeds), 4)), 0, 0
    lanes = np.zeros((2, LANES), np.complex64)
    numbers = lanes.view(np.float32)
    # The response and its derivative across, by steps from the seed. Those behind it
    # have negative indices.
    profile = np.zeros((2 * (owned.shape[0] + owned.shape[1]), 2), np.complex128)
    for s in range(len(seeds)):
        row, col, angle = seeds[s, 0], seeds[s, 1], seeds[s, 2]
        if owned[int(row), int(col)] >> _bin(angle) & 1:
            continue
        sample(values, row, col, 0.0, 0.0, lanes)
        amplitude = steer(numbers, 0, steering, whole_degree(angle))
        block = block_of(int(row), int(col), field.noise.shape)
        noise, texture = field.noise[block], field.texture[block]
        axis = Axis(row, col, angle, amplitude, noise, texture, rules)
        extent = first, last = 0, 0
        for n_iter in range(1, rounds + 1):
            before = extent
            extent = _expect(values, steering, owned, axis, lanes, numbers, profile)
            first, last = extent
            if first == last:
                break
            axis, move = _maximise(axis, profile, first, last)
            most_rounds = max(most_rounds, n_iter)
            rest = _ISOLATED_AT_REST if _is_isolated(axis) else _AT_REST
            if move < rest and extent == before:
                break
            excess = (size(axis.amplitude) - texture) * (last - first + 1)
            if n_iter > 1 and excess < _WORTH_REFINING * texture:
                break
        if first < last:
            start, stop = _end(axis, profile, first, -1), _end(axis, profile, last, 1)
            ends[count, 0], ends[count, 1] = _place(axis, start)
            ends[count, 2], ends[count, 3] = _place(axis, stop)
            _claim(owned, axis, first, last)
            count += 1
    return ends[:count], most_rounds


@kernel(_nrt=False)
def _expect(
    values: ComplexArray,
    steering: FloatArray,
    owned: IntArray,
    axis: Axis,
    lanes: ComplexArray,
    numbers: FloatArray,
    profile: ComplexArray,
) -> tuple[int, int]:
    """Fill `profile` with the members, and return the steps to the first and last.

    They run on to either side as far as their projections, equation 5, repay the cut.
    `lanes` is room for one sample, and `numbers` is a real view of it.
    """
    height = size(axis.amplitude)
    unturn = axis.amplitude.conjugate() * (1 / height)
    is_isolated, rules = _is_isolated(axis), axis.rules
    share = _MEMBER_OF_ISOLATED if is_isolated else rules.member
    cut = max(share * height, _MEMBER_OF_NOISE * axis.noise)
    down, right = -math.sin(axis.angle), math.cos(axis.angle)
    degree, direction = whole_degree(axis.angle), _bin(axis.angle)
    normal = (degree + 90) % 360

    first = last = 0
    for sign in (-1, 1):
        first, last = last, 0
        t, hidden, shortfall = 0, 0, 0.0
        while shortfall <= _PATIENCE * axis.noise:
            row, col = axis.row + t * down, axis.col + t * right
            profile[t, 0] = profile[t, 1] = 0
            if not (1 <= row <= len(owned) - 2.0 and 1 <= col <= owned.shape[1] - 2.0):
                break
            sample(values, row, col, right, -down, lanes)
            value = slope = 0j
            if not owned[int(row + 0.5), int(col + 0.5)] >> direction & 1:
                value = steer(numbers, 0, steering, degree)
                slope = steer(numbers, 1, steering, degree)
            response = (value * unturn).real
            if not is_isolated:
                response -= rules.junction * size(steer(numbers, 0, steering, normal))
            excess = min(response, height) - cut
            if t == 0 or excess > shortfall:
                last, hidden, shortfall = t, 0, 0.0
            elif is_isolated and _is_crossed(lanes, response, height, hidden):
                hidden += 1
                value = slope = 0j
            else:
                shortfall -= excess
            profile[t, 0], profile[t, 1] = value, slope
            t += sign
    return first, last


@inlined
def _end(axis: Axis, profile: ComplexArray, last: int, sign: int) -> float:
    """Return the step, past the last member, at which the response itself has faded."""
    height = size(axis.amplitude)
    unturn = axis.amplitude.conjugate() * (1 / height)
    inner = (profile[last, 0] * unturn).real
    outer = (profile[last + sign, 0] * unturn).real
    if _is_isolated(axis) and outer == 0:  # hidden, and so as likely on as off
        outer = _END * height / 2
    beyond = (inner - _END * height) / max(inner - outer, 1e-3 * height)
    beyond = min(max(beyond, 0.0), _OVERHANG)
    hidden = 0.0 if _is_isolated(axis) else axis.rules.hidden_end
    return last + sign * (beyond + hidden)


@inlined
def _is_isolated(axis: Axis) -> bool:
    return size(axis.amplitude) > axis.rules.isolated * axis.texture


@inlined
def _is_crossed(
    lanes: ComplexArray, response: float, height: float, hidden: int
) -> bool:
    """Tell whether another feature may hide this one, and not its own negative."""
    strongest = 0.0
    for b in range(6):
        strongest = max(strongest, size(lanes[0, b]))
    is_strong = strongest > _HIDING * height
    return is_strong and response > -_OPPOSED * height and hidden < _LONGEST_CROSSING


@kernel(_nrt=False)
def _maximise(
    axis: Axis, profile: ComplexArray, first: int, last: int
) -> tuple[Axis, float]:
    """Move the axis to its members' weighted line, and return how far its ends went."""
    unturn = axis.amplitude.conjugate() * (1 / size(axis.amplitude))
    total, mass, mass_t, mass_tt, offset, offset_t = 0j, 1e-30, 0.0, 0.0, 0.0, 0.0
    for t in range(first, last + 1):
        weight = max((profile[t, 0] * unturn).real, 0.0)
        # A Gaussian's slope is its height times the offset of its crest.
        weighted_offset = _VARIANCE_ACROSS * (profile[t, 1] * unturn).real
        total += profile[t, 0]
        mass += weight
        mass_t += weight * t
        mass_tt += weight * t * t
        offset += weighted_offset
        offset_t += weighted_offset * t
    middle, count = mass_t / mass, last - first + 1
    inertia = mass_tt - middle * mass_t + _STIFFNESS * mass
    turn = (offset_t - middle * offset) / inertia
    shift = min(max(offset / mass - turn * middle, -_MOST_SHIFT), _MOST_SHIFT)
    turn = min(max(turn, -_MOST_TURN), _MOST_TURN)
    row = axis.row + shift * math.cos(axis.angle)
    col = axis.col + shift * math.sin(axis.angle)
    moved = Axis(row, col, axis.angle - turn, total * (1 / count), *axis[4:])
    return moved, abs(shift) + abs(turn) * count / 2


@kernel(_nrt=False)
def _claim(owned: IntArray, axis: Axis, first: int, last: int) -> None:
    """Mark a cluster's positions as explained, in the directions near its own."""
    bits = 0
    for k in range(-_OWNED_BINS, _OWNED_BINS + 1):
        bits |= 1 << (_bin(axis.angle) + k) % _N_BINS
    down, right = -math.sin(axis.angle), math.cos(axis.angle)
    for t in range(first, last + 1):
        row, col = int(axis.row + t * down + 0.5), int(axis.col + t * right + 0.5)
        for i in range(max(row - 1, 0), min(row + 2, owned.shape[0])):
            for j in range(max(col - 1, 0), min(col + 2, owned.shape[1])):
                y, x = i - axis.row, j - axis.col
                is_near = abs(y * right - x * down) <= _OWNED_DISTANCE
                if is_near and first - 0.5 <= y * down + x * right <= last + 0.5:
                    owned[i, j] |= bits


@inlined
def _place(axis: Axis, t: float) -> tuple[float, float]:
    return axis.row - t * math.sin(axis.angle), axis.col + t * math.cos(axis.angle)


@inlined
def _bin(angle: float) -> int:
    return math.floor(angle * (_N_BINS / math.pi) + 0.5) % _N_BINS
