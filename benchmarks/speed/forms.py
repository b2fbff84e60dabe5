"""Time of a batch by the form of its images, and the gain from a second core."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.speed.calls import CALLS
from benchmarks.speed.measure import peak_megabytes, warm_time
from benchmarks.tables import print_header, print_row

# Each batch is large enough to keep one core busy for about half a second.
BATCHES = [
    ("Joint statistics, raw", 256, 192),
    ("Joint statistics, features", 64, 2048),
    ("Joint statistics, features", 256, 192),
    ("Joint statistics, features", 1024, 16),
    ("ILP, coefficients", 256, 512),
    ("ILP, features", 64, 4096),
    ("ILP, features", 256, 384),
    ("ILP, features", 1024, 24),
    ("ILP and PhaseGMM in a pipeline", 256, 48),
    ("Pose, `predict`", 256, 16),
    ("Window, `predict`", 256, 8),
]


def other_forms(stack, folder):
    side = stack.shape[1]
    trims = np.random.default_rng(0).integers(0, side // 8, (len(stack), 2))
    paths = [folder / f"{index}.png" for index in range(len(stack))]
    for image, path in zip(stack, paths, strict=True):
        Image.fromarray(image).save(path, compress_level=1)
    return [
        stack / 255,
        np.stack([stack, stack // 2, stack // 3], axis=-1),
        [image[r:, c:] for image, (r, c) in zip(stack, trims, strict=True)],
        paths,
    ]


def report(only):
    columns = "uint8", "float64", "RGB", "Mixed sizes", "PNG files"
    title = "A batch, milliseconds an image"
    print_header(title, "Call", "Side", *columns, "Gain at `n_jobs=2`", "Peak MB")
    for name, side, count in BATCHES:
        if only not in name:
            continue
        call = CALLS[name]
        stack = call.pictures(count, side)
        with tempfile.TemporaryDirectory() as folder:
            forms = [stack, *other_forms(stack, Path(folder))]
            times = [warm_time(call.bind(X)) / count * 1e3 for X in forms]
        one, two = (
            warm_time(call.bind(stack, n_jobs), clock=time.perf_counter, budget=1)
            for n_jobs in (1, 2)
        )
        peak = peak_megabytes(call.bind(stack))
        print_row(name, str(side), *times, f"{one / two:.2f}x", peak)
