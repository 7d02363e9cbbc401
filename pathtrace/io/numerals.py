"""A table's fields as numbers, written with a decimal point or a decimal comma, and rounded correctly."""

import math
import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from pathtrace.arithmetic.arrays import FloatArray

FieldArray = NDArray[np.object_]
"""Fields of a table, as Python's strings. NumPy's own would each be as long as the longest."""

_SPACES = " \u00a0\u202f\u2009'’"


def parse(fields: FieldArray, decimal: str) -> FloatArray:
    """The floats that these strings spell with this decimal mark, and NaN for those that spell no finite number."""
    strings = fields.ravel().tolist()
    values = None
    if decimal == "." and "_" not in "".join(strings):  # Python would take 1_0 for 10
        with suppress(ValueError):
            values = np.array(list(map(float, strings)))
    if values is None:
        values = np.array(_parse_each(strings, decimal))
    return np.where(np.isfinite(values), values, math.nan).reshape(fields.shape)


def _parse_each(strings: list[str], decimal: str) -> list[float]:
    """Digits may be grouped in threes, by spaces, apostrophes or the mark that is not the decimal one."""
    grouping = ".,".replace(decimal, "") + _SPACES
    whole = rf"(?:\d+|[1-9]\d{{0,2}}([{grouping}])\d{{3}}(?:\1\d{{3}})*)"
    number = re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+−]?\d+)?")
    spelling = str.maketrans(f"{decimal}−", ".-", grouping)
    stripped = map(str.strip, strings)
    return [float(text.translate(spelling)) if number.fullmatch(text) else math.nan for text in stripped]
