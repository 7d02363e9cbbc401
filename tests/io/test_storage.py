"""Saved partitions: they reload, answer the same queries and verify, and a bad file gets a clear error."""

import io
import json
import pickle
import random
import tracemalloc
import zipfile
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pathtrace as pt
from pathtrace import limits
from pathtrace.cli import main
from pathtrace.results.json_export import export
from tests.oracle import Instance, brute_force
from tests.oracle.comparison import assert_same, domain_of, problem_of

SAVED = Path(__file__).parents[1] / "saved"
DATA = {"A": [[2, 1, 0], [1, 3, -1], [0, 1, 2], [1, 0, 1], [1, 1, 0.3]], "b": [5, -1, 2, 4, 0]}
OPTIONS = {"standardize": True, "sample_weight": [1, 2, 0, 0.5, 1], "l1_weights": [1, 0.5, 0]}

# Each is in tests/saved, so none may change.
INSTANCES = {
    "lasso-path": Instance("elastic_net", {**DATA, **OPTIONS}, "Segment", ([4, 0], [0, 0])),
    "elastic-net-ray": Instance("elastic_net", {"A": [[1, 1], [0, 1]], "b": [3, -1]}, "Segment", ([2, 2], [0, 0])),
    "elastic-net-plane": Instance("elastic_net", {**DATA, "intercept": True}, "Box", ([0, 0.001], [4, 8])),
    "elastic-net-lines": Instance(
        "elastic_net", {"A": [[-2, 0, -4], [3, 1, 4], [-2, 1, -4]], "b": [-1, 2, 2]}, "Box", (2**-7, 32)
    ),
    "fused-box": Instance("fused_lasso", {**DATA, "D": [[1, -2, 1], [0, 1, 0], [1, 0, 0]]}, "Box", (0, 30)),
    "signal-path": Instance("fused_lasso", {"A": None, "b": [0, 1, 1, 0, 3, 2]}, "Segment", (8, 0)),
    "signal-box": Instance("fused_lasso", {"A": None, "b": [0, 1, 0, 2]}, "Box", (0, 2)),
    "signal-slice": Instance(
        "fused_lasso",
        {"A": None, "b": [0, 2, 0, 2, 0]},
        "Slice",
        ([1, 0, 1, 0], [[1, 0, 1, 0], [0, 1, 0, 1]], [-1, 0], [8, 8]),
    ),
    "box-qp-rationals": Instance(
        "box_qp",
        {"H": [[2, Fraction(1, 3)], [Fraction(1, 3), 1]], "z0": [2**70 + 1, -(2**69)]},
        "Box",
        (Fraction(1, 7), 2**72),
    ),
}
each_kind = pytest.mark.parametrize("name", INSTANCES)


@cache
def traced(name):
    instance = INSTANCES[name]
    if instance.kind != "box_qp":
        width = len((instance.arguments["A"] or [instance.arguments["b"]])[0])
        validation = {"A_val": np.arange(2.0 * width).reshape(2, width), "b_val": [1, 0.1]}
        instance = Instance(instance.kind, instance.arguments | validation, instance.shape, instance.limits)
    return pt.trace(problem_of(instance), domain_of(instance))


def assert_same_answers(found, expected):
    frame = expected.frame
    t = np.random.default_rng(0).uniform(frame.lo.astype(float), frame.hi.astype(float), (40, frame.dimension)) / 2
    t = np.maximum(t, frame.lo.astype(float))
    assert_array_equal(found.locate(t=t), expected.locate(t=t))
    for query in ["theta", "dual", "intercept", "objective", *["loss"] * (not isinstance(found.problem, pt.BoxQP))]:
        assert_allclose(getattr(found, query)(t=t), getattr(expected, query)(t=t), rtol=1e-10, atol=1e-12)
    assert [(b.pairs, b.polynomial) for b in found.boundaries] == [(b.pairs, b.polynomial) for b in expected.boundaries]
    assert [region.formula().numerators for region in found] == [region.formula().numerators for region in expected]
    if found.dimension == 2:
        for ours, theirs in zip(found.boundaries, expected.boundaries, strict=True):
            ends = [
                [end(np.concatenate(boundary.points()), axis=0) for end in (np.min, np.max)]
                for boundary in (ours, theirs)
            ]
            assert_allclose(*ends, rtol=1e-6, atol=1e-9)


