"""Upper bounds on the regions and boundaries of any instance with n penalised entries.

Patterns s ≠ 0 and −s never both occur, so there are at most (3^n + 1)/2 regions. On every boundary, an entry that is
non-zero on one side vanishes. The supports of all patterns have 2n·3^(n−1) entries, and half of those can occur.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pathtrace.bounds.arguments import count
from pathtrace.errors import InputError
from pathtrace.notebooks import Tabulated, TextTable

_LARGEST_D = 10**7


class Counts(NamedTuple):
    """The complexity of a path, in the order in which `solution_path` takes it."""

    M_path: int
    T_path: int
    Delta_path: int


@dataclass(frozen=True)
class Ceilings(Tabulated):
    """The counts that the `paper` states, and `sharp` ones that are proven, for `p` hyperparameters.

    The sharp T_path is attained. The sharp M_path is not known to be.
    """

    p: int
    paper: Counts
    sharp: Counts

    def tables(self) -> list[TextTable]:
        rows = list(zip(Counts._fields, self.paper, self.sharp, strict=True))
        return [TextTable(f"Ceilings, with p = {self.p}", ("count", "as the paper states", "proven"), rows)]


def ceilings(problem: str, d: int) -> Ceilings:
    """The ceilings for "elastic-net" (Proposition F.1) or "fused-lasso" (the proof of Theorem 8.2) with d columns.

    The paper's M_path for the fused lasso is false: some instances exceed it. For the elastic net, M_path counts
    boundary polynomials. One of them may carry several curves on tied data, or several knots of a segment.
    """
    d = count(d, "d")
    if d > _LARGEST_D:
        raise InputError(
            f"3^d is too long to write out for d > {_LARGEST_D:,}: Theorem 8.2 and Corollary F.2 take any d"
        )
    if problem == "elastic-net":
        return Ceilings(2, Counts(d * 3**d, 3**d, 2 * d), _sharp(d, degree=d))
    if problem == "fused-lasso":
        p = count(d, "d", least=2) - 1
        return Ceilings(p, Counts(3**p, 3**p, 1), _sharp(p, degree=1))
    raise InputError(f"the problem must be 'elastic-net' or 'fused-lasso', but is {problem!r}")


def _sharp(n: int, degree: int) -> Counts:
    return Counts(n * 3 ** (n - 1), (3**n + 1) // 2, degree)


class KnownCeilings(NamedTuple):
    """The ceilings that hold for one problem over one domain, by the names of the counts. Any may be missing."""

    paper: dict[str, int]
    sharp: dict[str, int]


def affine_ceilings(entries: int) -> dict[str, int]:
    """The proven ones for least squares with a fixed Hessian and so many ℓ₁ terms, where θ* is continuous."""
    return _sharp(entries, degree=1)._asdict()
