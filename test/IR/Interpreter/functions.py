# RUN: %python %s %t
"""Each function over all floats, against the C library in double precision."""

import math

import harness as h
import numpy as np
from graph import Graph

np.seterr(all="ignore")
TINY = np.finfo(np.float32).tiny
SIGNED_ENDS = [0, -0.0, np.inf, -np.inf]

# The reference, and the bound in units in the last place that docs/reference/arithmetic.md gives.
FUNCTIONS = {
    "sqrt": (np.sqrt, 0.5),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "exp": (np.exp, 1.5),
    "log": (np.log, 1.5),
    "erf": (np.vectorize(math.erf), 1.5),
    "tanh": (np.tanh, 1.5),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3),
    "sin": (np.sin, 2.5),
    "cos": (np.cos, 2.5),
    "tan": (np.tan, 5),
    "exp2": (np.exp2, 1),
    "log2": (np.log2, 3),
    "log1p": (np.log1p, 3),
    "expm1": (np.expm1, 3),
    "erfc": (np.vectorize(math.erfc), 6),
}
# These give 0 for a result that would be subnormal.
FLUSHED = {"exp", "sigmoid", "erfc"}


def every_kind_of_float():
    """About 128 floats of each sign and exponent."""
    return np.arange(0, 2**32, 65521).astype(np.uint32).view(np.float32)


def apply(names, *arrays, targets=("host",)):
    """The result of each function, from one model."""
    t = h.tensor(arrays[0])
    operands = [f"%x{number}" for number in range(len(arrays))]
    lines = [
        f"%{name} = tosa.sigmoid %x0 : ({t}) -> {t}"
        if name == "sigmoid"
        else f"%{name} = math.{name} {', '.join(operands)} : {t}"
        for name in names
    ]
    types = ", ".join([t] * len(names))
    model = f"""func.func @main({", ".join(f"{x}: {t}" for x in operands)}) -> ({types}) {{
      {" ".join(lines)}
      return {", ".join(f"%{name}" for name in names)} : {types}
    }}"""
    results = h.run_exactly(model, list(arrays), targets=targets)
    return results if len(names) > 1 else [results]


def check(name, found, exact, bound, *arguments):
    rounded = np.float32(exact)
    error = np.abs(found - exact) / np.spacing(np.abs(rounded))
    is_same = (found == rounded) | (np.isnan(found) & np.isnan(rounded))
    is_right = is_same | (error <= bound)
    if name in FLUSHED:
        is_right |= (np.abs(exact) < TINY) & (found == 0)
    wrong = np.flatnonzero(~is_right)[:5]
    assert not wrong.size, f"{name} of {[x[wrong] for x in arguments]}: {error[wrong]} ulp"


@h.case
def relative_errors_are_small_everywhere():
    ordinary = np.float32(np.linspace(-20, 20, 20001))
    zeros_of_sin_and_cos = np.float32(np.pi / 2 * np.arange(0, 100000, 7))
    # No float is closer to a multiple of pi / 2 than the first of these.
    corners = np.float32([16367173 * 2.0**72, 1, 0.5, 10, 88.72283, 87.33654, 2**17, np.inf])
    around = [np.nextafter(corners, np.float32(side)) for side in (0, np.inf)]
    special = np.concatenate([corners, *around])
    x = np.concatenate([every_kind_of_float(), ordinary, zeros_of_sin_and_cos, special, -special])
    results = apply(FUNCTIONS, x, targets=h.native_targets())
    for (name, (reference, bound)), found in zip(FUNCTIONS.items(), results, strict=True):
        check(name, found, reference(np.float64(x)), bound, x)


@h.case
def a_result_that_is_a_float_is_exact():
    whole = np.arange(-149.0, 128)
    x = np.float32([*SIGNED_ENDS, -1, *whole, *2**whole, *np.arange(4096) ** 2])
    positive = np.float64(np.where(x > 0, x, np.nan))
    is_end = (x == 0) | np.isinf(x)
    is_power = np.frexp(positive)[0] == 0.5
    is_square = np.float64(np.float32(np.sqrt(positive))) ** 2 == x
    is_exact = {
        "sqrt": is_square,
        "rsqrt": is_square & is_power,
        "exp2": np.isin(x, whole),
        "log": x == 1,
        "log2": is_power,
        "log1p": x == -1,
    }
    for (name, (reference, _)), found in zip(FUNCTIONS.items(), apply(FUNCTIONS, x), strict=True):
        exact = np.float32(reference(np.float64(x)))
        chosen = (is_end | is_exact.get(name, False)) & ~np.isnan(exact)
        h.assert_same(found[chosen], exact[chosen], f"for {name}")


@h.case
def powers_have_small_relative_errors():
    random = h.generator()
    logarithms = [random.uniform(-149, 128, 20000), random.uniform(-1, 1, 20000)]
    logarithms.append(random.uniform(-1, 1, 20000) * 2 ** random.uniform(-22, 0, 20000))
    x = np.float32(np.exp2(np.concatenate(logarithms)))
    y = np.float32(random.uniform(-155, 130, x.size) / np.log2(np.float64(x)))
    x, y = np.concatenate([x, x, -x]), np.concatenate([y, y % 16, np.round(y)])
    [found] = apply(["powf"], x, y, targets=h.native_targets())
    check("pow", found, np.float64(x) ** y, 3, x, y)


@h.case
def a_constant_exponent_gives_the_same_bytes():
    x = np.float32([*every_kind_of_float(), *SIGNED_ENDS, 1, -1])
    exponents = [-3, -2, -1, -0.5, 0, 0.5, 0.75, 1, 1.5, 4, 5, 6, 1e30, np.inf, np.nan]
    g = Graph()
    base = g.input(x)
    powers = [g.op("qopt.elementwise pow", [base, g.constant(np.float32(y))], x) for y in exponents]
    found = h.run_exactly(g.text(*powers), x, targets=h.native_targets())
    xs, ys = np.tile(x, len(exponents)), np.float32(exponents).repeat(x.size)
    h.assert_same([np.concatenate(found)], apply(["powf"], xs, ys))
    check("pow", np.concatenate(found), np.float64(xs) ** ys, 3, xs, ys)


@h.case
def a_power_that_is_a_float_is_exact():
    # (r^q)^(p/q) is r^p, and each such power comes from an odd number times a power of two.
    triples = [
        (float(odd**q) * 2.0 ** (k * q), p / q, float(odd**p) * 2.0 ** (k * p))
        for q in (1, 2, 4, 8)
        for p in range(1, 16)
        for odd in range(1, min(4097, int(2 ** (24 / max(p, q))) + 1), 2)
        for k in (-149 // max(p, q) + 1, -3, 0, 1, 103 // max(p, q))
    ]
    triples += [(2.0**k, n / k, 2.0**n) for k in (-8, -1, 1, 2, 64) for n in range(-149, 128)]
    triples += [(-3, 15, -(3**15)), (10, 10, 10**10), (169, 0.5, 13), (1369, 0.5, 37)]
    x, y, exact = np.float32(triples).T.copy()
    h.assert_same(apply(["powf"], x, y), [exact])


h.main()
