"""`scripts/run` makes its environment once, and again when it is out of date. A stand-in for Python logs its calls."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pathtrace.cli import main

STAND_IN = """#!/bin/sh
case "$*" in
"-m venv --clear "*) rm -rf "$4" && mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/pathtrace" ;;
"-m pip install "*) echo installing && [ -z "${OFFLINE-}" ] ;;
"-c "* | "-m compileall "*) ;;
*) printf '[%s]' "$PWD" "$@" ;;
esac
"""


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "a clone"
    shutil.copytree(Path(__file__).parents[2] / "scripts", folder / "scripts")
    (folder / "pyproject.toml").write_text("one\n")
    (tmp_path / "python").write_text(STAND_IN)
    (tmp_path / "python").chmod(0o755)
    return folder


def run(clone, *arguments, **variables):
    variables = {"PATH": os.defpath, "PYTHON": str(clone.parent / "python")} | variables
    command = [clone / "scripts/run", *arguments]
    return subprocess.run(command, cwd=clone.parent, env=variables, capture_output=True, text=True)


def test_environment_is_made_only_when_needed(clone):
    assert run(clone, "x", OFFLINE="yes").returncode != 0
    first = run(clone, "a b", "*")
    assert "installing" in first.stderr
    assert first.stdout == f"[{clone.parent.resolve()}][a b][*]"
    assert run(clone, "x").stderr == ""
    (clone / "pyproject.toml").write_text("two\n")
    assert "installing" in run(clone, "x").stderr
    assert "installing" in run(clone.rename(clone.with_name("moved")), "x").stderr


def test_missing_python_is_named(clone):
    done = run(clone, PYTHON="false")
    assert (done.returncode, "Python 3.11 or later" in done.stderr) == (1, True)


def test_demonstration_writes_a_figure(clone, monkeypatch):
    arguments = run(clone).stdout.splitlines()[-1][1:-1].split("][")[1:]
    monkeypatch.chdir(clone)
    assert main(arguments) == 0
    assert (clone / "demo.png").read_bytes().startswith(b"\x89PNG")
