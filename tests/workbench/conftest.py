import functools
import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import derive
from derive.cli import main
from derive.language import load

_build = derive.build


@functools.cache
def _built(name, table):
    return _build(json.loads(table), name=name)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def build(monkeypatch):
    """`derive.build`, deriving and checking each spec only once."""

    def once(source=None, **keys):
        spec = load(source, **keys)
        return _built(spec.name, json.dumps(spec.table))

    monkeypatch.setattr(derive, "build", once)
    return once


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, build):
    """Run `derive-gd` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # so that it is put back

    def run(line):
        monkeypatch.setattr(sys, "argv", ["derive-gd", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write(command):
    """Write columns as a CSV file in the command's folder."""

    def write(columns, name="data.csv", header=True):
        rows = [list(columns)] * header + list(zip(*columns.values(), strict=True))
        text = "".join(",".join(map(str, row)) + "\n" for row in rows)
        Path(name).write_text(text, "utf-8")

    return write


@pytest.fixture
def sample():
    """Two features, a quantity, and two classes that overlap."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 60))
    z = 2 * a - b + 0.5 + rng.normal(size=60)
    return a, b, z, (z > 0).astype(int)
