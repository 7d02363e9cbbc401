"""The cells of a general program, as the arrays of a file. docs/files.md defines them."""

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import integers
from pathtrace.enumeration.mosaic import Tesserae
from pathtrace.frames.frame import Frame
from pathtrace.geometry.mosaic import Mosaic
from pathtrace.io.archive import Archive, Damage
from pathtrace.io.records import Codec
from pathtrace.programs.bases import IDLE


def _pack(geometry: Mosaic) -> dict[str, Array]:
    record = geometry.record
    whole = {name: getattr(record, name) for name in ("states", "patterns", "planes", "walls")}
    return whole | {"regions": record.regions.astype(np.int32), "contacts": record.contacts.astype(np.int32)}


def _unpack(archive: Archive, frame: Frame) -> Tesserae:
    states = archive.array("states", "signs", (None, None))
    regions, contacts = (
        archive.array("regions", "indices", (len(states),)),
        archive.array("contacts", "indices", (None, 4)),
    )
    patterns = archive.array("patterns", "signs", (None, frame.program.signed or 0))
    planes, walls = _whole(archive, "planes", frame.dimension + 1), _whole(archive, "walls", len(frame.program.D))
    cells, carriers, signs, others = contacts.T
    faults = {
        "it has no cells": len(states) > 0,
        "a state is not one of a basis": np.isin(states, (-1, 0, 1, IDLE)).all(),
        "patterns holds something other than signs": np.isin(patterns, (-1, 0, 1)).all(),
        "the cells' regions are not those that have patterns": np.array_equal(np.unique(regions), range(len(patterns))),
        "a plane has no direction": (planes[:, 1:] != 0).any(axis=1).all(),
        "the contacts are out of order": (np.diff(cells) >= 0).all(),
        "a cell touches nothing": np.array_equal(np.unique(cells), range(len(states)))
        or (len(states), len(cells)) == (1, 0),
        "a contact names a plane that is not there": (
            (carriers >= 0) & (carriers < len(planes)) & (abs(signs) == 1)
        ).all(),
        "a contact names a cell or a wall that is not there": ((others >= -len(walls)) & (others < len(states))).all(),
    }
    for fault, is_absent in faults.items():
        if not is_absent:
            raise Damage(fault)
    return Tesserae(states, regions.astype(int), patterns, planes.copy, contacts.astype(int), walls)


def _whole(archive: Archive, name: str, width: int) -> Array:
    values = archive.array(name, "numbers", (None, width))
    if values.dtype != object or (found := integers(values))[1] != 1:
        raise Damage(f"{name} should hold integers, as text")
    return found[0]


TESSERAE = Codec(_pack, _unpack)
