# RUN: %python %s %t
"""The rule for any generic: its maps, its body and its reductions."""

import harness as h
import numpy as np
from Inputs.spelling import Model

SUM = "%r0 = arith.addf %x0, %out0 : f32"


@h.case
def maps_transpose_and_broadcast():
    m = Model()
    x, y = m.input(h.normal(2, 3, 4)), m.input(h.normal(1, 3))
    expected = np.tile((x.array - y.array.T).transpose(1, 2, 0)[:, None], (1, 5, 1, 1))
    body = "%r0 = arith.subf %x0, %x1 : f32"
    m.check(m.generic("a b c, 0 b -> b d c a", [x, y], body, expected), ops="sub broadcast")


@h.case
def other_maps_are_lookups():
    m = Model()
    x = m.input(h.normal(6, 6))
    m.check(
        m.generic("a a -> a", [x], "", x.array.diagonal()),
        m.generic("2 a -> a", [x], "", x.array[2]),
        m.generic("0 a -> a", [x], "", x.array[0]),
        m.generic("5-a b*2 -> a b", [x], "", x.array[::-1, ::2]),
    )


@h.case
def float_comparisons_know_nan():
    m = Model()
    a, b = np.float32([1, 2, 3, np.nan, 1]), np.float32([2, 2, 2, 2, np.nan])
    x, y = m.input(a), m.input(b)
    unordered = np.isnan(a + b)
    ordered = {"eq": a == b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}
    ordered["ne"] = (a < b) | (a > b)
    cases = {f"o{name}": holds for name, holds in ordered.items()}
    cases |= {f"u{name}": holds | unordered for name, holds in ordered.items()}
    cases |= {"ord": ~unordered, "uno": unordered}
    m.check(*(m.map(f"%r0 = arith.cmpf {p}, %x0, %x1 : f32", r, x, y) for p, r in cases.items()))