@each_kind
def test_round_trip(name, tmp_path):
    part = traced(name)
    part.save(tmp_path / "part")
    loaded = pt.load(tmp_path / "part")
    assert (repr(loaded), loaded.names, loaded.steps) == (repr(part), None, part.steps)
    for argument, value in part.problem.arguments.items():
        assert_array_equal(loaded.problem.arguments[argument], value, strict=True)
    assert_same_answers(loaded, part)
    assert loaded.verify()
    assert [path.name for path in tmp_path.iterdir()] == ["part"]


@each_kind
def test_version_1_opens_for_ever(name):
    loaded = pt.load(SAVED / f"{name}.v1.pathtrace")
    assert_same(loaded, brute_force(INSTANCES[name]), name)
    assert loaded.verify()
    assert loaded.names == (("$x_1", "[β]", "=z") if name == "lasso-path" else None)


@pytest.mark.parametrize(
    ("name", "count"),
    [("standardised-path", 4), ("standardised-plane", 6), ("standardised-tie-path", 3), ("standardised-tie-plane", 3)],
)
def test_version_1_keeps_its_own_deviations(name, count, tmp_path):
    first = pt.load(SAVED / f"{name}.v1.pathtrace")
    first.save(tmp_path / "again")
    for part in (first, pt.load(tmp_path / "again"), pickle.loads(pickle.dumps(first))):
        assert len(part) == count and part.verify()
        assert part.problem.deviations.tolist() == [float(sigma) for sigma in part.problem.deviations]
        assert {region.signs for region in pt.trace(part.problem, part.domain)} == {region.signs for region in first}
    today = pt.ElasticNet(**first.problem.arguments | {"standardize": True})
    assert today.deviations.tolist() != first.problem.deviations.tolist()
    pt.trace(today, first.domain).save(tmp_path / "today")
    assert pt.load(tmp_path / "today").problem.deviations.tolist() == today.deviations.tolist()


@pytest.mark.parametrize("domain", [pt.Segment(9, 8), pt.Box(8, 9)], ids=["path", "box"])
def test_one_region(domain, tmp_path):
    pt.trace(pt.FusedLasso(None, [1, 2, 3]), domain).save(tmp_path / "part")
    loaded = pt.load(tmp_path / "part")
    assert [region.signs for region in loaded] == [(0, 0)] and loaded.verify()


def test_integers_too_long_for_python_to_print(tmp_path):
    huge = 10**5000 + 1
    part = pt.trace(pt.BoxQP([[1, 0], [0, 1]], [Fraction(huge, huge + 2), 3]), pt.Box(0, 2))
    part.save(tmp_path / "part")
    assert pt.load(tmp_path / "part").problem.arguments["z0"][0] == Fraction(huge, huge + 2)
    assert len(json.dumps(export(part))) > 10_000


def test_what_floats_cannot_hold_is_refused_and_not_written(tmp_path):
    problem = pt.BoxQP([[1]], [2**1200])
    with pytest.raises(pt.InputError, match="trace a Segment"):
        pt.trace(problem, pt.Box(0, 2**1201)).save(tmp_path / "part")
    pt.trace(problem, pt.Segment(0, 2**1201)).save(tmp_path / "part")
    assert pt.load(tmp_path / "part").knots.tolist() == [0.5]
    with pytest.raises(pt.InputError, match="range of floats"):
        export(pt.load(tmp_path / "part"))


def test_a_long_signal_takes_linear_space(tmp_path):
    problem = pt.FusedLasso(None, np.random.default_rng(0).normal(size=30_000))
    part = pt.trace(problem, problem.ray())
    part.save(tmp_path / "part")
    loaded = pt.load(tmp_path / "part")
    assert (tmp_path / "part").stat().st_size < 40 * 30_000
    assert_array_equal(loaded.knots, part.knots)
    assert_array_equal(loaded.theta(t=0.99), part.theta(t=0.99))
    with pytest.raises(pt.InputError, match="too many for JSON"):
        export(loaded)


