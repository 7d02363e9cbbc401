"""The solution at single points, with the derivatives that the region there gives it.

All of this only steers a descent, so it is done in floats with no bounds on their errors.
"""

from collections.abc import Callable

from pathtrace.arithmetic.arrays import FloatArray

Tangents = Callable[[FloatArray], FloatArray]
"""From coordinates t to a row with the solution there, and then a row with its derivative along each coordinate.

On a boundary, they are those of either side. Where there is no solution, it raises a `PathtraceError`.
"""
