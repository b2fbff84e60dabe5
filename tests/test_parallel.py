"""Threads, processes, forks and Dask give the results of one thread."""

import multiprocessing
import os
import shutil
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from joblib import Parallel, cpu_count, delayed, parallel_config

import sklilp
from sklilp._core import count_workers

# On the oldest dependencies, the last digits can differ from one process to another.
ROUNDING = 1e-7


@pytest.mark.parametrize(("backend", "slack"), [("threading", 0), ("loky", ROUNDING)])
def test_backends(job, backend, slack, scenes, paths):
    with parallel_config(backend=backend):
        job.assert_same(job.run(paths, n_jobs=2), job.run(scenes), slack)
        job.assert_same(job.run(scenes[:1], n_jobs=2), job.run(scenes[:1]), slack)


def test_one_estimator_called_from_many_threads(job, scenes):
    estimator = job.fit(job.make(), scenes)
    calls = (delayed(job.apply)(estimator, scenes) for _ in range(4))
    for results in Parallel(4, backend="threading")(calls):
        job.assert_same(results, job.run(scenes))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
def test_after_a_fork(job, scenes):
    expected = job.run(scenes, n_jobs=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: job.assert_same(job.run(scenes, n_jobs=2), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_nesting_does_not_oversubscribe(backend):
    inner = Parallel(2, backend=backend)(delayed(count_workers)(-1) for _ in range(2))
    assert sum(inner) <= max(cpu_count(), 2)


def test_parallel_config_sets_the_default_only():
    assert count_workers(None) == 1
    with parallel_config(n_jobs=3):
        assert (count_workers(None), count_workers(2)) == (3, 2)


@pytest.fixture(scope="module")
def dask_client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
    }
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_dask_workers_read_the_files(job, dask_client, scenes, paths, monkeypatch):
    expected = job.run(scenes)
    estimator = job.fit(job.make(), scenes)
    monkeypatch.delattr("PIL.Image.open")  # in this process only
    with parallel_config(backend="dask", n_jobs=-1):
        job.assert_same(job.apply(estimator, paths), expected, ROUNDING)
        job.assert_same(job.apply(estimator, scenes), expected, ROUNDING)


def test_install_with_no_writable_cache(run_python, tmp_path):
    # A file in the way of each cache folder stops the superuser too.
    package = tmp_path / "sklilp"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sklilp.__file__).parent, package, ignore=ignore)
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    blocked = str(package / "__pycache__" / "cache")
    output = run_python(
        """
        import numpy as np, sklilp
        pyramid = sklilp.ilp.interlevel_product(np.eye(16), 1)
        print(sklilp.__file__, pyramid[1].shape)
        """,
        HOME=blocked,
        XDG_CACHE_HOME=blocked,
        NUMBA_CACHE_DIR=blocked,
    )
    assert output == f"{package / '__init__.py'} (8, 8, 6)"
    assert not list(tmp_path.rglob("*.nbi"))
