"""SciPy's special functions, called from compiled code a lane at a time."""

import ctypes
import math
from functools import cache
from importlib import import_module
from typing import Any

from .caching import helper
from .simd import DOUBLE, INDEX, Value, by_lane, cgutils, ir, pointwise, types

PREFIX = "special_"
_REAL = b"double (double, int __pyx_skip_dispatch)"
# B(2k)/(2k)!, for Euler and Maclaurin's formula.
_BERNOULLI = (1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160)
_BERNOULLI_FROM = 30  # times the order; the first term left out is then below 2**-53


def _address(name: str) -> int:
    """Find the version for real numbers among those that Cython exports."""
    exported = import_module("scipy.special.cython_special").__pyx_capi__
    api, text, anything = ctypes.pythonapi, ctypes.c_char_p, ctypes.py_object
    signature = ctypes.PYFUNCTYPE(text, anything)(("PyCapsule_GetName", api))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, anything, text)
    versions = (name, f"__pyx_fuse_0{name}", f"__pyx_fuse_1{name}")
    [capsule] = (
        exported[each]
        for each in versions
        if each in exported and signature(exported[each]) == _REAL
    )
    return int(pointer(("PyCapsule_GetPointer", api))(capsule, _REAL))


@cache
def linked(name: str) -> Any:
    """Return a function of `scipy.special`. Code on disk finds it again by name."""
    name = name.removeprefix(PREFIX)
    if name == "polygamma":  # which SciPy has only in Python
        return pointwise(_polygamma_by_lane, 2)
    symbol = f"derive_gd_special_{name}"
    import_module("llvmlite.binding").add_symbol(symbol, _address(name))

    def rule(x: Value) -> Value:
        kind = ir.FunctionType(DOUBLE, [DOUBLE, INDEX])
        function = cgutils.get_or_insert_function(x.builder.module, kind, symbol)
        return by_lane(lambda lane: x.builder.call(function, [lane, INDEX(0)]), x)

    return pointwise(rule)


@helper()
def _polygamma(n: float, x: float) -> Any:
    """Return (-1)**(n + 1) * n! * the sum of (x + k)**-(n + 1), for x > 0."""
    if not x > 0:
        return math.nan
    total = 0.0
    while x < _BERNOULLI_FROM * n:
        total += x ** (-n - 1)
        x += 1
    term = x ** (-n - 1)
    total += x**-n / n + term / 2
    order = n + 1
    term *= order / x
    for coefficient in _BERNOULLI:
        total += coefficient * term
        term *= (order + 1) * (order + 2) / (x * x)
        order += 2
    return (-1.0) ** (n + 1) * math.gamma(n + 1) * total


def _polygamma_by_lane(n: Value, x: Value) -> Value:
    context, kind = x.context, types.Dispatcher(_polygamma)
    signature = kind.get_call_type(context.typing_context, (types.float64,) * 2, {})
    compiled = _polygamma.overloads[signature.args]
    context.add_linking_libs([compiled.library])

    def call(*lanes: Any) -> Any:
        return context.call_internal(x.builder, compiled.fndesc, signature, lanes)

    return by_lane(call, n, x)
