"""Users' .npz files."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from pathtrace.cli.data import DataFlags, TableFlags
from pathtrace.errors import InputError

A, B = np.arange(6).reshape(3, 2), np.array([1.0, 2.0, 4.0])


def read_archive(file, kind):
    loaded = DataFlags(kind=kind, file=file, table=TableFlags()).load()
    return loaded.arguments, loaded.names


def test_arrays_keep_their_values_and_names(tmp_path):
    np.savez_compressed(tmp_path / "data.npz", A=A + 2**60, b=B, names=["p", "$q"])
    arguments, names = read_archive(tmp_path / "data.npz", "elastic-net")
    assert (arguments["A"].tolist(), arguments["b"].tolist(), names) == ((A + 2**60).tolist(), [1, 2, 4], ["p", "$q"])


def test_b_alone_is_a_signal(tmp_path):
    np.savez(tmp_path / "data.npz", b=B)
    assert read_archive(tmp_path / "data.npz", "fused-lasso")[0].keys() == {"b"}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": A, "y": B}, "named 'X', 'y': save them as"),
        ({"b": B}, "named 'b'"),
        ({"A": A, "b": B, "A_valid": A}, "'A_valid'"),
        ({"A": A, "b": B, "names": ["p"]}, "one string for each column"),
        ({"A": A.astype(object), "b": B}, "not a readable .npz file of numbers"),
    ],
)
def test_wrong_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_archive(tmp_path / "data.npz", "elastic-net")


@pytest.mark.parametrize("length", [0, 10, 300])
def test_truncated_file_is_refused(tmp_path, length):
    np.savez(file := tmp_path / "data.npz", A=A, b=B)
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(InputError, match="not a readable"):
        read_archive(file, "elastic-net")


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [("A", (10**9, 10), "bytes"), ("A", (2, 20_001), "20,001 columns"), ("b", (10**7 + 1,), "points")],
)
def test_size_is_refused_from_the_header_alone(tmp_path, name, shape, message):
    with zipfile.ZipFile(tmp_path / "data.npz", "w") as archive, archive.open(f"{name}.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with pytest.raises(InputError, match=message):
        read_archive(tmp_path / "data.npz", "fused-lasso")


def test_an_l1_term_is_added_to_a_matrix_from_json(pathtrace):
    command = "trace fused-lasso data.json --add-l1 --alpha 0:5 --json"
    Path("data.json").write_text('{"b": [0, 3]}')
    expected = pathtrace(command).json
    Path("data.json").write_text('{"b": [0, 3], "D": [[-1, 1]]}')
    assert pathtrace(command).json == expected
    Path("data.json").write_text('{"b": [0, 3], "D": [[-1, 1], [1]]}')
    assert "D " in pathtrace(command).error
