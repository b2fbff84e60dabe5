"""The package leaves the user's process as it was, and compiles safely within it."""

import shutil
import sys
from pathlib import Path

import pytest

import sklilp

USE_ALL = """
        import numpy as np, sklilp
        images = np.random.default_rng(0).random((4, 64, 64), np.float32)
        for kind in sklilp.ILPTransformer, sklilp.JointStatsTransformer:
            kind(n_jobs=2, verbose=1).fit_transform(images)
"""


@pytest.fixture
def package(tmp_path):
    """A copy with nothing compiled, which a script in the test's folder imports."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(
        Path(sklilp.__file__).parent, tmp_path / "sklilp", ignore=ignore
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_that_other_code_frees_is_given_back(run_python):
    output = run_python(
        USE_ALL
        + """
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096 >> 20

        before = resident()
        arrays = [np.ones(20 << 20, np.uint8) for _ in range(20)]
        last = np.ones(20 << 20, np.uint8)
        del arrays
        print(resident() - before)
        """
    )
    assert int(output) < 60


def test_tensorflow_is_not_imported_and_the_start_method_stays_open(
    run_python, tmp_path
):
    (tmp_path / "tensorflow.py").write_text("raise RuntimeError('imported')")
    output = run_python(
        USE_ALL
        + """
        import multiprocessing, sys
        multiprocessing.set_start_method("spawn")
        print("dtcwt" in sys.modules)
        """
    )
    assert output == "False"


def test_a_change_to_another_file_misses_the_cache(run_python, package):
    script = """
        import numpy as np
        from sklilp.ilp.clusters._gaps import split_at_gaps
        contrast = np.ones((9, 60))
        contrast[:, 28:33] = 0
        print(split_at_gaps(np.array([[4, 30, 1, 0, 300.0]]), contrast)[0, 4])
        """
    before = run_python(script, NUMBA_CACHE_DIR="")
    compiled = {file: file.stat().st_mtime for file in package.rglob("*.nb?")}
    assert run_python(script, NUMBA_CACHE_DIR="") == before
    assert {x: x.stat().st_mtime for x in package.rglob("*.nb?")} == compiled != {}

    source = package / "ilp" / "clusters" / "_gaussians.py"
    source.write_text(source.read_text().replace("LENGTH = 2.8", "LENGTH = 1.4"))
    after = run_python(script, NUMBA_CACHE_DIR="")
    assert not any(file.exists() for file in compiled)
    assert after == run_python(script, NUMBA_CACHE_DIR="empty") != before


def test_ctrl_c_waits_for_the_kernel_that_is_compiling(run_python, package):
    output = run_python(
        """
        import signal
        import numpy as np
        from numba.core import event
        from sklilp._core._filters import _blur, blur

        class Interrupt(event.Listener):
            def on_start(self, _):
                signal.raise_signal(signal.SIGINT)

            def on_end(self, _): ...

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with event.install_listener("numba:run_pass", Interrupt()):
                blur(np.ones((3, 3)), 2)
        except KeyboardInterrupt:
            print(len(_blur.signatures), blur(np.ones((3, 3)), 2).sum())
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
        """
    )
    assert output.split() == ["1", "9.0", "True"]


def test_kernels_compile_where_the_users_own_do_not(run_python, package):
    script = """
        import numba, numpy as np, sklilp
        print(abs(sklilp.ilp.interlevel_product(np.eye(16), 1)[1]).sum().round(6))
        print(type(numba.njit(lambda: 0)).__name__)
        """
    total, own = run_python(script, NUMBA_DISABLE_JIT="1").split()
    assert [total, "CPUDispatcher"] == run_python(script).split()
    assert own == "function"


def test_install_with_no_writable_cache(run_python, package, tmp_path):
    # A file in the way of each cache folder stops the superuser too.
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
