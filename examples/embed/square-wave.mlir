// sin x + sin 3x / 3 + sin 5x / 5 + sin 7x / 7, for any number of x.
func.func @main(%x: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %frequencies = tiny.constant dense<[[1.0], [3.0], [5.0], [7.0]]> : tensor<4x1xf32>
  %phases = tiny.constant dense<0.0> : tensor<4xf32>
  %amplitudes = tiny.constant dense<[[1.0, 0.333333, 0.2, 0.142857]]> : tensor<1x4xf32>
  %offset = tiny.constant dense<0.0> : tensor<1xf32>
  %angles = tiny.linear %x, %frequencies, %phases
      : (tensor<?x1xf32>, tensor<4x1xf32>, tensor<4xf32>) -> tensor<?x4xf32> loc("angles")
  %waves = tiny.sin %angles : tensor<?x4xf32> loc("waves")
  %sum = tiny.linear %waves, %amplitudes, %offset
      : (tensor<?x4xf32>, tensor<1x4xf32>, tensor<1xf32>) -> tensor<?x1xf32> loc("sum")
  return %sum : tensor<?x1xf32>
}
