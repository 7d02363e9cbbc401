"""All that is asked of numba. `compiling.py` decides when.

Some of it is not in numba's stable interface, and has no equivalent there: the options `_nrt`, `no_cfunc_wrapper` and
`forceinline`, the way that cache files are named, the event that announces a compilation, and the pass that lowers a
function. For each of those, tests/arithmetic/test_jit.py has a test that fails if it stops doing its job.
"""

import hashlib
import logging
import sys
from collections.abc import Callable, Mapping
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numba
from numba.core import compiler, compiler_machinery, event, lowering, typed_passes
from numba.extending import intrinsic, overload

from pathtrace.arithmetic import lanes_jit  # noqa: F401 (it registers its functions)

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
    *,
    is_vectorised: bool = False,
) -> Callable[Arguments, Result] | None:
    """The function as numba runs it, or None if the user has switched numba off.

    A call loads its machine code from the cache, if that was made under the same digest and options. Otherwise it calls
    `before_compiling`, which may raise, and then compiles. One that `is_vectorised` by its own code is kept compact.
    """
    if numba.config.DISABLE_JIT:
        return None
    pipeline = {"pipeline_class": _CompactPipeline} if is_vectorised else {}
    for callee in steps.keys() - _REGISTERED:
        _register(callee, steps[callee], pipeline)
    # By itself numba looks at the kernel's own file alone, and so misses a change in a callee or a constant. But it
    # names its files after the function, so a copy whose name holds the digest has a cache of its own.
    settings = repr([_KERNEL_OPTIONS, *(sorted(body.freedoms) for body in steps.values())]).encode()
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(digest + settings).hexdigest()[:16]}"
    _GATE.checks[copy] = before_compiling
    try:
        return numba.njit(cache=True, **_KERNEL_OPTIONS, **pipeline)(copy)
    except RuntimeError:  # numba found no folder in which it may write
        return numba.njit(**_KERNEL_OPTIONS, **pipeline)(copy)


_REGISTERED: set[FunctionType] = set()


def _register(step: FunctionType, body: StepBody, pipeline: Mapping[str, object]) -> None:
    """Compile calls of a step as its body, inline, for whatever types they have."""
    options = _OPTIONS | {"fastmath": set(body.freedoms) or False, "forceinline": True, **pipeline}
    overload(step, jit_options=options, strict=False)(lambda *types: body.function)
    _REGISTERED.add(step)


class _CompactLower(lowering.Lower):
    """Asks LLVM for small code. Unrolling loops over whole vectors gains nothing, and doubles the time to compile."""

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(typed_passes.NativeLowering):
    _name = "compact_lowering"
    lowering_class = _CompactLower


class _CompactPipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        for place, (kind, description) in enumerate(manager.passes):
            if kind is typed_passes.NativeLowering:
                manager.passes[place] = _CompactLowering, description
        manager.finalize()
        return [manager]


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
