# RUN: %python %s %t
"""The ops that visit elements in order, against NumPy, at static and symbolic sizes."""

import harness as h
import libraries as lib
import numpy as np


def symbolic(array):
    return h.tensor(array).replace(str(array.shape[0]), "?", 1)


def check(op, inputs, expected):
    """`op` reads %0, %1 and so on. Each port's first axis is static, and then symbolic."""
    for name in h.tensor, lambda array: symbolic(array) if array.ndim else h.tensor(array):
        types = ", ".join(map(name, inputs))
        arguments = ", ".join(f"%{number}: {name(x)}" for number, x in enumerate(inputs))
        model = f"""func.func @main({arguments}) -> {name(expected)} {{
          %y = qopt.{op} : ({types}) -> {name(expected)}
          return %y : {name(expected)}
        }}"""
        if name is h.tensor:
            found = h.run_exactly(model, inputs, targets=h.native_targets())
        else:
            found = h.run(lib.compile_model(model, "ordered"), inputs)
        h.assert_same(found, expected, op)


def integers(high, *shape, dtype=np.int64):
    return h.generator().integers(-high, high, shape).astype(dtype)


@h.case
def running_sums_and_products():
    for x in h.normal(3, 5, 37), integers(100, 3, 5, 37, dtype=np.int8), integers(9, 2, 40, 1):
        check("cumulative add %0 axis 1", [x], np.cumsum(x, 1, x.dtype))
        check("cumulative mul %0 axis 2", [x], np.cumprod(x, 2, x.dtype))


@h.case
def later_updates_follow_earlier_ones():
    functions = {"": lambda _, y: y, "by add": np.add, "by mul": np.multiply, "by max": np.maximum}
    for columns in 1, 21:
        x, indices, updates = h.normal(6, columns), integers(6, 15), h.normal(15, columns)
        for clause, function in functions.items():
            expected = x.copy()
            for index, row in zip(indices, updates, strict=True):
                expected[index] = function(expected[index], row)
            check(f"scatter %0, %1, %2 {clause}", [x, indices, updates], expected)


@h.case
def an_update_out_of_range_is_an_error():
    model = h.model_file("""!t = tensor<2x1xf32>
    func.func @main(%x: !t, %at: tensor<2xi64>) -> !t {
      %y = qopt.scatter %x, %at, %x : (!t, tensor<2xi64>, !t) -> !t loc("put")
      return %y : !t
    }""")
    for index in 2, -3, 2**63 - 1:
        data = h.data_file([h.normal(2, 1), np.int64([0, index])])
        for flags in [], ["--reference"]:
            arguments = ["run", model, "--data", data, "-o", "y.npy", *flags]
            h.fails(*arguments, saying=["scatter 'put'", "out of range"])


@h.case
def the_largest_come_first_and_ties_keep_their_order():
    for dtype in np.float32, np.uint8, np.int64:
        for length, count in (1, 1), (9, 9), (150, 1), (150, 20):
            x = integers(12, 3, length, dtype=dtype)
            expected = np.argsort(-x.astype(np.float64), kind="stable")[:, :count]
            check(f"top_k %0 [{count}]", [x], expected)


@h.case
def nan_is_largest_and_zeros_are_equal():
    x = np.float32([[-0.0, np.inf, -np.nan, 0.0, -np.inf, np.nan, -1e-45]])
    check("top_k %0 [7]", [x], np.int64([[2, 5, 1, 0, 3, 6, 4]]))


def suppress(boxes, eligible, threshold, limit):
    areas = np.prod(boxes[2:] - boxes[:2], 0)
    kept = np.zeros_like(eligible)
    for number in np.flatnonzero(eligible):
        box = boxes[:, number, None]
        sides = np.minimum(boxes[2:], box[2:]) - np.maximum(boxes[:2], box[:2])
        shared = np.prod(sides.clip(0), 0)
        overlaps = shared / (areas + areas[number] - shared)
        kept[number] = kept.sum() < limit and not (overlaps[kept] > threshold).any()
    return kept


@h.case
def a_kept_box_suppresses_later_ones():
    corners = h.normal(3, 2, 70)
    boxes = np.concatenate([corners, corners + 0.5 + abs(h.normal(3, 2, 70))], 1)
    eligible = h.normal(3, 70) < 1
    for limit in 0, 5, 1000:
        scalars = [np.array(0.3, np.float32), np.array(limit)]
        expected = np.array([suppress(*row, *scalars) for row in zip(boxes, eligible, strict=True)])
        check("suppress %0, %1, %2, %3", [boxes, eligible, *scalars], expected)
    assert 15 < expected.sum() < eligible.sum() - 15


@h.case
def functions_of_bits():
    functions = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    for dtype in np.uint8, np.int64:
        x, y = integers(2**40, 2, 3, 37, dtype=dtype)
        for name, function in functions.items():
            check(f"elementwise bit_{name} %0, %1", [x, y], function(x, y))


h.main()
