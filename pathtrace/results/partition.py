"""The partition of a domain into regions, as users hold it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from pathtrace import bounds
from pathtrace.domains import Domain
from pathtrace.enumeration.records import Record
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.frames.storage import pack_frame, unpack_frame
from pathtrace.io import archive
from pathtrace.methods import method_for
from pathtrace.notebooks import Tabulated, TextTable
from pathtrace.problems.base import Problem
from pathtrace.problems.losses import GivenLoss, loss_from
from pathtrace.programs.groups import refuse
from pathtrace.results.overview import listing_of
from pathtrace.results.regions import GroupBoundary, GroupRegion
from pathtrace.results.selection import Criterion, Selection, select
from pathtrace.results.solution import SolutionMap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.maps import MapDisplay
    from pathtrace.plotting.paths import PathDisplay
    from pathtrace.plotting.scales import Kind


class Partition(SolutionMap, Tabulated):
    """θ*(α) over a whole domain. `pathtrace.trace` and `pathtrace.load` make these.

    Queries take one alpha or an (n, p) array of them, or the domain's coordinates as `t=`. θ and the dual
    are within 1e-9 of their largest entry, and each entry within 1e-6 of itself. Other floats are within 1e-7.

    Attributes
    ----------
    problem, domain
        What was traced.
    numerical : bool
        Whether the regions were found in floats, with no proof. Only the group lasso's are.
    steps, fallbacks : int
        How many steps the trace took, and how many of them were exact because floats could not decide them, or do
        not try to. With `exact=True` none counts as a fallback.
    names : tuple of str, or None
        Those of θ's entries: from a DataFrame, or from a saved file.
    """

    steps = fallbacks = 0

    def __repr__(self) -> str:
        counts = ", ".join(f"{name} = {value:,}" for name, value in self._counts().items())
        return f"<Partition of {self.problem!r} over {self.domain!r}: {counts}>"

    def tables(self) -> list[TextTable]:
        """What a notebook shows: the counts, and the first regions."""
        (counts,) = self.complexity().tables()
        return [replace(counts, title=f"Partition of {self.problem!r} over {self.domain!r}"), listing_of(self)]

    def __reduce__(self) -> tuple[object, ...]:
        state = {"steps": self.steps, "fallbacks": self.fallbacks, "names": self.names}
        return _rebuilt, (self.problem, self.domain, self.geometry.record), state

    def _counts(self) -> dict[str, int]:
        return {name: int(count) for name, count in vars(self.complexity()).items()}

    def bound(
        self, M_k: int = 0, T_k: int = 1, Delta_k: int = 2, *, loss: GivenLoss | None = None, clip: float | None = None
    ) -> bounds.Bound:
        """Theorem 7.2 on these counts, for a loss of complexity (M_k, T_k, Delta_k), or for `loss` and `clip`.

        It covers the instances whose counts over this domain are at most these, and says nothing of others. The
        walls of the feasible part are added to M_path.
        """
        counts, structure = self.complexity(), (M_k, T_k, Delta_k)
        if loss is not None or clip is not None:
            if structure != (0, 1, 2):
                raise InputError("give either a loss or (M_k, T_k, Delta_k), not both")
            structure = loss_from(loss or "squared", clip).structure(self.problem)
        degree = self.geometry.laws.objective_degree(counts.Delta_path) if loss == "objective" else counts.Delta_path
        M_path = counts.M_path + self.geometry.wall_count
        found = bounds.solution_path(self.dimension, M_path, counts.T_path, degree, *structure)
        return replace(found, pdim_two_stage=None) if self.geometry.may_jump else found

    def select(self, criterion: Criterion = "bic", sigma: float | None = None) -> Selection:
        """The exact minimiser along a path of "aic", "bic" or "cp", for noise of standard deviation `sigma`.

        By default σ is estimated, and the result's `sigma_source` says how.
        """
        return select(self, criterion, sigma)

    def export(self, path: str | PathLike[str]) -> None:
        """Write θ*(α) as one .c or .py file that needs no library. The regions must be polytopes."""
        from pathtrace.results.code_export import export_code

        export_code(self, Path(path))

    def plot(
        self,
        ax: "Axes | None" = None,
        color: str | None = "pattern",
        labels: bool = False,
        *,
        equations: bool = False,
        dual: bool = False,
        names: Sequence[str] | None = None,
        scale: "Kind" = "auto",
        loss: GivenLoss = "squared",
        clip: float | None = None,
    ) -> "MapDisplay | PathDisplay":
        """Draw the map of a plane, or the path along a segment. Returns a display with `.ax` and the artists.

        `color` is "pattern", "support", "loss", or None for line art. `loss` and `clip` say which loss.
        """
        from pathtrace.results.display import draw

        names = self.names if names is None else names
        chosen = loss_from(loss, clip)
        return draw(self, ax, color, labels, equations=equations, dual=dual, names=names, scale=scale, loss=chosen)

    def verify(self) -> bool:
        """Prove the regions and the counts in exact arithmetic, from the data alone, or raise `VerificationError`."""
        from pathtrace.results.claims import claim_of
        from pathtrace.verification import check

        check(claim_of(self))
        return True

    def save(self, path: str | PathLike[str], names: Sequence[str] | None = None) -> None:
        """Write the data, the domain and the partition to one file, for `pathtrace.load`."""
        checked = _checked_names(self.names if names is None else names, self.problem.theta_size)
        about: archive.Entries = {
            "names": checked,
            **self._counts(),
            "steps": int(self.steps),
            "fallbacks": int(self.fallbacks),
        }
        if any(self.problem.alpha_names or ()):
            about["alpha_names"] = self.problem.alpha_names
        archive.write(path, pack_frame(self.frame) | about | method_for(self.frame.program).codec.pack(self.geometry))


class NumericalPartition(Partition):
    """The map of a group lasso's active groups, which has no counts and no proof."""

    @cached_property
    def regions(self) -> tuple[GroupRegion, ...]:
        return tuple(GroupRegion(index, self) for index in range(len(self)))

    @cached_property
    def boundaries(self) -> tuple[GroupBoundary, ...]:
        return tuple(GroupBoundary(index, self) for index in range(self.geometry.boundary_count))

    def __repr__(self) -> str:
        return f"<Numerical map of {self.problem!r} over {self.domain!r}: {len(self)} sets of active groups found>"

    def tables(self) -> list[TextTable]:
        """What a notebook shows: the first regions."""
        listing = listing_of(self)
        return [replace(listing, title=f"Numerical map of {self.problem!r} over {self.domain!r}. {listing.title}")]

    def _counts(self) -> dict[str, int]:
        return {}

    def complexity(self) -> NoReturn:
        """Refused: Assumption 7.1 does not hold."""
        refuse("M_path, T_path or Delta_path: see len(part) and part.bound()")

    def bound(self) -> bounds.Bound:  # type: ignore[override]
        """Theorem 8.1, which covers every instance with these numbers of groups and columns, and uses no count."""
        return bounds.group_lasso(self.problem.alpha_size, self.problem.theta_size)

    def verify(self) -> NoReturn:
        """Refused: there is nothing exact to prove."""
        refuse("exact partition to verify: see problem.duality_gap")


