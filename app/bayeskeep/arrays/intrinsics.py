"""The few machine instructions that kernels need and numba does not offer.

Like indexing, the loads and stores check their bounds only under NUMBA_BOUNDSCHECK=1.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

_I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 32, 64, 128))


def _instruction(define: Callable[..., Any]) -> Callable[..., int]:
    return cast(Callable[..., int], intrinsic(define))


def _address(context: Any, builder: Any, signature: Any, args: Any, of: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), of.as_pointer())


def _word_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if config.BOUNDSCHECK:
        size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
        for index in (args[1], builder.add(args[1], _I64(7))):
            cgutils.do_boundscheck(context, builder, index, size)
    return _address(context, builder, signature, args, _I64)


@_instruction
def load8(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes from `array[index]` on, the first in the lowest bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_word_address(context, builder, signature, args), align=1)

    return types.int64(array, types.int64), emit


@_instruction
def store8(_: Any, array: Any, index: Any, word: Any) -> Any:
    """Write eight bytes from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _word_address(context, builder, signature, args), align=1)

    return types.void(array, types.int64, types.int64), emit


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing the flat array's element `index` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_I8.as_pointer(), _I32, _I32, _I32])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [_address(context, builder, signature, args, _I8), _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64), emit


@_instruction
def trailing_zeros(_: Any, word: Any) -> Any:
    """How many low bits are zero: 64 for 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@_instruction
def scramble(_: Any, left: Any, right: Any) -> Any:
    """The halves of the 128-bit product, folded together: the mixing step of wyhash."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.mul(builder.zext(args[0], _I128), builder.zext(args[1], _I128))
        high = builder.lshr(product, _I128(64))
        return builder.xor(builder.trunc(product, _I64), builder.trunc(high, _I64))

    return types.int64(types.int64, types.int64), emit


@_instruction
def signed(_: Any, number: Any) -> Any:
    """An integer as an int64. numba would make a float of any sum that mixes int64 and uint64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], number, types.int64)

    return types.int64(number), emit


@_instruction
def wrapping_add(_: Any, left: Any, right: Any) -> Any:
    """A sum that may run into the sign bit, which numba's `+` tells the optimiser cannot happen."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(*args)

    return types.int64(types.int64, types.int64), emit
