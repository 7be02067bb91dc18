# Weights and activations of 3 bits, where calibration alone is not enough.
version: 1
activations: {range: [0, 7]}
weights: {range: [-3, 3]}
