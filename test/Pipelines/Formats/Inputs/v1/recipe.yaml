version: 1
activations: {type: u8, scheme: affine, method: mse}
weights: {type: i8, scheme: symmetric, granularity: tensor}
rules:
  - match: {name: "ad*"}
    quantize: false
  - match: {op: conv}
    allow_implicit_sharing: false
