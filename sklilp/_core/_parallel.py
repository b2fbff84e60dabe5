"""Maps work over images with joblib, in order and in bounded memory."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from sklilp._core._params import check_int, is_int
from sklilp._core._typing import FloatArray
from sklilp._input import Images

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_PER_WORKER = 4  # so that no worker idles for long at the end
_PROGRESS_STEPS = 20

# glibc gives large temporaries back to the system after each stack, and faulting
# them in again can take as long as the work. Once it has seen a block this large
# freed, it keeps smaller ones for reuse (mallopt(3)). No page is touched here.
np.empty(31 << 20, np.uint8)


def check_jobs(n_jobs: Any, verbose: Any = 0) -> None:
    if n_jobs is not None and not (is_int(n_jobs) and n_jobs != 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    if not isinstance(verbose, bool | np.bool_):
        check_int("verbose", verbose, 0)


def count_workers(n_jobs: int | None) -> int:
    """Resolve `n_jobs`, within this process's share of the cores if it is a worker."""
    check_jobs(n_jobs)
    if n_jobs is None:
        _, n_jobs = get_active_backend()
    if n_jobs is None or n_jobs == 1:
        return 1
    backend, _ = get_active_backend(prefer="threads")
    workers = backend.effective_n_jobs(n_jobs)
    if isinstance(backend, ThreadingBackend) and backend.nesting_level:
        # joblib tells each worker process its share through this variable.
        return min(workers, int(os.environ.get("NUMBA_NUM_THREADS", "1")))
    return workers


def split_jobs(n_jobs: int | None, n_items: int) -> tuple[int, int]:
    """Give the workers to the items if there are enough, else to each item's parts."""
    workers = count_workers(n_jobs)
    return (workers, 1) if n_items >= workers else (1, workers)


def map_items(
    func: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Iterator[Result]:
    """Yield `func(item)` for each item."""
    check_jobs(n_jobs, verbose)
    results = _run(func, items, count_workers(n_jobs))
    return with_progress(results, len(items), verbose)


def map_images(
    func: Callable[[FloatArray], Result],
    images: Images,
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Iterator[Result]:
    """Yield `func(image)` for each image, which the worker reads itself."""
    parts = [images.part(index, index + 1) for index in range(len(images))]
    return map_items(partial(_on_image, func), parts, n_jobs=n_jobs, verbose=verbose)


def map_stacks(
    func: Callable[[FloatArray], Iterable[Any]],
    images: Images,
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Iterator[Any]:
    """Yield a result for each image, from a `func` that takes stacks of one size."""
    check_jobs(n_jobs, verbose)
    workers = count_workers(n_jobs)
    fewest_tasks = max(
        workers * _TASKS_PER_WORKER if workers > 1 else 1,
        _PROGRESS_STEPS if verbose else 1,
    )
    size = min(images.task_size, math.ceil(len(images) / fewest_tasks))
    parts = [images.part(start, start + size) for start in range(0, len(images), size)]
    batches = _run(partial(_on_stacks, func), parts, workers)
    results = (result for batch in batches for result in batch)
    return with_progress(results, len(images), verbose)


def with_progress(
    results: Iterable[Result], total: int, verbose: int
) -> Iterator[Result]:
    if not verbose:
        return iter(results)
    from tqdm.auto import tqdm

    return iter(tqdm(results, total=total))


def _run(
    func: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    if workers == 1 or len(items) == 0:
        return map(func, items)
    parallel = Parallel(workers, prefer="threads", return_as="generator")
    return parallel(delayed(func)(item) for item in items)


def _on_image(func: Callable[[FloatArray], Result], part: Images) -> Result:
    return func(part[0])


def _on_stacks(func: Callable[[FloatArray], Iterable[Any]], part: Images) -> list[Any]:
    return [result for stack in part.stacks() for result in func(stack)]
