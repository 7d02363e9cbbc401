"""A problem and its domain, as entries of a file. Each is stored as the arguments of its constructor."""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray
from pathtrace.domains import Box, Segment, Slice
from pathtrace.frames.frame import Frame
from pathtrace.io.archive import Archive, Entries
from pathtrace.io.arrays import Damage, check_shape
from pathtrace.io.digests import digest
from pathtrace.limits import MAX_SIGNAL_POINTS
from pathtrace.problems.base import Problem
from pathtrace.problems.deviations import SEPARATELY
from pathtrace.problems.registry import problem_class

if TYPE_CHECKING:
    from scipy.sparse import coo_array, csr_array

_DOMAINS = {"box": Box, "segment": Segment, "slice": Slice}


def pack_frame(frame: Frame) -> Entries:
    """Arguments have a prefix, so that no name of theirs can be one of the format's."""
    problem, domain = frame.problem, frame.domain
    entries: Entries = {"problem": problem.kind, "domain": type(domain).__name__.lower()}
    for name, value in problem.arguments.items():
        if hasattr(value, "tocoo"):
            entries |= _pack_sparse(f"problem.{name}", value.tocoo())
        elif isinstance(value, np.ndarray) and value.ndim == 3:
            entries[f"problem.{name}.layers"] = np.vstack(list(value))
        elif value is not None:
            entries[f"problem.{name}"] = value
    return entries | {field.name: getattr(domain, field.name) for field in fields(domain)}


def _pack_sparse(key: str, matrix: "coo_array") -> Entries:
    places = np.column_stack([matrix.row, matrix.col]).astype(np.int32)
    return {f"{key}.shape": list(map(int, matrix.shape)), f"{key}.places": places, f"{key}.values": matrix.data}


def _sparse(archive: Archive, key: str) -> "csr_array":
    from scipy.sparse import csr_array

    values, shape = archive.array(f"{key}.values", "floats", (None,)), archive.field(f"{key}.shape", list)
    places = archive.array(f"{key}.places", "indices", (len(values), 2))
    if len(shape) != 2 or not all(type(size) is int and 0 < size <= MAX_SIGNAL_POINTS for size in shape):
        raise Damage(f"{key} has no shape that a matrix can have")
    if ((places < 0) | (places >= shape)).any():
        raise Damage(f"{key} has an entry outside its shape")
    return csr_array((values, tuple(places.T)), shape=tuple(shape))


def _square_layers(archive: Archive, key: str) -> ExactArray:
    rows = archive.array(key, "numbers", (None, None))
    height, width = rows.shape
    if not width or height % width:
        raise Damage(f"{key} is not made of square matrices")
    return rows.reshape(-1, width, width)


def digests_of(frame: Frame) -> Iterator[str]:
    """A digest of the problem and the domain, and then any that an earlier release made of them."""
    where = {"kind": frame.problem.kind, "alphas": frame.alphas, "lo": frame.lo, "hi": frame.hi}
    return (digest(arguments, where) for arguments in frame.problem.known_arguments())


def unpack_frame(archive: Archive) -> Frame:
    problem, shape = _problem(archive), archive.choice("domain", _DOMAINS)
    return Frame(problem, shape(*(archive.array(field.name, "numbers") for field in fields(shape))))


def _problem(archive: Archive) -> Problem:
    constructor, arguments = problem_class(archive.field("problem", str)), dict[str, Any]()
    is_first_version = archive.field("version", int) == 1
    prefix = "" if is_first_version else "problem."
    for name, parameter in inspect.signature(constructor).parameters.items():
        if (key := prefix + name) in archive:
            check_shape(name, archive.shape(key), is_signal=name == "b" and f"{prefix}A" not in archive)
            arguments[name] = archive.array(key, "numbers")
        elif f"{key}.layers" in archive:
            arguments[name] = _square_layers(archive, f"{key}.layers")
        elif f"{key}.values" in archive:
            arguments[name] = _sparse(archive, key)
        elif (value := archive.optional(key)) is not None:
            is_switch = isinstance(parameter.default, bool) and value != SEPARATELY
            arguments[name] = archive.field(key, bool) if is_switch else value
        elif name == "A":  # which is then the identity
            arguments[name] = None
        elif parameter.default is parameter.empty:
            raise Damage(f"{name} is missing")
    if is_first_version and arguments.get("standardize"):
        arguments["standardize"] = SEPARATELY
    return constructor(**arguments)
