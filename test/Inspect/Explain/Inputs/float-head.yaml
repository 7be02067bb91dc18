version: 1
activations: {method: minmax}
rules:
  - match: {name: head}
    quantize: false
