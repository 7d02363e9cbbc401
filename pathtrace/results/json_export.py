"""A partition's regions and boundaries as JSON, for other programs."""

from dataclasses import fields

import numpy as np
from flint import fmpz

from pathtrace import limits
from pathtrace.arithmetic.rationals import floats
from pathtrace.errors import InputError
from pathtrace.results.regions import Boundary, Region
from pathtrace.results.solution import SolutionMap


def export(part: SolutionMap) -> dict[str, object]:
    """The regions and the boundaries, in the types that JSON has."""
    size = part.problem.pattern_size
    if len(part) * size > limits.MAX_PATTERN_BYTES:
        raise InputError(f"{len(part):,} patterns of {size:,} signs are too many for JSON: save the partition instead")
    domain = {field.name: floats(getattr(part.domain, field.name)).tolist() for field in fields(part.domain)}
    if not all(np.isfinite(values).all() for values in domain.values()):
        raise InputError("the domain is beyond the range of floats, and so of JSON: save the partition instead")
    result: dict[str, object] = {
        "problem": part.problem.kind,
        "domain": {type(part.domain).__name__.lower(): domain},
        **vars(part.complexity()),
        "regions": [_export_region(region, part.dimension) for region in part.regions],
        "boundaries": [_export_boundary(boundary, part.dimension) for boundary in part.boundaries],
    }
    if part.dimension == 1:
        result |= {"knots": part.knots.tolist(), "pieces": [region.index for _, region in part.pieces]}
    return result


def _export_region(region: Region, dimension: int) -> dict[str, object]:
    result: dict[str, object] = {
        "signs": list(region.signs),
        "neighbors": list(region.neighbors),
        "point": region.point.tolist(),
    }
    if dimension == 2:
        result["polygons"] = [polygon.tolist() for polygon in region.polygons()]
    return result


def _export_boundary(boundary: Boundary, dimension: int) -> dict[str, object]:
    # Coefficients are text, since most readers of JSON would round them.
    terms = [{"powers": list(powers), "coefficient": str(fmpz(value))} for powers, value in boundary.polynomial.items()]
    result: dict[str, object] = {"pairs": [list(pair) for pair in boundary.pairs], "polynomial": terms}
    if dimension == 2:
        result["points"] = [line.tolist() for line in boundary.points()]
    return result