def test_a_loosely_known_knot_is_saved_tightly(tmp_path):
    part = pt.trace(problem_of(INSTANCES["lasso-path"]), domain_of(INSTANCES["lasso-path"]))
    part.geometry.record.knots[0] += 1e-3
    part.geometry.record.radii[0] = 2e-3
    part.save(tmp_path / "part")
    assert_allclose(pt.load(tmp_path / "part").knots, traced("lasso-path").knots, rtol=1e-12)


def test_a_radius_is_saved_relative_to_its_knot(edited, tmp_path):
    old = pt.load(edited("signal-tiny-knots", radii=lambda radii: 0 * radii + 2.0**-21))
    assert old.verify()
    old.save(tmp_path / "again")
    with np.load(tmp_path / "again") as file:
        assert np.all(abs(file["knots"]) < 2.0**-30) and np.all(file["radii"] <= 2.0**-20 * abs(file["knots"]))
    assert pt.load(tmp_path / "again").verify()


def test_names_travel(tmp_path):
    traced("lasso-path").save(tmp_path / "first", names=["$a", "β\n", '"'])
    pt.load(tmp_path / "first").save(tmp_path / "second")
    assert pt.load(tmp_path / "second").names == ("$a", "β\n", '"')
    for names in (["a", "b"], "abc", [1, 2, 3], 3):
        with pytest.raises(pt.InputError, match="names"):
            traced("lasso-path").save(tmp_path / "third", names=names)


