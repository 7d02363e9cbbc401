"""Some steps are kept for large problems, which no oracle can check. This gives them the small ones too."""

from contextlib import contextmanager
from unittest.mock import patch

from pathtrace.engines.general import starting
from pathtrace.engines.line import floats, precise, screening
from pathtrace.engines.plane import sweep
from pathtrace.engines.rational import search
from pathtrace.geometry.laws import general
from pathtrace.geometry.shapes import stated
from pathtrace.problems import sample
from pathtrace.programs import active_sets
from pathtrace.tuning.routes.squares import pruning


@contextmanager
def as_if_large():
    with (
        patch.multiple(sweep, LEAST_SIZE=1, _QUICK_TERMS={7: 1}),
        patch("pathtrace.programs.precise._FEWEST_ENTRIES", 0),
        patch.object(floats, "_FEW_ENTRIES", 0),
        patch.multiple(screening, RUN=4, _SPARE=1),
        patch.object(precise, "_FEWEST_ENTRIES", 0),
        patch.object(sample, "_FEW_ENTRIES", 0),
        patch.object(starting, "_FEWEST_ENTRIES", 0),
        patch.object(active_sets, "_FEW_ENTRIES", 0),
        patch.object(general, "_MOST_EXACT_ENTRIES", 0),
        patch.object(search, "_MOST_EXACT_ENTRIES", 0),
        patch.multiple(pruning, _FEWEST_ENTRIES=0, _WEIGHTS=24),
        patch.object(stated, "_MOST_SCANNED_SIDES", 0),
    ):
        yield
