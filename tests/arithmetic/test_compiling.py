"""When a kernel is interpreted, compiled or taken from the cache, and that each gives the same partitions."""

import json
import math
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from pathtrace.arithmetic.compiling import Kernel, fused_multiply_add, kernel
from pathtrace.certify.shadow import shadowed
from tests.oracle import FAMILIES, draw
from tests.oracle.comparison import assert_agreement
from tests.oracle.thresholds import as_if_large
from tests.reference import CASES, COUNTS, build, patterns

PROBE = {
    "__init__": "",
    "constant": "VALUE = 1\nOTHER = 1",
    "helper": """
from typing import NamedTuple
from pathtrace.arithmetic.compiling import step

class Pair(NamedTuple):
    left: int
    right: int

@step
def twice(x):
    return 2 * x
""",
    "probe": """
from pathtrace import helper
from pathtrace.arithmetic.compiling import kernel
from pathtrace.constant import VALUE

@kernel(work=lambda: 1e12)
def constant():
    return VALUE

@kernel(work=lambda x: 1e12)
def calling(x):
    return helper.twice(x)

@kernel(work=lambda pair: 1e12)
def reading(pair: helper.Pair):
    return pair.left
""",
}
# For each line that it reads, this imports the package afresh and calls the kernels. Starting numba is what takes time,
# so one process serves all the edits.
CALLER = """
import contextlib, io, json, sys
from numba.core import event
for line in sys.stdin:
    for name in [name for name in sys.modules if name.startswith(("pathtrace", "ipykernel"))]:
        del sys.modules[name]
    exec(line)
    from pathtrace import helper, probe
    with event.install_recorder("numba:compile") as heard, contextlib.redirect_stderr(io.StringIO()) as said:
        answers = [probe.constant(), probe.calling(3), probe.reading(helper.Pair(left=4, right=5))]
    compiled = {happening.data["dispatcher"].py_func.__name__ for _, happening in heard.buffer}
    print(json.dumps([answers, sorted(compiled & {"constant", "calling", "reading"}), said.getvalue()[:9]]), flush=True)
"""


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "pathtrace"
    shutil.copytree(Path(pt.__file__).parent / "arithmetic", package / "arithmetic")
    for name in ("errors.py", "limits.py"):
        shutil.copy(Path(pt.__file__).parent / name, package)
    for name, text in PROBE.items():
        (package / f"{name}.py").write_text(text)
    return package


@pytest.fixture
def run(package):
    """Gives the kernels' answers, those that were compiled, and the start of any message."""
    words = [sys.executable, "-B", "-c", CALLER]
    with subprocess.Popen(words, cwd=package.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def run(before=""):
            print(before, file=child.stdin, flush=True)
            return tuple(json.loads(child.stdout.readline()))

        yield run


def test_an_edit_recompiles_just_the_kernels_that_depend_on_it(package, run):
    def edit(name, old, new):
        (package / f"{name}.py").write_text((package / f"{name}.py").read_text().replace(old, new))

    assert run() == ([1, 6, 4], ["calling", "constant", "reading"], "")
    edit("constant", "OTHER = 1", "OTHER = 2")
    edit("helper", "2 * x", "3 * x")
    assert run("import sys; sys.modules['ipykernel'] = sys") == ([1, 9, 4], ["calling"], "Compiling")
    edit("constant", "VALUE = 1", "VALUE = 2")
    edit("helper", "left: int\n    right: int", "right: int\n    left: int")
    assert run() == ([2, 9, 4], ["constant", "reading"], "")
    edit("helper", "class Pair(NamedTuple):", "class Couple(NamedTuple):")
    edit("helper", "@step", "Pair = Couple\n@step")
    assert run() == ([2, 9, 4], ["reading"], "")


SMALL_JOBS = """
import logging
import numpy as np
import pathtrace as pt
logging.basicConfig(level=logging.INFO)
net, fused = pt.datasets.elastic_net_gaussian(5, 0), pt.datasets.fused_gaussian(5, 0)
signal = np.random.default_rng(0).standard_normal(16)
steps, trend = (pt.FusedLasso(None, signal, D=pt.penalties.differences(16, order)) for order in (1, 2))
for job in (net, net.ray()), (net, pt.Box(0.1, 1)), (fused, None), (steps, steps.ray()), (trend, trend.ray()):
    print(len(pt.trace(*job)))
"""


def test_small_problems_compile_nothing(tmp_path, capsys):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SMALL_JOBS], env=environment, capture_output=True, text=True)
    exec(SMALL_JOBS.replace("logging.basicConfig", "dict"), {})
    assert (done.stdout, done.stderr) == (capsys.readouterr().out, "")
    assert list(tmp_path.rglob("*.nbc")) == []