@h.case
def integer_arithmetic():
    m = Model()
    a, b = np.int64([7, -7, 7, -7, 6, 2]), np.int64([2, 2, -2, -2, -3, 2])
    x, y = m.input(a), m.input(b)
    cases = {"divsi": np.int64(a / b), "floordivsi": a // b, "remsi": np.fmod(a, b)}
    cases |= {"cmpi slt,": a < b, "cmpi sge,": a >= b, "cmpi ne,": a != b}
    results = [m.map(f"%r0 = arith.{op} %x0, %x1 : i64", r, x, y) for op, r in cases.items()]
    m.check(*results, m.map(f"%r0 = arith.shli %x0, {m.scalar(3, 'i64')} : i64", a * 8, x))


@h.case
def casts_know_their_sign():
    m = Model()
    x = m.input(np.int8([-56, 5]))
    m.check(
        m.map("%r0 = arith.uitofp %x0 : i8 to f32", np.float32([200, 5]), x),
        m.map("%r0 = arith.sitofp %x0 : i8 to f32", np.float32([-56, 5]), x),
    )


@h.case
def math_functions():
    m = Model()
    a = np.float32([0.1, 0.5, 1.2])
    x = m.input(a)
    cases = {"rsqrt": a**-0.5, "log1p": np.log1p(a), "expm1": np.expm1(a), "exp2": np.exp2(a)}
    cases |= {"log2": np.log2(a), "tan": np.tan(a), "roundeven": np.round(a)}
    results = [m.map(f"%r0 = math.{name} %x0 : f32", r, x) for name, r in cases.items()]
    m.check(*results, m.op(f"math.exp {x} : $", np.exp(a)))


@h.case
def maxnum_passes_over_nan():
    m = Model()
    x = m.input(np.float32([[1, np.nan], [np.nan, -3]]))
    y = np.float32([1, -3])
    body = "%r0 = arith.maxnumf %x0, %out0 : f32"
    m.check(
        m.generic("a b -> a", [x], body, y, [m.fill(np.nan, y)]),
        m.map(f"%r0 = arith.maxnumf %x0, {m.scalar(0)} : f32", np.fmax(x.array, 0), x),
    )


@h.case
def a_selected_extreme_is_one_op():
    for predicate, chosen, other, formula, ops in [
        ("ugt", "%x0", "%x1", np.maximum, "max"),
        ("ult", "%x1", "%x0", np.maximum, "max"),
        ("ole", "%x0", "%x1", np.minimum, "min"),
        ("ogt", "%x0", "%x2", lambda a, b: np.where(a > b, a, -a), "neg less select"),
    ]:
        m = Model()
        x, y = m.input(h.normal(8)), m.input(h.normal(8))
        body = f"""%x2 = arith.negf %x0 : f32
                   %c = arith.cmpf {predicate}, %x0, %x1 : f32
                   %r0 = arith.select %c, {chosen}, {other} : f32"""
        m.check(m.map(body, formula(x.array, y.array), x, y), ops=ops)


@h.case
def bounds_merge_into_a_relu_or_a_clamp():
    for low, high, ops in [(0, np.finfo(np.float32).max, "relu"), (0, 1, "clamp"), (1, 0, "clamp")]:
        m = Model()
        x = m.input(3 * h.normal(16))
        body = f"""%t = arith.minimumf %x0, {m.scalar(high)} : f32
                   %r0 = arith.maximumf {m.scalar(low)}, %t : f32"""
        m.check(m.map(body, np.maximum(np.minimum(x.array, high), low), x), ops=ops)


@h.case
def reductions_start_from_outs():
    m = Model()
    x, start = m.input(h.normal(2, 3, 4, 5)), m.input(h.normal(5, 1, 3))
    y = x.array.sum((0, 2)).T[:, None] + start.array
    m.check(m.generic("a b c d -> d 0 b", [x], SUM, y, [start]), ops="reduce reduce add")


@h.case
def a_term_that_ignores_a_loop_counts_each_time():
    m = Model()
    x, shape = m.input(h.normal(3)), m.input(h.normal(3, 4))
    m.check(m.generic("a, a b -> a", [x, shape], SUM, 4 * x.array, [m.fill(0, x.array)]))


@h.case
def all_and_any():
    m = Model()
    x = m.input(np.array([[0, 0], [0, 1], [1, 1]], bool))
    for op, start, y in [("andi", 1, x.array.all(1)), ("ori", 0, x.array.any(1))]:
        body = f"%r0 = arith.{op} %x0, %out0 : i1"
        m.check(m.generic("a b -> a", [x], body, y, [m.fill(start, y)]))


@h.case
def argmax_takes_the_first_of_equals():
    for predicate in ["ogt", "oge"]:
        m = Model()
        x = m.input(np.float32([[1, 5, 5, 2], [7, 0, 7, 7], [0, 1, 2, 3]]))
        body = f"""%i = linalg.index 1 : index
                   %n = arith.index_cast %i : index to i64
                   %r0 = arith.maximumf %x0, %out0 : f32
                   %c = arith.cmpf {predicate}, %x0, %out0 : f32
                   %r1 = arith.select %c, %n, %out1 : i64"""
        y = [x.array.max(1), x.array.argmax(1)]
        results = m.generic("a b -> a, a", [x], body, y, [m.fill(-np.inf, y[0]), m.fill(0, y[1])])
        if predicate == "ogt":
            m.check(*results)
        else:
            m.refuses(results[1], "linalg.generic")


@h.case
def an_embedding_is_one_gather():
    m = Model(batch=2)
    ids, table = m.input(np.int64([[4, 0, 1], [2, 2, 3]])), m.constant(h.normal(5, 4))
    body = f"""%row = arith.index_cast %x0 : i64 to index
               %column = linalg.index 2 : index
               %ok = arith.cmpi slt, %row, {m.scalar(5, "index")} : index
               cf.assert %ok, "index must be smaller than dim size"
               %r0 = tensor.extract {table}[%row, %column] : {table.type}"""
    m.check(m.generic("a b -> a b c", [ids], body, table.array[ids.array]), ops="gather")


@h.case
def indices_that_share_a_loop():
    m = Model()
    x, ids = m.input(h.normal(2, 5)), m.input(np.int64([[4, 0, 1], [2, 2, 3]]))
    body = f"""%row = linalg.index 0 : index
               %column = arith.index_cast %x0 : i64 to index
               %r0 = tensor.extract {x}[%row, %column] : {x.type}"""
    m.check(m.generic("a b -> a b", [ids], body, np.take_along_axis(x.array, ids.array, 1)))


@h.case
def a_symbolic_size_may_be_data():
    m = Model(batch=5)
    x = m.input(h.normal(5, 2))
    body = """%n = arith.index_cast %batch : index to i64
              %f = arith.sitofp %n : i64 to f32
              %r0 = arith.divf %x0, %f : f32"""
    m.check(m.map(body, x.array / 5, x))


@h.case
def what_cannot_be_expressed_is_named():
    m = Model()
    x = m.input(h.normal(2, 3))
    y = x.array.prod(1)
    m.refuses(m.map("%r0 = math.atan %x0 : f32", x.array, x), "linalg.generic")
    body = f"""%i = linalg.index 0 : index
               %all = math.exp {x} : {x.type}
               %r0 = tensor.extract %all[%i, %i] : {x.type}"""
    m.refuses(m.map(body, x.array, x), "linalg.generic")
    body = "%r0 = arith.mulf %x0, %out0 : f32"
    m.refuses(m.generic("a b -> a", [x], body, y, [m.fill(1, y)]), "linalg.generic")
    body = "%t = arith.addf %x0, %out0 : f32\n%r0 = arith.addf %t, %out0 : f32"
    m.refuses(m.generic("a b -> a", [x], body, y, [m.fill(0, y)]), "linalg.generic")


h.main()
