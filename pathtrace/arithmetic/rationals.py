"""Arrays of exact numbers.

An *exact array* holds just the numbers that the user gave: as float64 where every one of them is a float,
and otherwise as `Fraction`s in an array of objects.
"""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.numbers import ExactValues
from pathtrace.errors import InputError
from pathtrace.limits import MAX_DENSE_ENTRIES


class Sparse(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def toarray(self) -> NDArray[np.generic]: ...


# What users give: a number, or a list, array, DataFrame or sparse matrix of them.
Data = ArrayLike | Fraction | Decimal | Sequence["Data"] | Sparse

_LARGEST_EXACT_INTEGER = 2**53
# This only steers: from so many entries on, NumPy takes floats apart more quickly than Python does.
_MANY = 100


def exact_array(values: object, name: str, ndim: int | None = None) -> ExactArray:
    """Copy a list, array, DataFrame or sparse matrix into a read-only exact array, or say what is wrong with it."""
    array = _as_array(values, name)
    if array.dtype == object and array.size and isinstance(array.flat[0], list | tuple | np.ndarray):
        raise InputError(f"the rows of {name} differ in length")
    if ndim is not None and array.ndim != ndim:
        wanted = ("a number", "a vector", "a matrix")[ndim]
        raise InputError(f"{name} must be {wanted}, but has shape {array.shape}")
    small_integers = array.dtype.kind in "biu" and np.all(np.abs(array.astype(float)) < _LARGEST_EXACT_INTEGER)
    if small_integers or (array.dtype.kind == "f" and array.itemsize <= 8):
        array = np.array(array, dtype=float, order="C")
        if not np.isfinite(array).all():
            where = tuple(np.argwhere(~np.isfinite(array))[0])
            raise _not_a_number(name, where, float(array[where]))
    else:
        array = _read_entries(array, name)
    array.flags.writeable = False
    return array


def exact_stack(values: object, name: str) -> ExactArray:
    """The same for matrices of one shape, which may be a list of sparse ones."""
    if isinstance(values, list | tuple):
        layers = [exact_array(layer, f"{name}[{k}]", ndim=2) for k, layer in enumerate(values)]
        if len({layer.shape for layer in layers}) > 1:
            raise InputError(f"the matrices of {name} differ in shape")
        values = np.array(layers)
    stack = exact_array(values, name)
    if stack.ndim != 3:
        raise InputError(f"{name} must have a matrix for each entry of alpha, but has shape {stack.shape}")
    return stack


def is_infinite(values: object, name: str) -> BoolArray:
    """Which entries of a list, array or Series are +∞."""
    array = _as_array(values, name)
    flags = [isinstance(entry, float | np.floating | Decimal) and entry == math.inf for entry in array.flat]
    return np.array(flags, dtype=bool).reshape(array.shape)


def require_dense_size(values: object, name: str) -> None:
    """Refuse a sparse matrix, or a DataFrame with sparse columns, that is too large to be made dense."""
    shape = getattr(values, "shape", ())
    if math.prod(shape) <= MAX_DENSE_ENTRIES:
        return
    types = _column_types(values) or [getattr(values, "dtype", None)]
    if hasattr(values, "toarray") or any(hasattr(kind, "fill_value") for kind in types):
        raise InputError(
            f"{name} is sparse, and its shape {shape} would make {math.prod(shape):,} dense entries, "
            f"more than the limit of {MAX_DENSE_ENTRIES:,}: pass fewer rows or columns"
        )


def _column_types(values: object) -> list[object]:
    """The type of each column of a DataFrame, from any library; none for anything else."""
    return list(getattr(values, "dtypes", ())) if hasattr(values, "columns") else []


def _as_array(values: Any, name: str) -> NDArray[Any]:
    require_dense_size(values, name)
    if hasattr(values, "toarray"):
        return values.toarray()
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries: fill or drop them first")
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    # Going through objects keeps a large integer from being rounded to the type of a float beside it.
    if len(set(map(str, _column_types(values)))) > 1:
        values = values.astype(object)
    try:
        return np.asarray(values) if hasattr(values, "__array__") else np.array(values, dtype=object)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None


def _read_entries(array: NDArray[Any], name: str) -> ExactArray:
    entries = array.ravel().tolist() if array.dtype.kind in "iuO" else list(array.ravel())
    for position, entry in enumerate(entries):
        try:
            entries[position] = _float_if_exact(entry)
        except (TypeError, ValueError, OverflowError):
            raise _not_a_number(name, np.unravel_index(position, array.shape), entry) from None
    if all(isinstance(entry, float) for entry in entries):
        return np.array(entries, dtype=float).reshape(array.shape)
    zero = Fraction(0)
    exact = [entry if type(entry) is Fraction else Fraction(entry) if entry else zero for entry in entries]
    return np.fromiter(exact, dtype=object, count=len(exact)).reshape(array.shape)


def _float_if_exact(entry: object) -> float | Fraction:
    if isinstance(entry, float) and math.isfinite(entry):
        return entry
    if type(entry) is int and abs(entry) < _LARGEST_EXACT_INTEGER:
        return float(entry)
    value = fraction(entry)
    rounded = nearest_float(value)
    return rounded if math.isfinite(rounded) and rounded.as_integer_ratio() == value.as_integer_ratio() else value


def _not_a_number(name: str, where: tuple[Any, ...], entry: object) -> InputError:
    place = f"[{', '.join(str(int(i)) for i in where)}]" if where else ""
    shown = entry.item() if isinstance(entry, np.generic) else entry
    return InputError(f"{name}{place} is {shown!r}, not a finite real number")


def fraction(value: object) -> Fraction:
    """The exact value of a Python, NumPy or FLINT number."""
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        return value
    if isinstance(value, float | np.floating | Decimal):
        return Fraction(*value.as_integer_ratio())
    if isinstance(value, np.bool_):
        return Fraction(int(value))
    # FLINT's numbers are not registered as `Rational`, and NumPy's durations wrongly are.
    if hasattr(value, "numerator") and hasattr(value, "denominator") and not isinstance(value, np.timedelta64):
        return Fraction(int(value.numerator), int(value.denominator))
    raise TypeError(f"{value!r} is not a real number")


def nearest_float(value: float | Fraction) -> float:
    """The float nearest to a number, which is infinite past the range of floats."""
    if isinstance(value, float):
        return value
    try:
        return int(value.numerator) / int(value.denominator)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded_down(value: Fraction) -> float:
    """The greatest float that is not above a number."""
    nearest = nearest_float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)


