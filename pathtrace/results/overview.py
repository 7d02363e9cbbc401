"""A partition at a glance: the first of its regions."""

from pathtrace.notebooks import TextTable
from pathtrace.results.regions import Region
from pathtrace.results.solution import SolutionMap

_HEADER = ("region", "signs", "non-zero")
_SHOWN = 12
_LONGEST_PATTERN = 40


def listing_of(part: SolutionMap) -> TextTable:
    """Along a segment the regions are listed piece by piece."""
    if part.dimension == 1:
        rows = [(*_about(region), *span) for span, region in part.pieces[:_SHOWN]]
        return TextTable(_share("pieces", len(part.pieces)), (*_HEADER, "from t", "to t"), rows)
    return TextTable(_share("regions", len(part)), _HEADER, list(map(_about, part.regions[:_SHOWN])))


def _about(region: Region) -> tuple[int, str, int]:
    signs = region.signs
    pattern = " ".join("0+-"[sign] for sign in signs[:_LONGEST_PATTERN]) + " …" * (len(signs) > _LONGEST_PATTERN)
    return region.index, pattern, len(signs) - signs.count(0)


def _share(noun: str, total: int) -> str:
    return noun.capitalize() if total <= _SHOWN else f"The first {_SHOWN} of {total:,} {noun}"
