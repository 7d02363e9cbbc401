"""The instances of a survey, each drawn when it is needed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pathtrace.domains import Domain
from pathtrace.errors import InputError
from pathtrace.experiments.families import Family
from pathtrace.experiments.rows import Job, Label, fixed_domain
from pathtrace.tuning.gathering import default_domain

Domains = Domain | Callable[[int], Domain] | None


class Jobs:
    """The labels of all the instances, in the order of the tables."""

    def __init__(self) -> None:
        self._makers: dict[Label, Callable[[], Job]] = {}

    def __iter__(self) -> Iterator[Label]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def add(self, family: Family, instances: Mapping[Label, dict[str, object]], domain: Domains, budget: int) -> None:
        domains = {d: _domain_at(domain, d) or family.domain for d in sorted({label.d for label in instances})}
        for label, keywords in instances.items():
            self._makers[label] = partial(_job, family, label, keywords, domains[label.d], budget)

    def draw(self, label: Label) -> Job:
        return self._makers[label]()

    def keeping(self, labels: Sequence[Label]) -> list[Job]:
        """Jobs that keep their partitions. Over the orthant, those that can be tuned together get one box."""
        groups = defaultdict(list)
        for job in map(self.draw, labels):
            groups[job.label.family, job.label.d, job.problem.kind, job.problem.alpha_size].append(job)
        jobs = []
        for group in groups.values():
            domain = group[0].domain or default_domain([job.problem for job in group])
            jobs += [replace(job, keeps=domain) for job in group]
        return jobs


def _job(family: Family, label: Label, keywords: dict[str, object], domain: Domain | None, budget: int) -> Job:
    problem = family.draw(label.d, np.random.default_rng([label.seed, label.d, label.repeat]), **keywords)
    usual = fixed_domain(problem)
    return Job(label, problem, domain or usual, budget, is_validated_aside=family.is_built_in)


def _domain_at(domain: Domains, d: int) -> Domain | None:
    chosen = domain(d) if callable(domain) else domain
    if not isinstance(chosen, Domain | None):
        raise InputError(f"the domain must be a Box, a Segment or a Slice, but at d = {d} it is {chosen!r}")
    return chosen
