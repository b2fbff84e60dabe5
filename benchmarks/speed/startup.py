"""Time to the first result in a new process, with and without compiled kernels."""

import os
import subprocess
import sys
import tempfile

from benchmarks.tables import print_header, print_row

SCRIPT = """
import time
import numpy as np, sklearn.base
start = time.perf_counter()
from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer, PhaseGMM
imported = time.perf_counter()
from skimage.data import camera
X = [camera()[100:356, 100:356]]
models = [X[0][40:104, 100:164]]
ready = time.perf_counter()
{call}
print(imported - start, time.perf_counter() - ready)
"""
FIRST_CALLS = {
    "JointStatsTransformer": "JointStatsTransformer().fit_transform(X)",
    "ILPTransformer": "ILPTransformer().fit_transform(X)",
    "PhaseGMM, with its pyramids": (
        "PhaseGMM().fit(ILPTransformer(output='coefficients').fit_transform(X))"
    ),
    "GeonDetector, pose": "GeonDetector().fit(models).predict(X)",
    "GeonDetector, window": "GeonDetector('window').fit(models).predict(X)",
}


def run(call, cache):
    command = [sys.executable, "-c", SCRIPT.format(call=call)]
    output = subprocess.check_output(
        command, env=os.environ | {"NUMBA_CACHE_DIR": cache}
    )
    return map(float, output.split())


def report(only):
    columns = "Importing all four", "First call ever", "In a later process"
    print_header("Seconds", "Estimator", *columns)
    for name, call in FIRST_CALLS.items():
        if only in name:
            with tempfile.TemporaryDirectory() as cache:
                (_, cold), (importing, warm) = run(call, cache), run(call, cache)
            print_row(name, importing, cold, warm)
