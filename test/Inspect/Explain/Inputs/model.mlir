!t = tensor<2x2xf32>
func.func @main(%x: !t {qopt.name = "x"}) -> !t {
  %w = qopt.constant dense<[[1.0, -2.0], [0.5, 4.0]]> : !t
  %v = qopt.constant dense<[[3.0, 1.0], [-1.0, 2.0]]> : !t
  %0 = qopt.matmul %x, %w : (!t, !t) -> !t loc("body")
  %1 = qopt.elementwise relu %0 : (!t) -> !t loc("relu")
  %2 = qopt.pad %1 [0, 0, 2, 0] : !t to tensor<4x2xf32> loc("pad")
  %3 = qopt.elementwise sin %2 : (tensor<4x2xf32>) -> tensor<4x2xf32> loc("wave")
  %4 = qopt.slice %3 axis 0 [1, 2] : tensor<4x2xf32> to !t loc("cut")
  %5 = qopt.matmul %4, %v : (!t, !t) -> !t loc("head")
  return %5 : !t
}
