"""Quantizes a small convolutional network with random weights, written as a JAX function."""

import jax
import numpy as np

import qopt

random = np.random.default_rng(0)
kernel = random.normal(0, 0.2, (16, 3, 3, 3)).astype(np.float32)
head = random.normal(0, 0.2, (16, 10)).astype(np.float32)


def classify(images: jax.Array) -> jax.Array:
    features = jax.nn.relu(jax.lax.conv(images, kernel, (2, 2), "SAME"))
    return features.mean((2, 3)) @ head


batches = [random.random((4, 3, 32, 32), np.float32) for _ in range(16)]
model = qopt.quantize(classify, batches)
print(model.summary)

(logits,) = qopt.Session(model).run(None, {"images": batches[0]})
print("largest difference from JAX:", abs(logits - classify(batches[0])).max())
