"""Time and memory of every call on one image, by its size."""

import time

from benchmarks.speed.calls import CALLS
from benchmarks.speed.measure import best_time, peak_megabytes
from benchmarks.tables import print_header, print_row

SIDES = [32, 64, 200, 256, 257, 1024, 4096]
LONGEST_SECONDS = 30


def measure(call):
    """Return milliseconds at each size, and the peak at the largest that was timed."""
    milliseconds, seconds_per_pixel = [], 0
    call.bind(call.pictures(1, 64))()  # compiles
    for side in SIDES:
        if seconds_per_pixel * side**2 > LONGEST_SECONDS:
            break
        start = time.process_time()
        work = call.bind(call.pictures(1, side))
        preparation = time.process_time() - start
        seconds = best_time(work)
        milliseconds.append(seconds * 1e3)
        seconds_per_pixel = max(seconds, preparation) / side**2 if side >= 256 else 0
    return milliseconds, peak_megabytes(work)


def report(only):
    print_header("One uint8 image, milliseconds by side", "Call", *SIDES, "Peak MB")
    for name, call in CALLS.items():
        if only in name:
            milliseconds, peak = measure(call)
            skipped = ["-"] * (len(SIDES) - len(milliseconds))
            print_row(name, *milliseconds, *skipped, peak)