def partition_of(frame: Frame, record: Record) -> Partition:
    """The result that holds an engine's record."""
    geometry = method_for(frame.program).geometry(record)
    return NumericalPartition(frame, geometry) if frame.problem.numerical else Partition(frame, geometry)


def _rebuilt(problem: Problem, domain: Domain, record: Record) -> Partition:
    return partition_of(Frame(problem, domain), record)


def load(path: str | PathLike[str]) -> Partition:
    """Read a partition that `Partition.save` wrote.

    A file that is truncated, foreign, too large or from a newer version raises `InputError`. Loading checks that the
    file is well formed. To prove that it is true, call `verify()` on the result.
    """
    with archive.read(path) as file:
        try:
            return _read(file)
        except InputError as error:
            raise InputError(f"{path} cannot be used: {error}") from None


def _read(file: archive.Archive) -> Partition:
    frame = unpack_frame(file)
    part = partition_of(frame, method_for(frame.program).codec.unpack(file))
    part.steps, part.fallbacks = file.field("steps", int), file.field("fallbacks", int)
    part.names = frame.problem.names = _checked_names(file.optional("names"), frame.problem.theta_size)
    frame.problem.alpha_names = _checked_names(file.optional("alpha_names"), frame.size, "hyperparameter")
    for name, count in part._counts().items():
        if (stated := file.field(name, int)) != count:
            raise archive.Damage(f"it states {name} = {stated:,}, but its regions give {count:,}")
    return part


def _checked_names(names: object, size: int, noun: str = "coefficient") -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise InputError("names must be a list of strings")
    if len(names) != size:
        raise InputError(f"names needs {size} entries, one for each {noun}, but has {len(names)}")
    return tuple(names)
