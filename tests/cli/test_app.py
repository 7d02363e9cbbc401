"""How the command starts, prints and ends."""

import json
import signal
import subprocess
import sys
import tomllib
from fractions import Fraction
from pathlib import Path
from typing import get_args

import numpy as np

from pathtrace.cli import output
from pathtrace.cli.app import commands
from pathtrace.cli.flags import LossChoice
from pathtrace.cli.groups import flag_name
from pathtrace.problems.losses import LossName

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


def test_each_flag_is_named_after_its_parameter():
    """A refusal names the flag by that rule."""
    options = [one for command in commands().commands.values() for one in command.params]
    options = [one for one in options if one.param_type_name == "option"]
    assert [(one.opts, one.secondary_opts) for one in options] == [([flag_name(one.name)], []) for one in options]


def test_the_command_offers_every_loss():
    assert get_args(LossChoice) == get_args(LossName)


def test_help_has_headings_and_defaults(pathtrace):
    page = pathtrace("changes --help").out
    headings = [line for line in page.splitlines() if line.endswith(":") and not line.startswith(" ")]
    assert headings == ["Arguments:", "Data:", "Choosing a model:", "Files to write:", "Reading tables:", "Options:"]
    assert "weight 0. Required." in " ".join(page.split()) and "By default utf-8." in " ".join(page.split())