def mark(ways):
    """Only Python has NumPy's own scalars, so 1 is an item that was interpreted, and 2 one that was compiled."""
    for item in range(len(ways)):
        ways[item] = 1 if np.int8(127) + np.int8(1) < 0 else 2


@pytest.mark.parametrize(
    ("work", "seconds_an_item", "expected"),
    [(1, 0, [1, 1, 1]), (1e12, 0, [2, 2, 2]), (1, 100, [1, 2, 2])],
    ids=["little work", "much work", "more work than was foreseen"],
)
def test_a_kernel_is_interpreted_until_compiling_would_have_paid(
    work, seconds_an_item, expected, monkeypatch, tmp_path
):
    clock = iter(np.arange(100.0) * seconds_an_item)
    monkeypatch.setattr("time.thread_time", lambda: next(clock))
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(Kernel, "patience", 1)
    ways = np.zeros(3, dtype=int)
    kernel(work=lambda ways: work, batch=["ways"])(mark)(ways)
    assert ways.tolist() == expected


def fuse(a, b, c):
    return fused_multiply_add(a, b, c)


def test_the_fused_product_is_the_processors():
    compiled, values = kernel(work=lambda *_: 1)(fuse), [0.1, -10.0, 1.0, 1e-320, 1e308, -math.inf, math.nan, 0.0]
    triples = np.array(np.meshgrid(values, values, values)).reshape(3, -1).T
    np.testing.assert_array_equal([compiled.interpret(*one) for one in triples], [compiled(*one) for one in triples])


@pytest.fixture
def interpreting(monkeypatch):
    return lambda: monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)


def is_small(case):
    return case["T_path"] < 60 and (case["problem"] != "elastic_net" or "box" not in case["domain"])


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=case["name"], marks=[] if is_small(case) else pytest.mark.slow) for case in CASES]
)
def test_interpreted_kernels_give_the_same_partition(case, interpreting):
    compiled = pt.trace(*build(case))
    interpreting()
    part = pt.trace(*build(case))
    assert vars(part.complexity()) == {name: case[name] for name in COUNTS} and patterns(part) == case["patterns"]
    assert [(one.signs, one.neighbors) for one in part] == [(one.signs, one.neighbors) for one in compiled]
    if part.dimension == 1:
        assert_allclose(part.knots, compiled.knots, rtol=2e-9)


def test_the_other_interpreted_kernels_give_the_same_answers(interpreting):
    net, wide = pt.datasets.elastic_net_gaussian(3, 0), pt.FusedLasso(None, np.arange(6) % 3)

    def answers():
        with as_if_large():
            counts = pt.count(net, pt.Box(0.1, 1)), pt.count(wide, pt.Box(0, 99))
        return counts, [pt.tune(net, net.ray(0.5), loss=loss).loss for loss in ("squared", "absolute")]

    counts, losses = answers()
    interpreting()
    assert answers() == (counts, pytest.approx(losses, rel=2e-6))


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_interpreted_kernels_agree_with_the_oracle(family, interpreting):
    interpreting()
    with shadowed():
        for seed in range(2):
            assert_agreement(draw(family, random.Random(seed), hard=seed))
