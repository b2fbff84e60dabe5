"""Finds the codes near a query's, by multi-probe hashing on their first bits."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray, FloatArray, IntArray, inlined, kernel
from sklilp.search._codes import Codes, Windows, pack, quarter_turns
from sklilp.search._hamming import RUN, any_within, distance, prefetch

_CODES_PER_BUCKET = 24  # Reading these takes about as long as reaching them.
_DEPTHS = 4, 24  # the fewest and most bits that name a bucket
_WEIGHT_STEP = 0.6  # in RMS projections; a bit weighs 0, 1, 2 or 3 of these
_PREFETCHED = 8  # buckets, which are on their way from memory while one is read
_LINES, _CODES_PER_LINE = 8, 4  # These cache lines hold a usual bucket.
# A pair is one integer: its likeness, then its query's number and its window's.
_QUERY_BITS, _WINDOW_BITS = 16, 36
_LIKENESS_STEPS = 64  # to a standard deviation


class Buckets(NamedTuple):
    """Windows, sorted by the first bits of their codes."""

    codes: Codes  # and RUN more, so that a whole run can be read from any of them
    numbers: IntArray
    starts: IntArray  # of each bucket, and the end of the last

    @property
    def depth(self) -> int:
        """How many bits name a bucket."""
        return (len(self.starts) - 1).bit_length() - 1


class Neighbours(NamedTuple):
    """Pairs of a query and a stored window, the most alike first."""

    queries: IntArray
    quarters: IntArray  # of a turn, by which the query's window is turned
    numbers: IntArray  # of the stored windows


class _Queries(NamedTuple):
    """Codes to look for. A bit's weight is its entry in `ones` plus twice `twos`."""

    codes: Codes
    ones: Codes
    twos: Codes
    totals: IntArray  # of the weights
    gains: FloatArray  # from a weighted sum of agreements to a likeness


def choose_depth(n_codes: int) -> int:
    """Return more bits for more codes, so that a probe always costs the same."""
    return int(np.clip(round(math.log2(1 + n_codes / _CODES_PER_BUCKET)), *_DEPTHS))


def sort_into_buckets(
    parts: Sequence[Windows | Buckets], firsts: Sequence[int], depth: int
) -> Buckets:
    """Merge windows by a counting sort. Each part's numbers go on from its first."""
    shift = np.uint64(64 - depth)
    counts = np.zeros(2**depth + 1, np.int64)
    for part in parts:
        np.add.at(counts[1:], part.codes[: len(part.numbers), 0] >> shift, 1)
    starts = counts.cumsum().astype(np.uint32)
    numbers = np.empty(starts[-1], np.uint32)
    codes = np.zeros((len(numbers) + RUN, 2), np.uint64)
    cursors = starts.copy()
    for part, first in zip(parts, firsts, strict=True):
        source = read_only(part.codes), read_only(part.numbers)
        _scatter(*source, first, shift, cursors, codes, numbers)
    return Buckets(codes, numbers, starts)