def fractions(array: ExactValues) -> RationalArray:
    """The same numbers as `Fraction`s."""
    array = np.asarray(array)
    return np.array([fraction(entry) for entry in array.ravel().tolist()], dtype=object).reshape(array.shape)


def floats(array: ExactValues) -> FloatArray:
    """The nearest floats."""
    array = np.asarray(array)
    if array.dtype != object:
        return array.astype(float, copy=False)
    return np.array([nearest_float(entry) for entry in array.ravel()], dtype=float).reshape(array.shape)


def integers(array: ExactArray | IntArray) -> tuple[BigIntArray, int]:
    """Python integers and one positive denominator, whose quotients are the given numbers."""
    if array.dtype == float and array.size >= _MANY and np.isfinite(array).all():
        return _integers_of_floats(floats(array))
    ratios = [entry.as_integer_ratio() for entry in array.ravel().tolist()]
    common = math.lcm(*{denominator for _, denominator in ratios})
    numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
    return np.array(numerators, dtype=object).reshape(array.shape), common


def _integers_of_floats(values: FloatArray) -> tuple[BigIntArray, int]:
    """Each float is an odd integer, or 0, times a power of two."""
    mantissas, exponents = np.frexp(values)
    whole = np.ldexp(mantissas, 53).astype(np.int64)
    _, lowest_bit = np.frexp(whole & -whole)
    trailing_zeros = np.maximum(lowest_bit - 1, 0)
    powers = np.where(whole == 0, 0, exponents - 53 + trailing_zeros)
    least = int(powers.min(initial=0))
    return (whole >> trailing_zeros).astype(object) << (powers - least).astype(object), 1 << -least


def split(numerators: BigIntArray) -> tuple[FloatArray, IntArray]:
    """`numpy.frexp` for integers of any size. Each mantissa is rounded once."""
    try:
        return np.frexp(numerators.astype(float))
    except OverflowError:
        lengths = np.reshape([entry.bit_length() for entry in numerators.ravel().tolist()], numerators.shape)
        mantissas, carries = np.frexp(ratios(numerators, 1, -lengths))
        return mantissas, lengths + carries


def magnitude(value: Fraction | int) -> int:
    """An exponent e with 2^(e−2) < |value| < 2^e, for a non-zero number."""
    return value.numerator.bit_length() - value.denominator.bit_length() + 1


def ratio(numerator: int, denominator: int, exponent: int = 0) -> float:
    """The float nearest to 2^exponent · numerator/denominator, for a positive denominator."""
    try:
        return (numerator << max(exponent, 0)) / (denominator << max(-exponent, 0))
    except OverflowError:
        return np.inf if numerator > 0 else -np.inf


def ratios(numerators: BigIntArray, denominator: int, exponents: int | IntArray = 0) -> FloatArray:
    """`ratio`, entry by entry."""
    shifts = np.broadcast_to(exponents, numerators.shape).ravel().tolist()
    values = [ratio(top, denominator, shift) for top, shift in zip(numerators.ravel().tolist(), shifts, strict=True)]
    return np.array(values, dtype=float).reshape(numerators.shape)


def shortened(value: Fraction) -> str:
    """A number of any size to one digit, for a message."""
    return f"{Context(prec=1).divide(value.numerator, value.denominator):g}"
