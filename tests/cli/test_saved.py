"""`pathtrace verify` and `pathtrace plot`."""

from pathlib import Path

import pytest

import pathtrace as pt

KINDS = {
    "plane": "elastic-net --synthetic 3 --alpha1 0.01:10 --alpha2 0.01:10",
    "path": "elastic-net --synthetic 3 --l1-ratio 0.5",
    "box": "fused-lasso --synthetic 5",
    "slice": "fused-lasso --synthetic 5 --slice",
}


@pytest.mark.parametrize("flags", KINDS.values(), ids=KINDS)
def test_saved_partition_verifies_and_draws_the_same_figure(pathtrace, flags):
    traced = pathtrace(f"trace {flags} --json --save saved.npz --plot first.svg").json
    verified = pathtrace("verify saved.npz --json").json
    assert verified == {key: traced[key] for key in verified} | {"verified": True}
    assert pathtrace("plot saved.npz second.svg --json").json["figure"] == "second.svg"
    if "--slice" not in flags:  # whose title also says where it lies
        assert Path("first.svg").read_bytes() == Path("second.svg").read_bytes()


def test_column_names_reach_the_figure_as_text(pathtrace):
    Path("data.csv").write_text("cost ($) or $\\x,[bold],=A1,y\n1,0,2,3\n0,1,1,5\n2,2,0,1\n1,3,1,4\n")
    assert pathtrace("trace elastic-net data.csv --target y --alpha2 0 --save saved.npz").status == 0
    assert pathtrace("plot saved.npz path.svg").status == 0
    assert all(name in Path("path.svg").read_text() for name in (r"cost (\$) or \$\x", "[bold]", "=A1"))
    assert "'[bold]'" in pathtrace("trace elastic-net data.csv --target z").error


@pytest.mark.parametrize("command", ["verify", "plot"])
def test_unreadable_files_get_one_line(pathtrace, command):
    pt.trace(pt.FusedLasso(None, [1, 3, 2])).save("saved.npz")
    Path("cut.npz").write_bytes(Path("saved.npz").read_bytes()[:200])
    for name in ("cut.npz", "absent.npz"):
        assert name in pathtrace(f"{command} {name}").error
