"""How the command starts, prints and ends."""

import json
import signal
import subprocess
import sys
import tomllib
from fractions import Fraction
from pathlib import Path

import numpy as np

from pathtrace.cli import output

STUCK_IN_C = """
import signal
import flint
from pathtrace.cli.app import app, main

@app.command()
def stuck():
    print("inside", flush=True)
    flint.fmpz(2**4096 + 1).factor()

signal.signal(signal.SIGINT, signal.default_int_handler)  # as on a terminal, however the tests were started
main(["stuck"])
"""


def test_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    done = subprocess.run([sys.executable, "-m", "pathtrace", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"pathtrace {project['version']}\n")


def test_interrupt_is_left_to_the_system():
    """Python's own handler would print a traceback, and only once the call into C had returned."""
    with subprocess.Popen([sys.executable, "-c", STUCK_IN_C], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"inside\n"
            child.send_signal(signal.SIGINT)
            assert (child.wait(timeout=60), child.stderr.read()) == (-signal.SIGINT, b"")
        finally:
            child.kill()


def test_callers_interrupt_handler_is_put_back(pathtrace):
    before = signal.getsignal(signal.SIGINT)
    assert "trace" in pathtrace("").out
    assert signal.getsignal(signal.SIGINT) is before


def test_table_keeps_text_as_text(capsys):
    output.table([("[red]$a$", 1200), ("\x1b[2J\n", 0.5)], header=("name", "n"))
    assert capsys.readouterr().out.splitlines() == ["  name           n", "  [red]$a$   1,200", r"  \x1b[2J\n    0.5"]


def test_json_is_strict(capsys):
    output.print_json({"a": np.array([1.5, np.inf]), "b": (Fraction(1, 3), np.int64(2))})
    assert json.loads(capsys.readouterr().out) == {"a": [1.5, None], "b": ["1/3", 2]}
