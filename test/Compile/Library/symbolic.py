# RUN: %python %s %t
# One library at many sizes. test/unit/Kernels sweeps each kind of op, and
# test/Quantize/Annotate has attention.
import harness as h
import libraries as lib
import numpy as np

TINY = (h.ROOT / "test/Tools/Driver/Inputs/tiny.mlir").read_text()


def refuses(library, data, saying):
    h.fails("run", library, "--data", h.data_file(data), "-o", "y.npz", saying=saying)


@h.case
def batches_of_any_size():
    x = h.normal(7, 4, 4, 2)
    model = h.quantize(TINY.replace("1x4x4x2", "?x4x4x2"), x)
    library = lib.compile_model(model, "batch")
    expected = h.run(model, x, "--reference")
    h.assert_same(h.run(library, x), expected)
    # Unlike `qopt run`, this hands the library the whole batch.
    assert lib.run_here(library, x) == lib.pack(expected)
    h.qopt("bench", library, "--shape", "image=3x4x4x2", "--runs", 1)
    h.fails("bench", library, "--shape", "image=100000000000x4x4x2", saying="limit")


@h.case
def images_of_any_size():
    model = h.quantize(TINY.replace("1x4x4x2", "?x?x?x2"), h.normal(2, 4, 4, 2))
    library = lib.compile_model(model, "images")
    for shape in [(1, 1, 1), (2, 16, 16), (3, 29, 31), (0, 4, 4)]:
        x = h.normal(*shape, 2)
        assert lib.run_here(library, x) == lib.pack(h.run(model, x, "--reference")), shape
    refuses(library, h.normal(1, 4, 0, 2), ["conv 'conv", "window is larger"])


@h.case
def sizes_as_operands():
    model = """func.func @main(%x: tensor<?xi64>) -> (tensor<?x3xi64>, tensor<2xi64>) {
      %0 = arith.constant 0 : index
      %2 = arith.constant 2 : index
      %length = tensor.dim %x, %0 : tensor<?xi64>
      %first = arith.subi %length, %2 : index
      %places = qopt.iota [%first, %length] : tensor<?xi64>
      %sum = qopt.elementwise add %x, %places : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
      %rows = qopt.reshape %sum to [-1, 3] : tensor<?xi64> to tensor<?x3xi64> loc("rows")
      %end = qopt.slice %x axis 0 [%first, 2] : tensor<?xi64> to tensor<2xi64> loc("end")
      %twice = qopt.elementwise add %end, %end : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
      return %rows, %twice : tensor<?x3xi64>, tensor<2xi64>
    }"""
    library = lib.compile_model(model, "sizes")
    for length in 3, 3000:
        x = np.arange(length) ** 2
        rows = (x + np.arange(length) + length - 2).reshape(-1, 3)
        h.assert_same(h.run(library, x), [rows, 2 * x[-2:]])
    refuses(library, np.arange(4), ["reshape 'rows'", "number of elements"])
    refuses(library, np.arange(0), ["slice 'end'", "outside"])


@h.case
def symbolic_axes_broadcast_or_are_refused():
    model = """!t = tensor<?x?xf32>
    func.func @main(%a: !t, %b: !t) -> (!t, !t) {
      %sum = qopt.elementwise add %a, %b : (!t, !t) -> !t loc("sum")
      %flipped = qopt.transpose %a [1, 0] : !t to !t
      %product = qopt.matmul %flipped, %b : (!t, !t) -> !t loc("product")
      return %sum, %product : !t, !t
    }"""
    library = lib.compile_model(model, "pair")
    for left, right in [((3, 37), (3, 37)), ((3, 37), (3, 1)), ((5, 1), (5, 9)), ((0, 2), (0, 2))]:
        data = [h.normal(*left), h.normal(*right)]
        h.assert_same(h.run(library, data), h.run(model, data, "--reference"))
    refuses(library, [h.normal(3, 4), h.normal(3, 5)], ["'sum'", "do not broadcast"])
    refuses(library, [h.normal(3, 4), h.normal(1, 4)], ["'product'", "differ in depth"])


@h.case
def one_row_of_a_layer_broadcasts_to_its_addend():
    weights = h.normal(5, 3)
    model = f"""!t = tensor<1x?x3xf32>
    func.func @main(%query: tensor<1x?x5xf32>, %rows: !t) -> (!t, !t) {{
      %w = qopt.constant dense<{weights.tolist()}> : tensor<5x3xf32>
      %y = qopt.matmul %query, %w : (tensor<1x?x5xf32>, tensor<5x3xf32>) -> !t
      %sum = qopt.elementwise add %y, %rows : (!t, !t) -> !t
      %shares = qopt.softmax %sum : !t
      return %sum, %shares : !t, !t
    }}"""
    quantized = h.quantize(model, [h.normal(1, 50, 5), h.normal(1, 50, 3)])
    library = lib.compile_model(quantized, "query")
    for queries, rows in (1, 4), (4, 1), (4, 4):
        data = [h.normal(1, queries, 5) / 2, h.normal(1, rows, 3) / 2]
        exact = data[0] @ weights + data[1]
        np.testing.assert_allclose(h.run(model, data)[0], exact, atol=1e-5)
        expected = h.run(quantized, data, "--reference")
        np.testing.assert_allclose(expected[0], exact, atol=0.2)
        h.assert_same(h.run(quantized, data), expected)
        h.assert_same(h.run(library, data), expected)


@h.case
def a_remainder_beside_zero_needs_a_stated_size():
    model = """func.func @main(%x: tensor<?x?x4xf32>) -> tensor<?xSIZExf32> {
      %0 = arith.constant 0 : index
      %count = tensor.dim %x, %0 : tensor<?x?x4xf32>
      %y = qopt.reshape %x to [%count, -1] : tensor<?x?x4xf32> to tensor<?xSIZExf32>
      return %y : tensor<?xSIZExf32>
    }"""
    stated, unstated, x = model.replace("SIZE", "8"), model.replace("SIZE", "?"), h.normal(0, 2, 4)
    expected = x.reshape(0, 8)
    assert lib.run_here(lib.compile_model(stated, "stated"), x) == lib.pack(expected)
    h.assert_same(h.run(stated, x), expected)
    refuses(lib.compile_model(unstated, "unstated"), x, ["-1 could be anything"])
    by_rows = unstated.replace("?x?x4", "?x2x4")
    assert lib.run_here(lib.compile_model(by_rows, "rows"), x) == lib.pack(expected)
    refuses(h.model_file(unstated), x, ["cannot tell what -1 stands for"])


h.main()
