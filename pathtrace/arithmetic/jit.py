"""All that is asked of numba. `compiling.py` decides when.

Some of it is not in numba's stable interface, and has no equivalent there: the options `_nrt`, `no_cfunc_wrapper` and
`forceinline`, the way that cache files are named, and the event that announces a compilation. For each of those,
tests/arithmetic/test_jit.py has a test that fails if it stops doing its job.
"""

import hashlib
import logging
import sys
from collections.abc import Callable, Mapping
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numba
from numba.core import event
from numba.extending import intrinsic, overload

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# No reference counting, and so no allocation. A division by zero gives an infinity or NaN, and does not raise.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Threads may run kernels at once, their arithmetic is strict, and no time goes on an entry point for C.
_KERNEL_OPTIONS = _OPTIONS | {"nogil": True, "fastmath": False, "no_cfunc_wrapper": True}


class StepBody(NamedTuple):
    """What is compiled for a step, and the rearrangements that the compiler may make in it."""

    function: FunctionType
    freedoms: frozenset[str]


def compile_on_call(
    function: Callable[Arguments, Result],
    steps: Mapping[FunctionType, StepBody],
    digest: bytes,
    before_compiling: Callable[[], None],
) -> Callable[Arguments, Result] | None:
    """The function as numba runs it, or None if the user has switched numba off.

    A call loads its machine code from the cache, if that was made under the same digest and options. Otherwise it calls
    `before_compiling`, which may raise, and then compiles.
    """
    if numba.config.DISABLE_JIT:
        return None
    for callee, body in steps.items():
        _register(callee, body)
    # By itself numba looks at the kernel's own file alone, and so misses a change in a callee or a constant. But it
    # names its files after the function, so a copy whose name holds the digest has a cache of its own.
    settings = repr([_KERNEL_OPTIONS, *(sorted(body.freedoms) for body in steps.values())]).encode()
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(digest + settings).hexdigest()[:16]}"
    _GATE.checks[copy] = before_compiling
    try:
        return numba.njit(cache=True, **_KERNEL_OPTIONS)(copy)
    except RuntimeError:  # numba found no folder in which it may write
        return numba.njit(**_KERNEL_OPTIONS)(copy)


@cache
def _register(step: FunctionType, body: StepBody) -> None:
    """Compile calls of a step as its body, inline, for whatever types they have."""
    options = _OPTIONS | {"fastmath": set(body.freedoms) or False, "forceinline": True}
    overload(step, jit_options=options, strict=False)(lambda *types: body.function)


@intrinsic
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    signature = numba.float64(numba.float64, numba.float64, numba.float64)
    return signature, lambda context, builder, signature, values: builder.fma(*values)


@cache
def register_fused(function: Callable[[float, float, float], float]) -> None:
    """Compile calls of this function as the instruction for ab + c."""
    # An overload takes the types of the arguments, and returns the function to compile for them.
    overload(function, jit_options=_OPTIONS | {"forceinline": True})(lambda a, b, c: lambda a, b, c: _fma(a, b, c))


class _Gate(event.Listener):
    """Hears each miss of numba's cache. It runs the kernel's check, and says once that a wait is compilation."""

    def __init__(self) -> None:
        self.checks: dict[FunctionType, Callable[[], None]] = {}
        self._has_spoken = False

    def on_start(self, happening: event.Event) -> None:
        check = self.checks.get(happening.data["dispatcher"].py_func)
        if check is None:
            return
        check()
        if not self._has_spoken:
            self._has_spoken = True
            is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
            message = "Compiling the kernels that this problem needs. This happens once, and takes under a minute."
            # With no handler set up, Python shows warnings alone.
            logging.getLogger("pathtrace").log(logging.WARNING if is_watched else logging.INFO, message)

    def on_end(self, happening: event.Event) -> None:
        pass


_GATE = _Gate()
event.register("numba:compile", _GATE)
