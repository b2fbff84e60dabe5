"""Clocks, a memory gauge and Markdown rows."""

import time
import tracemalloc


def best_time(work, clock=time.process_time, budget=0.4):
    """Return the least of as many timings as fit the budget, and at least one."""
    timings = []
    while sum(timings) < budget:
        start = clock()
        work()
        timings.append(clock() - start)
    return min(timings)


def warm_time(work, **options):
    work()
    return best_time(work, **options)


def peak_megabytes(work):
    """Return the most memory that NumPy and numba held at once, the result included."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def figure(value):
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_row(*cells):
    cells = (cell if isinstance(cell, str) else figure(cell) for cell in cells)
    print("|", " | ".join(cells), "|", flush=True)


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row(*map(str, columns))
    print("|---|" + "--:|" * (len(columns) - 1))
