"""Print the supported Pythons on the PATH or under pyenv, oldest first."""

import os
import subprocess
from pathlib import Path

LEAST = (3, 11)
PROBE = "import ensurepip, sys; print(*sys.version_info[:2], sys.executable)"

pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/*/bin")]
found = {}
for folder in folders:
    for python in [*folder.glob("python3"), *folder.glob("python3.[1-9][0-9]")]:
        # pyenv's shim of another version fails, as does a Python without venv.
        probe = subprocess.run([python, "-c", PROBE], capture_output=True, text=True)
        if probe.returncode == 0:
            *version, executable = probe.stdout.strip().split(maxsplit=2)
            found.setdefault(tuple(map(int, version)), executable)
print(*(found[version] for version in sorted(found) if version >= LEAST), sep="\n")
