"""Tables as people save them give the clean table's numbers, or a message that names the cause."""

from fractions import Fraction

import numpy as np
import pytest

from pathtrace.cli import data
from pathtrace.cli.data import DataFlags, TableFlags
from pathtrace.errors import InputError
from pathtrace.io import tables
from pathtrace.limits import MAX_COLUMNS, MAX_FILE_BYTES

CLEAN = "age,dose,y\n31,0.5,1200.25\n47,-1.75,980\n52,3,-0.125\n"
A = [[31, 0.5], [47, -1.75], [52, 3]]
B = [1200.25, 980, -0.125]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, *ROWS = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


def labelled(name, labels, separator=","):
    rows = (f"{label}{separator}{row}" for label, row in zip(labels, ROWS, strict=True))
    return lines(name + HEADER, *rows).replace(",", separator)


@pytest.fixture
def load(tmp_path):
    """Errors are worded as the command words them."""

    def load(content, table=None, kind="fused-lasso", **flags):
        file = tmp_path / "table.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        flags = flags if "signal" in flags else {"target": "y"} | flags
        try:
            return DataFlags(kind=kind, file=file, table=TableFlags(**table or {}), **flags).load()
        except InputError as error:
            raise InputError(error.worded(as_flags=True)) from None

    return load


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark before a quote": '\ufeff"age",' + CLEAN[4:],
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quoted": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "title": "Trial 7, spring 2024\n\n" + CLEAN,
    "title that holds the name": "Response,y\nExported,today\n" + CLEAN,
    "title of several lines": '"Trial\nseven",,\n' + CLEAN,
    "name of several lines": '"age\n",' + CLEAN[4:],
    "title under another separator": "Dose, y\n" + GERMAN,
    "Excel's separator line": "sep=:\n" + CLEAN.replace(",", ":"),
    "numpy's header": "# " + CLEAN,
    "capitals": CLEAN.upper(),
    "pandas index": labelled(",", [7, 0, 3]),
    "pandas index, saved twice": labelled("Unnamed: 0,", [0, 1, 2]),
    "R's write.csv": labelled('"",', ['"Ann"', '"Bo"', '"Cy"']),
    "R's write.table": labelled("", ['"1"', '"2"', '"3"'], " ").replace("age", '"age"'),
    "R's write.table with tabs": labelled("", "123", "\t"),
    "decimal commas": GERMAN,
    "quoted decimal commas": lines(HEADER, '31,"0,5","1200,25"', '47,"-1,75",980', '52,3,"-0,125"'),
    "thousands by commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands by points": GERMAN.replace("1200", "1.200"),
    "thousands by spaces": GERMAN.replace("1200", "1\u00a0200"),
    "typeset minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("980", "9.8E+02"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_variant_gives_the_clean_numbers(load, content):
    loaded = load(content)
    assert (loaded.arguments["A"].tolist(), loaded.arguments["b"].tolist()) == (A, B)
    assert [name.lower() for name in loaded.names] == ["age", "dose"]