def test_numpy_alone_reads_a_file():
    with np.load(SAVED / "signal-path.v1.pathtrace", allow_pickle=False) as file:
        assert json.loads(file["pathtrace.json"])["version"] == 1
        assert file["b"].tolist() == [0, 1, 1, 0, 3, 2]


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "part").write_text("old")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(pt.InputError, match="more than the limit"):
        traced("fused-box").save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    (target := tmp_path / "target").touch(mode=0o600)
    (link := tmp_path / "link").symlink_to(target)
    traced("fused-box").save(link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600 and len(pt.load(target)) > 1
    for path, reason in ((tmp_path, "not a regular file"), (tmp_path / "no" / "part", "no folder")):
        with pytest.raises(pt.InputError, match=reason):
            traced("fused-box").save(path)


@pytest.fixture
def edited(tmp_path):
    """Copy a saved file with changes. A change is a new value, a function of the old one, or None to remove it."""

    def edit(name, compression=zipfile.ZIP_STORED, **changes):
        with np.load(SAVED / f"{name}.v1.pathtrace") as file:
            arrays = dict(file)
        header = json.loads(arrays.pop("pathtrace.json"))
        for key, change in changes.items():
            home = header if key in header else arrays
            home[key] = change(home[key]) if callable(change) else change
        if header["version"] == 2:
            names = ("A", "b", "A_val", "b_val", "D", "sample_weight", "l1_weights", "intercept", "standardize")
            header, arrays = ({"problem." * (k in names) + k: v for k, v in d.items()} for d in (header, arrays))
        header["arrays"] = [key for key, array in arrays.items() if array is not None]
        with zipfile.ZipFile(tmp_path / "edited", "w") as archive:
            archive.writestr("pathtrace.json", json.dumps(header))
            for key in header["arrays"]:
                archive.writestr(f"{key}.npy", npy_bytes(arrays[key]), compression)
        return tmp_path / "edited"

    return edit


def npy_bytes(array):
    if isinstance(array, bytes):
        return array
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def put(place, value):
    def change(array):
        array = array.astype("S40") if array.dtype.kind == "S" else array.copy()
        array[place] = value
        return array

    return change


def refused(path, reason):
    with pytest.raises(pt.InputError, match=reason) as caught:
        pt.load(path)
    assert str(path) in str(caught.value)


def test_truncated(tmp_path):
    whole = (SAVED / "fused-box.v1.pathtrace").read_bytes()
    for length in [0, *range(2, len(whole), 61), len(whole) - 1]:
        (tmp_path / "cut").write_bytes(whole[:length])
        refused(tmp_path / "cut", "is truncated" if length else "is empty")


def test_foreign(tmp_path, edited):
    (tmp_path / "table.csv").write_text("x,y\n1,2\n")
    np.savez_compressed(tmp_path / "arrays.npz", A=np.zeros((99, 99)))
    np.save(tmp_path / "array.npy", np.ones(3))
    for path in (*tmp_path.iterdir(), edited("fused-box", format="something else")):
        refused(path, "is not a saved partition")


def test_newer(edited):
    refused(edited("fused-box", version=3, patterns=None), "version 3 .* upgrade pathtrace")
    refused(edited("fused-box", zipfile.ZIP_DEFLATED, version=3), "version 3 .* upgrade pathtrace")


@pytest.mark.parametrize("name", ["elastic-net-lines", "signal-path"])
def test_a_changed_byte_is_refused_or_harmless(name, tmp_path):
    whole, rng = (SAVED / f"{name}.v1.pathtrace").read_bytes(), random.Random(0)
    pt.load(SAVED / f"{name}.v1.pathtrace").save(tmp_path / "original")
    refusals = 0
    for _ in range(100):
        changed = bytearray(whole)
        changed[rng.randrange(len(whole))] ^= rng.randrange(1, 256)
        (tmp_path / "changed").write_bytes(changed)
        try:
            loaded = pt.load(tmp_path / "changed")
        except pt.InputError:
            refusals += 1
        else:
            loaded.save(tmp_path / "again")
            assert (tmp_path / "again").read_bytes() == (tmp_path / "original").read_bytes()
    assert refusals > 70


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("fused-box", {"version": "1"}, "no version"),
        ("fused-box", {"problem": "os.system"}, "problem is none of"),
        ("fused-box", {"intercept": "no"}, "wrong type"),
        ("fused-box", {"names": ["a"]}, "names needs 3"),
        ("fused-box", {"compression": zipfile.ZIP_DEFLATED}, "compressed"),
        ("fused-box", {"b": None}, "b is missing"),
        ("fused-box", {"b": b"not an array"}, "b is not an array"),
        ("fused-box", {"b": np.array([print] * 5)}, "b "),
        ("fused-box", {"b": np.array([b"1/0"] * 5)}, "not a rational"),
        ("fused-box", {"b": put(0, np.nan)}, "not a finite"),
        ("fused-box", {"hi": np.array(0.0)}, "empty"),
        ("fused-box", {"patterns": lambda old: old[:, :2].copy()}, "does not fit"),
        ("fused-box", {"patterns": lambda old: old.astype(float)}, "should hold signs"),
        ("fused-box", {"patterns": put((0, 0), -128)}, "other than signs"),
        ("fused-box", {"pairs": put((0, 1), 99)}, "not there"),
        ("fused-box", {"pairs": put((0, 0), -1)}, "not there"),
        ("fused-box", {"M_path": lambda old: old + 1}, "states M_path"),
        ("fused-box", {"T_path": 10**30}, "states T_path"),
        ("signal-box", {"boundaries": put(0, 2**31 - 1)}, "numbered from 0"),
        ("signal-path", {"changes": put((0, 1), 5)}, "outside the path"),
        ("signal-path", {"changes": put((0, 2), 256)}, "other than a sign"),
        ("signal-path", {"changes": lambda old: old[::-1].copy()}, "out of order"),
        ("signal-path", {"knots": put(0, np.inf)}, "knot"),
        ("signal-path", {"radii": put(0, 0.5)}, "radius"),
        ("signal-tiny-knots", {"version": 2, "radii": put(0, 2.0**-30)}, "radius"),
        ("lasso-path", {"version": 2, "standardize": "somehow"}, "wrong type"),
        ("elastic-net-lines", {"levels": put((1, slice(2)), [b"0", b"9"])}, "does not isolate"),
        ("elastic-net-lines", {"lines": put(0, 99)}, "not among"),
    ],
)
def test_malformed(edited, name, changes, reason):
    refused(edited(name, **changes), reason)


