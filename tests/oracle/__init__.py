"""Partitions by brute force: every one of the 3^p patterns is tried, in exact arithmetic.

The oracle uses no code of pathtrace, and other methods than its engines and its verifier. Only `comparison` imports
the package, to hold the two side by side.
"""

from tests.oracle.instances import FAMILIES, Instance, draw, reference_cases
from tests.oracle.truth import NotUnique, Truth, brute_force

__all__ = ["FAMILIES", "Instance", "NotUnique", "Truth", "brute_force", "draw", "reference_cases"]
