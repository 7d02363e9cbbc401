"""Running the command in this process, in an empty folder."""

import json
from dataclasses import dataclass

import pytest

from pathtrace.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line with which the command refused."""
        [line] = [line for line in self.err.splitlines() if not line.startswith("Compiling")]
        assert (self.status != 0, self.out, line[:7]) == (True, "", "error: ")
        return line


@pytest.fixture
def pathtrace(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: Run(main(line.split()), *capsys.readouterr())
