"""Markdown tables, printed row by row as the figures come in."""

import numpy as np


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells):
    print("|", " | ".join(map(_text, cells)), "|", flush=True)


def _text(cell):
    """Give a float three significant digits, without an exponent."""
    if not isinstance(cell, float | np.floating):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 99.95 else f"{cell:#.3g}"
