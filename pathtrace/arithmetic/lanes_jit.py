"""Teaching numba the functions of `lanes.py`, as LLVM's vectors. LLVM splits those to suit the processor."""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, overload, register_model

from pathtrace.arithmetic import lanes
from pathtrace.arithmetic.lanes import LANES

_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


class _LanesType(numba.types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = _LanesType()


def _shuffled(builder: Any, vector: Any, sources: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), sources))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A number fills all lanes."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, numba.float64)
    return _shuffled(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * LANES)


def _on_vectors(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """A compiled function of a tuple of lanes or numbers, whose code `emit` writes."""

    def typed(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = (builder.extract_value(values[0], place) for place in range(len(arguments)))
            vectors = (_as_vector(context, builder, *pair) for pair in zip(given, arguments, strict=True))
            return emit(builder, *vectors)

        return result(arguments), generate

    return intrinsic(typed)


def _called(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
        return builder.call(builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f64", fnty=kind), vectors)

    return emit


def _select(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _folded(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Halve the lanes until one is left."""

    def emit(builder: Any, vector: Any) -> Any:
        distance = LANES
        while distance := distance // 2:
            vector = combine(builder, vector, _shuffled(builder, vector, [k ^ distance for k in range(LANES)]))
        return builder.extract_element(vector, _INDEX(0))

    return emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """That of the lanes in a contiguous row, the first argument, from a start, the second."""
    assert signature.args[0].ndim == 1 and signature.args[0].is_c_contig and signature.args[0].dtype == numba.float64
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    start = context.cast(builder, values[1], signature.args[1], numba.intp)
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


@intrinsic
def _load(typing: Any, row: Any, start: Any) -> Any:
    return _LANES(row, start), lambda *given: given[1].load(_address(*given), align=8, typ=_VECTOR)


@intrinsic
def _store(typing: Any, row: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        vector = _as_vector(context, builder, given[2], values)
        builder.store(vector, _address(context, builder, signature, given), align=8)

    return numba.void(row, start, values), generate


@intrinsic
def _lane(typing: Any, values: Any, index: Any) -> Any:
    return numba.float64(values, index), lambda context, builder, signature, given: builder.extract_element(*given)


_filled = _on_vectors(lambda builder, vector: vector)
_counting = _on_vectors(lambda builder, start: builder.fadd(start, _VECTOR(list(map(float, range(LANES))))))
_add_product, _size, _where_less = map(_on_vectors, (_called("fmuladd"), _called("fabs"), _select))
_total = _on_vectors(_folded(ir.IRBuilder.fadd), numba.float64)
_least = _on_vectors(_folded(lambda builder, a, b: _select(builder, a, b, a, b)), numba.float64)


def _define(function: object, body: Callable[..., Any], *, if_lanes: bool = False) -> None:
    """Compile calls of a function as this body, inline. Python's own operators are taken over only for lanes."""
    options = {"_nrt": False, "forceinline": True}
    overload(function, jit_options=options, strict=False)(
        lambda *kinds: None if if_lanes and _LANES not in kinds else body
    )


def _define_operator(symbols: tuple[object, ...], emit: Callable[..., Any]) -> None:
    compiled = _on_vectors(emit)
    for symbol in symbols:
        _define(symbol, lambda left, right: compiled((left, right)), if_lanes=True)


_define_operator((operator.add, operator.iadd), ir.IRBuilder.fadd)
_define_operator((operator.sub, operator.isub), ir.IRBuilder.fsub)
_define_operator((operator.mul,), ir.IRBuilder.fmul)
_define_operator((operator.truediv,), ir.IRBuilder.fdiv)
_define(operator.neg, lambda values: values * -1.0, if_lanes=True)
_define(abs, lambda values: _size((values,)), if_lanes=True)
_define(lanes.load, lambda row, start=0: _load(row, start))
_define(lanes.store, lambda row, start, values: _store(row, start, values))
_define(lanes.filled, lambda value: _filled((value,)))
_define(lanes.counting_from, lambda start: _counting((start,)))
_define(lanes.lane, lambda values, index: _lane(values, index))
_define(lanes.add_product, lambda total, left, right: _add_product((left, right, total)))
_define(lanes.where_less, lambda left, right, then, otherwise: _where_less((left, right, then, otherwise)))
_define(lanes.with_entry, lanes.with_entry)
_define(lanes.total, lambda values: _total((values,)))
_define(lanes.least, lambda values: _least((values,)))
overload(lanes.at_most, jit_options={"_nrt": False, "forceinline": True}, strict=False)(
    lambda kind, _: (
        (lambda values, limit: _where_less((limit, values, limit, values)))
        if kind == _LANES
        else (lambda values, limit: limit if limit < values else values)
    )
)
