"""Writes two small fake-quantized models, and what PyTorch's training makes of them.

It needs PyTorch (2.10 made the files beside it), and test/Support on PYTHONPATH.
"""

from pathlib import Path

import harness as h
import numpy as np
import torch
import torch.nn.functional as nn
from graph import Graph, arrays
from torch.ao import quantization

SAMPLES, STEPS = 4, 3


class Twin:
    """Runs a model in PyTorch, on a batch, and writes its ops for a sample as MLIR.

    A value is a pair of those two. Images are channels-last in both.
    """

    def __init__(self):
        self.parameters, self.fake_quants, self.observers = [], [], []

    def start(self, batch):
        self.graph, self.used, self.observed = Graph(), 0, 0
        return self.graph.input(batch[:1]), torch.from_numpy(batch)

    def parameter(self, *shape, deviation=0.4):
        if self.used == len(self.parameters):
            self.parameters.append(torch.tensor(h.normal(*shape) * deviation, requires_grad=True))
        self.used += 1
        tensor = self.parameters[self.used - 1]
        return self.graph.constant(tensor.detach().numpy().copy()), tensor

    def op(self, name, operands, tensor, suffix=""):
        sample = tensor.detach().numpy()[:1]
        return self.graph.op(f"qopt.{name}", [x[0] for x in operands], sample, suffix), tensor

    def move(self, name, x, tensor, suffix):
        return self.graph.cast(f"qopt.{name}", x[0], tensor.detach().numpy()[:1], suffix), tensor

    def like(self, name, x, tensor, suffix=""):
        value = self.graph._value(x[0].array)
        self.graph.lines.append(f"{value.name} = qopt.{name} {x[0].name}{suffix} : {value.type}")
        return value, tensor

    def fake_quant(self, x, axis=None):
        if self.observed == len(self.fake_quants):
            if axis is None:
                spec = "u8<0:63>, method = moving_average"
                settings = {"observer": quantization.MovingAverageMinMaxObserver}
                settings |= {"quant_min": 0, "quant_max": 63}
            else:
                spec = f"i8<-15:15>, axis = {axis}"
                settings = {"observer": quantization.PerChannelMinMaxObserver, "ch_axis": axis}
                settings |= {"quant_min": -15, "quant_max": 15, "dtype": torch.qint8}
            self.observers.append(f"qopt.observer @obs{self.observed} #qopt.spec<{spec}>\n")
            self.fake_quants.append(quantization.FakeQuantize(**settings))
        number, self.observed = self.observed, self.observed + 1
        return self.like("fake_quant", x, self.fake_quants[number](x[1]), f", @obs{number}")

    def map(self, name, function, *operands):
        operands = [
            x if isinstance(x, tuple) else (self.graph.constant(np.float32(x)), torch.tensor(x))
            for x in operands
        ]
        return self.op(f"elementwise {name}", operands, function(*(x[1] for x in operands)))

    def conv(self, x, outputs, size, stride=1, groups=1):
        weight = self.fake_quant(self.parameter(outputs, size, size, x[1].shape[3] // groups), 0)
        bias = self.parameter(outputs)
        first = x[1].movedim(3, 1), weight[1].movedim(3, 1)
        y = nn.conv2d(*first, bias[1], stride, size // 2, 1, groups).movedim(1, 3)
        window = arrays(strides=[stride] * 2, dilations=[1, 1], padding=[size // 2] * 4)
        return self.op("conv", [x, weight, bias], y, f"{{{window}, groups = {groups}}}")

    def linear(self, x, outputs):
        weight = self.fake_quant(self.parameter(x[1].shape[-1], outputs), 1)
        bias = self.parameter(outputs)
        return self.op("matmul", [x, weight, bias], x[1] @ weight[1] + bias[1])

    def reshape(self, x, *shape):
        return self.move("reshape", x, x[1].reshape(-1, *shape), f"to {[1, *shape]}")

    def transpose(self, x, *axes):
        return self.move("transpose", x, x[1].permute(axes), str(list(axes)))


def convnet(t, x):
    """A stem, a ResNet block and a MobileNet block."""

    def relu(x):
        return t.fake_quant(t.map("relu", torch.relu, x))

    def relu6(x):
        return t.fake_quant(t.map("clamp", lambda x, *_: nn.relu6(x), x, 0.0, 6.0))

    x = relu(t.conv(t.fake_quant(x), 4, 3))
    window = arrays(window=[3, 3], strides=[2, 2], dilations=[1, 1], padding=[1] * 4)
    pooled = nn.max_pool2d(x[1].movedim(3, 1), 3, 2, 1).movedim(1, 3)
    x = t.op("pool max", [x], pooled, f"{{{window}}}")
    x = relu(t.map("add", torch.add, t.conv(x, 5, 3, 2), t.fake_quant(t.conv(x, 5, 1, 2))))
    x = relu6(t.conv(relu6(t.conv(x, 6, 1)), 6, 3, groups=6))
    x = t.op("reduce mean", [x], x[1].mean((1, 2), keepdim=True), "over [1, 2]")
    return t.linear(t.fake_quant(t.reshape(x, 6)), 3)


def encoder(t, ids):
    """An embedding, one BERT layer of two heads, and a classifier on the first token."""

    def norm(x):
        x = t.like("layer_norm", x, nn.layer_norm(x[1], [6]), " {epsilon = 1.0e-5 : f32}")
        return t.map("add", torch.add, t.map("mul", torch.mul, x, t.parameter(6)), t.parameter(6))

    def heads(x, *axes):
        return t.transpose(t.reshape(t.fake_quant(t.linear(x, 6)), 5, 2, 3), *axes)

    def matmul(lhs, rhs):
        return t.op("matmul", [lhs, rhs], lhs[1] @ rhs[1])

    table = t.parameter(7, 6)
    x = t.fake_quant(norm(t.op("gather", [table, ids], table[1][ids[1]], "axis 0")))
    scores = t.map("div", torch.div, matmul(heads(x, 0, 2, 1, 3), heads(x, 0, 2, 3, 1)), 3**0.5)
    shares = t.fake_quant(t.like("softmax", scores, scores[1].softmax(-1)))
    mixed = t.reshape(t.transpose(matmul(shares, heads(x, 0, 2, 1, 3)), 0, 2, 1, 3), 5, 6)
    x = norm(t.map("add", torch.add, t.linear(t.fake_quant(mixed), 6), x))
    wide = t.linear(t.fake_quant(x), 8)
    gate = t.map(
        "add", torch.add, t.map("erf", torch.erf, t.map("div", torch.div, wide, 2**0.5)), 1.0
    )
    gelu = t.map("mul", torch.mul, t.map("mul", torch.mul, wide, gate), 0.5)
    x = norm(t.map("add", torch.add, t.linear(t.fake_quant(gelu), 6), x))
    first = t.reshape(t.move("slice", x, x[1][:, :1], "axis 1 [0, 1]"), 6)
    return t.linear(t.fake_quant(t.map("tanh", torch.tanh, first)), 3)


def record(model, batch, make_optimizer):
    t, labels, losses = Twin(), np.int64([0, 2, 1, 2]), []
    path = Path(__file__).with_name(model.__name__)
    for step in range(STEPS):
        value, logits = model(t, t.start(batch))
        if step == 0:
            path.with_suffix(".mlir").write_text("".join(t.observers) + t.graph.text(value))
            optimizer = make_optimizer(t.parameters)
            decay = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: 1 - done / STEPS)
        loss = nn.cross_entropy(logits, torch.from_numpy(labels))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        decay.step()
        losses.append(loss.item())
    state = {f"parameter{n}": tensor.detach().numpy() for n, tensor in enumerate(t.parameters)}
    for number, module in enumerate(t.fake_quants):
        state[f"obs{number}.scale"] = module.scale.numpy()
        state[f"obs{number}.zero_point"] = module.zero_point.numpy()
    np.savez_compressed(
        path.with_suffix(".npz"), input0=batch, labels=labels, losses=losses, **state
    )


record(convnet, h.normal(SAMPLES, 8, 8, 2), lambda values: torch.optim.Adam(values, 0.01))
record(
    encoder,
    h.generator().integers(0, 7, (SAMPLES, 5)),
    lambda values: torch.optim.SGD(values, 0.1, momentum=0.9),
)