def test_oversized_files_are_refused_before_they_are_read(edited, monkeypatch):
    def refused_cheaply(path, reason):
        tracemalloc.start()
        refused(path, reason)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 500_000

    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "|i1", "fortran_order": False, "shape": (10**12, 3)})
    refused_cheaply(edited("fused-box", patterns=claim.getvalue()), "claims the shape")
    refused_cheaply(edited("fused-box", A=np.ones((10, 20_001))), "20,001 columns")
    refused_cheaply(edited("fused-box", zipfile.ZIP_DEFLATED, b=np.zeros(10**6)), "claims to hold")
    monkeypatch.setattr(limits, "MAX_SIGNAL_POINTS", 10**5)
    refused_cheaply(path := edited("signal-path", b=np.zeros(10**5 + 1)), "100,001 points")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**5)
    refused_cheaply(path, "more than the limit of 100,000")


def less_one(count):
    return count - 1


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("fused-box", {"b": put(0, -5)}, "region"),
        ("fused-box", {"hi": np.array(0.01)}, "not a region"),
        ("fused-box", {"patterns": lambda old: -old}, "not a region"),
        ("fused-box", {"pairs": lambda old: old[1:], "M_path": less_one, "adjacent_pairs": less_one}, "are adjacent"),
        ("signal-box", {"boundaries": lambda old: np.roll(old, 1)}, "does not carry"),
        ("signal-box", {"boundaries": lambda old: 0 * old, "M_path": 1}, "M_path"),
        ("signal-path", {"changes": put((-1, 2), 0)}, "region"),
        ("signal-path", {"knots": lambda old: old * (1 + 1e-9)}, "not where"),
        ("signal-path", {"anchor": "lo"}, "not where"),
        ("lasso-path", {"sample_weight": put(0, 1.001)}, "not where"),
        ("elastic-net-ray", {"knots": lambda old: old * (1 + 1e-6)}, "not where"),
        ("elastic-net-lines", {"lines": lambda old: old[::-1].copy()}, "not where"),
        ("elastic-net-lines", {"lines": lambda old: old[1:], "levels": lambda old: old[1:]}, "not where"),
        ("elastic-net-lines", {"levels": put(0, [b"1/16", b"1/8", b"-1", b"10", b"0"])}, "not where"),
    ],
)
def test_verify_catches_tampering(edited, name, changes, reason, capsys):
    assert main(["verify", str(edited(name))]) == 0
    assert main(["verify", str(edited(name, **changes))]) == 1
    error = capsys.readouterr().err
    assert "is not a true partition" in error and reason in error


def test_export_of_a_plane():
    part = pt.trace(pt.FusedLasso(None, [0, 3, 0]), pt.Box(0, 4))
    exported = json.loads(json.dumps(export(part), allow_nan=False))
    assert exported["domain"] == {"box": {"lo": 0, "hi": 4}} and exported["M_path"] == 4
    assert [region["signs"] for region in exported["regions"]] == [[0, -1], [0, 0], [1, -1], [1, 0]]
    outlines = [np.array(region["polygons"][0]).T for region in exported["regions"]]
    assert sum((x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 for x, y in outlines) == pytest.approx(16)
    for boundary in exported["boundaries"]:
        points, ((first, second),) = np.concatenate(boundary["points"]), boundary["pairs"]
        terms = [
            int(term["coefficient"]) * np.prod(points ** term["powers"], axis=1) for term in boundary["polynomial"]
        ]
        assert np.any(terms) and not sum(terms).any() and second in exported["regions"][first]["neighbors"]


def test_export_of_a_path():
    exported, truth = export(traced("elastic-net-ray")), brute_force(INSTANCES["elastic-net-ray"])
    assert [tuple(exported["regions"][region]["signs"]) for region in exported["pieces"]] == truth.pieces
    assert exported["knots"] == pytest.approx(list(map(float, truth.knots)))
