"""Saves the models of `models.Graph`, and runs them in every way there is."""

import harness as h
import libraries as lib
import onnx
from onnx import helper


def save(g, *outputs, element=None):
    opsets = [helper.make_opsetid("", g.opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(g.proto, opset_imports=opsets)
    for name in outputs:
        port = model.graph.output.add(name=name)
        if element:
            port.type.tensor_type.elem_type = element
    path = h.fresh_path(".onnx")
    onnx.save(model, str(path))
    return path


def run_everywhere(model, data, *flags):
    """The output, which a library and an exported copy must give too."""
    found = h.run_exactly(model, data, *flags)
    h.assert_same(h.run(lib.compile_model(model, "model", *flags), data), found)
    h.qopt("export", model, "-o", "exported.onnx", *flags)
    h.assert_same(h.run("exported.onnx", data), found)
    return found
