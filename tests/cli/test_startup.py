"""Importing the package and asking for help load none of the slow libraries."""

import subprocess
import sys

import pytest

SLOW = {"numba", "matplotlib", "pandas", "scipy", "sklearn", "dask"}
HELP = """
from pathtrace.cli import main
from pathtrace.cli.app import app
for arguments in (["--version"], ["--help"], *([command.name, "--help"] for command in app.registered_commands)):
    assert main(arguments) == 0
"""


@pytest.mark.parametrize("program", ["import pathtrace", HELP], ids=["import", "help"])
def test_slow_libraries_stay_unloaded(program):
    done = subprocess.run(
        [sys.executable, "-c", f"{program}\nimport sys\nprint(*sys.modules)"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "pathtrace" in loaded
    assert not loaded & SLOW
