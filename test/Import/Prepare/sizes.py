# RUN: %python %s %t
import harness as h
import numpy as np
from graph import arrays


def residual_chain(blocks):
    """Each block's size follows from two tensors, and the last is asked for."""
    window = arrays(strides=[1], dilations=[1], padding=[1, 1])
    body = "".join(
        f"""%c{n} = qopt.conv %x{n}, %w {{{window}}} : (!t, tensor<2x3x2xf32>) -> !t
        %x{n + 1} = qopt.elementwise add %c{n}, %x{n} : (!t, !t) -> !t
        """
        for n in range(blocks)
    )
    return f"""!t = tensor<1x?x2xf32>
    func.func @main(%x0: !t) -> tensor<1x?x1x2xf32> {{
      %w = qopt.constant dense<0.0> : tensor<2x3x2xf32>
      {body}
      %axis = arith.constant 1 : index
      %length = tensor.dim %x{blocks}, %axis : !t
      %y = qopt.reshape %x{blocks} to [1, %length, 1, 2] : !t to tensor<1x?x1x2xf32>
      return %y : tensor<1x?x1x2xf32>
    }}"""


@h.case
def a_long_chain_keeps_the_size_of_its_input():
    prepared = h.opt(residual_chain(200), "--qopt-prepare")
    assert prepared.count("tensor.dim") == 1 and "tensor.dim %arg0" in prepared
    x = h.normal(1, 9, 2)
    np.testing.assert_array_equal(h.run(prepared, x), x[:, :, None])


h.main()