def find_neighbours(
    tables: Sequence[Buckets],
    firsts: Sequence[int],
    projections: FloatArray,
    n_probes: int,
    count: int,
) -> Neighbours:
    """Return the best `count` pairs of a stored window and a query at a right angle.

    A query is a row of (n, N_BITS) `projections`. It looks in its `n_probes` likeliest
    buckets, and each bit weighs as much as the query is certain of it.
    """
    sizes = np.abs(projections)
    queries = _weigh_bits(projections > 0, sizes)
    probes = _choose_probes(queries.codes, sizes, tables[0].depth, n_probes)
    heap = np.zeros(count, np.int64)
    for table, first in zip(tables, firsts, strict=True):
        stored = map(read_only, (table.codes, table.numbers, table.starts))
        _scan(*stored, first, probes.ravel(), *queries, heap)
    pairs = np.sort(heap[heap > 0])[::-1]
    turned = (pairs >> _WINDOW_BITS) % 2**_QUERY_BITS
    return Neighbours(turned // 4, turned % 4, pairs % 2**_WINDOW_BITS)


def _weigh_bits(bits: BoolArray, sizes: FloatArray) -> _Queries:
    rms = np.sqrt(np.vecdot(sizes, sizes) / sizes.shape[1]) + np.float32(1e-12)
    weights = np.minimum(np.rint(sizes / (_WEIGHT_STEP * rms[:, None])), 3)
    totals = weights.sum(axis=1).astype(np.int64)
    gains = _LIKENESS_STEPS / np.sqrt(1 + np.vecdot(weights, weights), dtype=float)
    whole = weights.astype(np.uint8)
    codes, ones, twos = (quarter_turns(pack(x)) for x in (bits, whole & 1, whole & 2))
    return _Queries(codes, ones, twos, totals.repeat(4), gains.repeat(4))


def _choose_probes(codes: Codes, sizes: FloatArray, depth: int, count: int) -> IntArray:
    """Return (4 n, count) buckets: each code's own, then with doubtful bits flipped."""
    bits = np.arange(depth)
    before_turn = bits - bits % 4 + (bits - np.arange(4)[:, None]) % 4
    by_doubt = np.argsort(sizes[:, before_turn].reshape(-1, depth), axis=1)
    values = (1 << depth - 1 - by_doubt).astype(np.float32)  # exact up to 24 bits
    own = (codes[:, :1] >> np.uint64(64 - depth)).astype(np.uint32)
    return own ^ (values @ _flips(depth, count)).astype(np.int32).view(np.uint32)


@cache
def _flips(depth: int, count: int) -> FloatArray:
    """Return (depth, count): the likeliest sets of wrong bits, the most doubtful first.

    On average a bit's log odds go as its rank (Lv et al., Multi-probe LSH, 2007).
    """
    ranks, sets = np.arange(1, depth + 1), np.zeros((1, depth), np.float32)
    for bit in np.eye(depth, dtype=np.float32):
        sets = np.concatenate([sets, sets + bit])
        sets = sets[np.argsort(sets @ ranks, kind="stable")[:count]]
    return sets.T


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view like a memory map's, so that one compiled kernel serves both."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


@kernel
def _scatter(
    codes: Codes,
    numbers: IntArray,
    first: int,
    shift: int,
    cursors: IntArray,
    sorted_codes: Codes,
    sorted_numbers: IntArray,
) -> None:
    for i in range(len(numbers)):
        bucket = codes[i, 0] >> shift
        at = cursors[bucket]
        cursors[bucket] += 1
        sorted_codes[at, 0], sorted_codes[at, 1] = codes[i, 0], codes[i, 1]
        sorted_numbers[at] = first + numbers[i]


@kernel(_nrt=False)
def _scan(
    stored: Codes,
    numbers: IntArray,
    starts: IntArray,
    first: int,
    probes: IntArray,
    codes: Codes,
    ones: Codes,
    twos: Codes,
    totals: IntArray,
    gains: FloatArray,
    heap: IntArray,
) -> None:
    """Offer the pairs from the probed buckets to a heap that keeps the best.

    `probes` is flat, with as many for each query.
    """
    n_probes = len(probes) // len(codes)
    for q in range(len(codes)):
        query = codes[q, 0], codes[q, 1], ones[q, 0], ones[q, 1], twos[q, 0], twos[q, 1]
        least = heap[0] >> _QUERY_BITS + _WINDOW_BITS
        limit = int((totals[q] - least / gains[q]) / 2) + 1
        for p in range(q * n_probes, (q + 1) * n_probes):
            coming = np.intp(starts[probes[min(p + _PREFETCHED, len(probes) - 1)]])
            for line in range(_LINES):
                prefetch(stored, coming + _CODES_PER_LINE * line)
            start, stop = np.intp(starts[probes[p]]), np.intp(starts[probes[p] + 1])
            for run in range(start, stop, RUN):
                if not any_within(stored, run, query, limit):
                    continue
                for i in range(run, run + RUN if run + RUN < stop else stop):
                    apart = distance(stored, i, query)
                    if apart <= limit:
                        likeness = int((totals[q] - 2 * apart) * gains[q])
                        pair = (likeness << _QUERY_BITS | q) << _WINDOW_BITS
                        _offer(heap, pair | first + numbers[i])


@inlined
def _offer(heap: IntArray, value: int) -> None:
    """Replace the least of a binary min-heap, if the value is greater."""
    if value > heap[0]:
        at, child = 0, 1
        while child < len(heap):
            if child + 1 < len(heap) and heap[child + 1] < heap[child]:
                child += 1
            if heap[child] >= value:
                break
            heap[at], at, child = heap[child], child, 2 * child + 1
        heap[at] = value