SETTLED = {
    "UTF-16": (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    "cp1252": (CLEAN.replace("age", "âge").encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    "no header": (lines(*ROWS), "--names", {"names": "age,dose,y"}),
    "titles like data": ("Study,7,y\n3,3,3\n" + CLEAN, "--skip-rows 2", {"skip_rows": 2}),
    "odd separator": (CLEAN.replace(",", ":"), "--sep", {"sep": ":"}),
}


@pytest.mark.parametrize(("content", "option", "table"), SETTLED.values(), ids=SETTLED)
def test_message_names_the_option_that_settles_it(load, content, option, table):
    with pytest.raises(InputError, match=option):
        load(content)
    loaded = load(content, table)
    assert (loaded.arguments["A"].tolist(), loaded.arguments["b"].tolist()) == (A, B)


REFUSED = {
    "empty cell": (CLEAN.replace("-1.75", ""), "row 3, column 'dose' is empty"),
    "short row": (CLEAN.replace(",980", ""), "row 3, column 'y' is empty"),
    "row counted past title and blanks": ("Title\n\n" + CLEAN.replace("\n47", "\n\nNA"), "row 6, column 'age'"),
    **{
        f"cell {cell}": (CLEAN.replace("980", cell), f"row 3, column 'y' holds '{cell}'")
        for cell in ("NA", "nan", "inf", "1e999", "9_80", "TRUE", "98%", "0x10", "9 80", "#DIV/0!")
    },
    "bad cell among decimal commas": (GERMAN.replace("980", "NA"), "row 3, column 'y' holds 'NA'"),
    "both decimal marks": (GERMAN.replace("0,5", "0.5"), "row 2, column 'dose' holds '0.5', whose decimal mark"),
    "bare decimal comma": (CLEAN.replace("0.5", "0,5"), "row 2 has '1200.25' in column 4.*decimal marks"),
    "bare decimal commas throughout": ("x,y\n1,2,5\n3,4,5\n", "row 2 has '5' in column 3"),
    "long row far down": (CLEAN + "1,2,3\n" * 300 + "1,2,3,4,5,6\n", "row 305 has more cells"),
    "long row after empty cells": (CLEAN + "1,2,3\n" * 300 + "1,2,3,,,6\n", "row 305 has more cells"),
    "NUL in a number": (CLEAN.replace("980", "9\x0080"), "line 3 holds a NUL byte"),
    "NUL far down": (CLEAN + "1,2,3\n" * 300 + "1,2,3\x004\n", "line 305 holds a NUL byte"),
    "open quote at the very end": (CLEAN + '1,2,"', "quotation mark is opened in row 5"),
    "header again": (CLEAN + CLEAN, "row 5, column 'age' holds 'age'"),
    "units": (CLEAN.replace("y\n", "y\nyears,mg,mm\n"), "row 2, column 'age' holds 'years'"),
    "open quote": (CLEAN.replace("980", '"980'), "quotation mark"),
    "twin responses": (CLEAN.replace("age", "y"), "columns 1 and 3 are both named 'y'"),
    "missing column": ("Title\n" + GERMAN.replace("y", "z"), "no column 'y': the columns are 'age', 'dose', 'z'"),
    "header alone": (HEADER, "no rows of data"),
    "nothing": ("\n \n", "empty"),
    "spreadsheet": (b"PK\x03\x04\x14\x00\x00\x00", "Save it as CSV"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_fault_is_named(load, content, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        load(content)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [("t;v\n1;1.120\n2;963\n", 1.12, 1120), ('t,v\n1,"1,120"\n2,963\n', 1120, 1.12), ("v\n1,120\n963\n", 1120, 1.12)],
)
def test_mark_that_may_group_thousands_is_not_guessed(load, content, point, comma):
    with pytest.raises(InputError, match=r"row 2, column 'v' .* --decimal"):
        load(content, signal="v")
    assert load(content, {"decimal": "."}, signal="v").arguments["b"].tolist() == [point, 963]
    assert load(content, {"decimal": ","}, signal="v").arguments["b"].tolist() == [comma, 963]


@pytest.mark.parametrize("place", range(4))
def test_a_long_row_is_found_wherever_a_chunk_starts(load, monkeypatch, place):
    monkeypatch.setattr(tables, "_CHUNK_FIELDS", 12)
    with pytest.raises(InputError, match=f"row {305 + place} has more cells"):
        load(CLEAN + "1,2,3\n" * (300 + place) + "1,2,3,,5\n1,2,3\n")


@pytest.mark.parametrize("separator", ",;\t")
def test_empty_fields_may_end_any_row(load, separator):
    text = CLEAN + "1,2,3\n" * 300 + "4,5,6,,,\n,,,,,,,\n" + '7,8,9,"", ,\n'
    assert load(text.replace(",", separator)).arguments["b"].tolist() == [*B, *[3] * 300, 6, 9]


def test_an_unused_field_may_be_enormous(load):
    assert load("v,note\n1,a\n2," + "x" * 200_000 + "\n", signal="v").arguments["b"].tolist() == [1, 2]


def test_a_byte_order_mark_without_a_header(load):
    assert load("\ufeff" + lines(*ROWS), {"names": "age,dose,y"}).arguments["A"].tolist() == A


def test_decimal_mark_is_settled_across_chunks(load, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_FIELDS", 4)
    assert load("t;v\n1;7\n2;8\n3;1.120\n4;9\n5;0,5\n", signal="v").arguments["b"].tolist() == [7, 8, 1120, 9, 0.5]
    with pytest.raises(InputError, match=r"row 6, column 'v' holds '0,5'"):
        load("t;v\n1;7\n2;8\n3;1.12\n4;9\n5;0,5\n", signal="v")


@pytest.mark.parametrize(
    "content", ["v\n1.5\n-2\n", 'v\r\n"1.5"\r\n"-2"\r\n\r\n', "v\n1,5\n-2\n", "v\nv\n1.5\n-2", "day,v\nMon,1.5\n,-2\n"]
)
def test_signal(load, content):
    arguments = load(content, signal="v").arguments
    assert (arguments["A"], arguments["b"].tolist()) == (None, [1.5, -2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("v\n1\n\n2\n", "row 3 is blank.*--skip-blank-rows"),
        ("v\n\n1\n2\n", "row 2 is blank"),
        ('v\n1\n2\n""\n', "row 4, column 'v' is empty"),
        ("year,v\n1871,1\n1872,2\nTotal,3\n", "row 4 is labelled 'Total'"),
    ],
)
def test_signal_loses_and_gains_no_point(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content, signal="v")


def test_blank_rows_of_a_signal_are_skipped_on_request(load):
    assert load("v\n\n1\n\n2\n", {"skip_blank_rows": True}, signal="v").arguments["b"].tolist() == [1, 2]


@pytest.mark.parametrize("mark", ".,")
def test_every_float_survives(load, mark):
    rng = np.random.default_rng(0)
    values = (rng.standard_normal(2000) * 10.0 ** rng.integers(-300, 300, 2000)).tolist()
    halfway = "1.00000000000000011102230246251565404236316680908203126"
    text = lines("v", *map(repr, values), halfway).replace(".", mark)
    assert load(text, signal="v").arguments["b"].tolist() == [*values, float(Fraction(halfway))]


def test_what_is_left_out_is_said(pathtrace, tmp_path):
    (tmp_path / "table.csv").write_text("Title\n" + SAME["pandas index"])
    assert pathtrace("trace fused-lasso table.csv --target y").err.count("left out") == 2


def test_columns_are_chosen_by_name(load):
    text = lines('id,"a,b",c,C,w,y', "p,1,2,3,4,5", "q,6,7,8,9,10")
    assert load(text, columns=["C,c", "A,B"]).arguments["A"].tolist() == [[3, 2, 1], [8, 7, 6]]
    loaded = load(text, exclude=["ID, c"], sample_weight="w")
    assert (loaded.names, loaded.arguments["sample_weight"].tolist()) == (["a,b", "C"], [4, 9])
    for flags, message in [({"exclude": ["idd"]}, "no column 'idd'"), ({"columns": ["c,y"]}, "is the response")]:
        with pytest.raises(InputError, match=message):
            load(text, **flags)


def test_validation_columns_are_matched_by_name(load, tmp_path):
    held = tmp_path / "held.csv"
    held.write_text("Y;note;dose;age\n1;x;2,5;3\n")
    arguments = load(CLEAN, validation=held).arguments
    assert (arguments["A_val"].tolist(), arguments["b_val"].tolist()) == ([[3, 2.5]], [1])
    held.write_text("y,age\n1,3\n")
    with pytest.raises(InputError, match=r"held\.csv: there is no column 'dose'"):
        load(CLEAN, validation=held)


def test_l1_weights_by_name(load):
    assert load(CLEAN, kind="elastic-net", l1_weights="DOSE=0").arguments["l1_weights"].tolist() == [1, 0]


def test_limits(load, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="20,001 columns"):
        load(lines("y" + ",x" * MAX_COLUMNS, "1" + ",1" * MAX_COLUMNS))
    monkeypatch.setattr(data, "MAX_SIGNAL_POINTS", 3)
    assert len(load("v\n1\n2\n3\n", signal="v").arguments["b"]) == 3
    with pytest.raises(InputError, match="more than 3 points"):
        load("v\n1\n2\n3\n4\n", signal="v")
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)  # a hole, which takes no room on disk
    with pytest.raises(InputError, match="bytes, and the limit is"):
        DataFlags(kind="fused-lasso", file=huge, signal="v", table=TableFlags()).load()
