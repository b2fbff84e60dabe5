"""The one way in which this package compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a serial function that releases the GIL, for joblib's threads to share.

    numba's own threads are not safe under joblib, Dask or a fork, so kernels use no
    `prange`. The cache on disk notices changes to a kernel's own file only, so
    kernels call no kernel of another file.
    """
    if function is None:
        return partial(kernel, **options)
    defaults: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _FASTMATH,
        "no_cfunc_wrapper": True,
    }
    compiled = numba.jit(**(defaults | options))(function)
    with suppress(RuntimeError):  # raised where no folder is writable
        compiled.enable_caching()
    return compiled
