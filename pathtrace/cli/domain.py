"""The flags that say over which hyperparameters to work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

import typer

import pathtrace as pt
from pathtrace.cli.flags import interval, numbers
from pathtrace.cli.groups import refuse
from pathtrace.cli.problems import RECIPES
from pathtrace.domains import Box, Domain, Segment
from pathtrace.errors import InputError

_Problem = TypeVar("_Problem", bound="pt.Problem")
_option = partial(typer.Option, rich_help_panel="Domain")


@dataclass(frozen=True)
class DomainFlags:
    """`domain` gives the domain that these flags describe."""

    alpha1: Annotated[
        str | None, _option("--alpha1", metavar="LO:HI", help="Elastic net: the range of the l1 weight, or one value.")
    ] = None
    alpha2: Annotated[
        str | None,
        _option("--alpha2", metavar="LO:HI", help="Elastic net: the same for the l2 weight. 0 is the lasso."),
    ] = None
    l1_ratio: Annotated[
        float | None,
        _option("--l1-ratio", metavar="R", help="Elastic net: the path with this l1_ratio of scikit-learn."),
    ] = None
    alpha: Annotated[
        str | None,
        _option("--alpha", metavar="LO:HI", help="Other problems: the range of every weight, or of each, as 0:1,0:5."),
    ] = None
    uniform: Annotated[
        bool, _option("--uniform", help="Other problems: the path of one common weight, in place of a box.")
    ] = False

    def domain(self, *problems: "pt.Problem") -> Domain | None:
        """The domain, or None for the default. An end that was not given reaches far enough for every problem."""
        recipe = RECIPES[problems[0].kind.replace("_", "-")]
        recipe.refuse_foreign(self)
        if recipe.takes("alpha1"):
            return self._two_weights([one for one in problems if isinstance(one, pt.ElasticNet)])
        if self.alpha is None:
            return _strongest(problems).ray() if self.uniform else None
        texts = self.alpha.split(",")
        signed = not problems[0].is_penalised
        ranges = [interval(text, "--alpha", signed=signed, may_hold=len(texts) > 1) for text in texts]
        if len(ranges) not in (1, problems[0].alpha_size):
            raise InputError(f"--alpha takes one range or {problems[0].alpha_size}, but has {len(ranges)}")
        lo, hi = ranges[0] if len(ranges) == 1 else zip(*ranges, strict=True)
        return Segment(hi, lo) if self.uniform else Box(lo, hi)

    def _two_weights(self, problems: Sequence["pt.ElasticNet"]) -> Domain | None:
        if self.l1_ratio is not None:
            refuse(self, "alpha1 alpha2", "does not go with --l1-ratio, which sets both weights")
            return _strongest(problems).ray(l1_ratio=self.l1_ratio)
        if self.alpha1 is None and self.alpha2 is None:
            return None
        first = _ends(self.alpha1, "--alpha1")
        second = _ends(self.alpha2, "--alpha2")
        if first is None and second is not None and second[0] == second[1]:
            first = (0, _strongest(problems).ray().start[0])
        if first is None or second is None:
            box = _strongest(problems).default_domain()
            first = first or (box.lo[0], box.hi[0])
            second = second or (box.lo[1], box.hi[1])
        lo, hi = zip(first, second, strict=True)
        if lo == hi:
            raise InputError("--alpha1 and --alpha2 are both single values: give one of them a range LO:HI")
        return Box(lo, hi) if lo[0] < hi[0] and lo[1] < hi[1] else Segment(hi, lo)


def _strongest(problems: Sequence[_Problem]) -> _Problem:
    return problems[0] if len(problems) == 1 else max(problems, key=lambda problem: problem.alpha_max)


def _ends(text: str | None, flag: str) -> tuple[float, float] | None:
    """A range, or one value as both of its ends."""
    if text is None:
        return None
    if ":" in text:
        return interval(text, flag)
    [value] = numbers(text, flag, ":")
    if value < 0:
        raise InputError(f"{flag} {text}: weights cannot be negative")
    return value, value
