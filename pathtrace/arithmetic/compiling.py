"""Kernels: loops that are interpreted while that is cheaper than compiling them.

Compiling a kernel takes seconds, and a small problem needs it for milliseconds. So a kernel that is not in numba's
cache runs as plain Python, until the time that it has spent there would have paid for its compilation. That costs at
most about twice the better of the two choices. The error bounds hold either way, so the partitions are the same.

A kernel must therefore mean the same to Python and to numba. NumPy's small integers wrap where numba's would widen, so
convert them with `int` first. Write a square as a product, since Python would call `pow`, which may round otherwise.

Kernels never allocate. That lets them skip reference counting, which would outweigh the work on small arrays.
"""

import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from pathtrace.arithmetic import lanes
from pathtrace.arithmetic.dependencies import Dependencies
from pathtrace.arithmetic.rationals import ratio

Function = TypeVar("Function", bound=Callable[..., object])
Arguments = ParamSpec("Arguments")

# These only choose when to compile. The first is the time of one pass of an interpreted inner loop, and the second
# the time to compile one byte of a kernel's bytecode. Both are in seconds.
_INNER_LOOP, _COMPILING_A_BYTE = 5e-7, 7e-4

# For each step, the rearrangements that the compiler may make in it.
_FREEDOMS: dict[object, frozenset[str]] = {}


def step(function: Function) -> Function:
    """A function that kernels call, in strict IEEE arithmetic. Python may call it too."""
    _FREEDOMS[function] = frozenset()
    return function


def summation(function: Function) -> Function:
    """A step that only adds up products, in any order. The error bounds allow that, and no other rearrangement."""
    _FREEDOMS[function] = frozenset({"reassoc", "contract"})
    return function


def compiled_as(loop: object) -> Callable[[Function], Function]:
    """For a sum in NumPy, which is quick to interpret but allocates. Kernels are compiled with the summation `loop`."""

    def decorate(function: Function) -> Function:
        vars(function)["loop"] = loop
        return function

    return decorate


def kernel(work: Callable[Arguments, float], batch: Sequence[str] = ()) -> Callable[[Function], Function]:
    """A function that Python calls, in strict IEEE arithmetic.

    `work` takes the same arguments, and says about how many passes the inner loops will make. A call that would take
    too long to interpret is then never begun. Where the data can make it far longer than that, `batch` names the
    arguments that have a row for each of some independent items. Those are interpreted one item at a time.
    """

    def decorate(function: Function) -> Function:
        assert isinstance(function, FunctionType), "numba compiles the bytecode of a plain function"
        return cast(Function, Kernel(function, work, batch))

    return decorate


def fused_multiply_add(a: float, b: float, c: float) -> float:
    """ab + c, rounded once. A kernel uses the processor's instruction."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return np.float64(a) * b + c
    if not math.isfinite(c):
        return np.float64(c)
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = map(float.as_integer_ratio, (a, b, c))
    bottom = a_bottom * b_bottom
    return np.float64(ratio(a_top * b_top * c_bottom + c_top * bottom, bottom * c_bottom))


class Kernel:
    """A function that is run from numba's cache if it is there, and is otherwise interpreted or compiled."""

    patience = 1.0
    """How long a kernel is interpreted, as a share of the time that compiling it would take."""

    def __init__(self, function: FunctionType, work: Callable[Arguments, float], batch: Sequence[str]) -> None:
        update_wrapper(self, function)
        self.function = function
        self._work: Callable[..., float] = work
        self._batch = [function.__code__.co_varnames.index(name) for name in batch]
        self._seconds_interpreted = 0.0
        self._is_missing = False
        self._may_compile = False

    def __call__(self, *arguments: object) -> object:
        """Try the cache until it misses. Then interpret while that is the cheaper, and at last compile."""
        if not self._is_missing:
            try:
                return self._compiled(*arguments)
            except _NotCachedError:
                self._is_missing = True
        while self._is_cheaper_to_interpret(arguments):
            if self._count_items(arguments) <= 1:
                return self.interpret(*arguments)
            self.interpret(*self._items(arguments, slice(1)))
            arguments = self._items(arguments, slice(1, None))
        self._may_compile = True
        self._is_missing = False
        return self._compiled(*arguments)

    def _is_cheaper_to_interpret(self, arguments: Sequence[Any]) -> bool:
        seconds = self._seconds_interpreted + _INNER_LOOP * self._work(*arguments)
        return seconds < self.patience * self._seconds_to_compile

    def _count_items(self, arguments: Sequence[Any]) -> int:
        return len(arguments[self._batch[0]]) if self._batch else 1

    def _items(self, arguments: Sequence[Any], chosen: slice) -> tuple[Any, ...]:
        return tuple(one[chosen] if place in self._batch else one for place, one in enumerate(arguments))

    def interpret(self, *arguments: object) -> object:
        """Run as Python. NumPy's floats overflow and divide by zero as compiled ones do, where Python's would raise."""
        start = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.function(*(np.float64(one) if isinstance(one, float) else one for one in arguments))
        self._seconds_interpreted += time.thread_time() - start
        return result

    @cached_property
    def _dependencies(self) -> Dependencies:
        return Dependencies(self.function)

    @cached_property
    def _seconds_to_compile(self) -> float:
        return _COMPILING_A_BYTE * sum(len(one.__code__.co_code) for one in self._dependencies.bodies.values())

    @cached_property
    def _compiled(self) -> Callable[..., object]:
        from pathtrace.arithmetic import jit  # which imports numba, and so is left until a kernel is needed

        bodies = self._dependencies.bodies
        steps = {name: jit.StepBody(body, _FREEDOMS[body]) for name, body in bodies.items() if body in _FREEDOMS}
        jit.register_fused(fused_multiply_add)
        given = self.function, steps, self._dependencies.digest, self._before_compiling
        compiled = jit.compile_on_call(*given, is_vectorised=lanes.load in bodies)
        return compiled or self.interpret

    def _before_compiling(self) -> None:
        if not self._may_compile:
            raise _NotCachedError


class _NotCachedError(Exception):
    """Stops a call that numba could only answer by compiling."""
