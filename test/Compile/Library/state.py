# REQUIRES: onnx
# RUN: %python %s %t
"""Ports that --carry makes state, and outputs that --last shortens."""

import ctypes

import harness as h
import libraries as lib
import numpy as np
from decoders import CARRY, Builder, Decoder, in_pieces
from onnx import TensorProto, helper

BAD_SHAPE, BAD_INDEX = 4, 5


class Context:
    """A decoder's library, through its C API."""

    def __init__(self, library, vocabulary, threads=2):
        self.api, self.vocabulary = ctypes.CDLL(f"./{library}"), vocabulary
        self.handle = ctypes.c_void_p()
        assert self.api.qopt_create(threads, ctypes.byref(self.handle)) == 0

    def run(self, ids, sets_shapes=True):
        """The logits, or the status of the failure."""

        def list_of(array):
            return (ctypes.c_void_p * 1)(array.ctypes.data)

        ids, shape = np.ascontiguousarray(ids), np.int64(ids.shape)
        logits = np.empty((*ids.shape, self.vocabulary), np.float32)
        status = sets_shapes and self.api.qopt_set_shapes(self.handle, list_of(shape))
        return status or self.api.qopt_run(self.handle, list_of(ids), list_of(logits)) or logits

    def run_pieces(self, ids, cuts):
        assert self.api.qopt_reset(self.handle) == 0
        return np.concatenate([self.run(piece) for piece in np.split(ids, cuts, axis=1)], axis=1)


def quantized(decoder, *flags):
    path = h.fresh_path(".mlirbc")
    h.qopt("quantize", decoder.save(), "--weights", "int4", "-o", path, *flags)
    return path


@h.case
def each_spelling_of_attention_appends_in_place():
    for style, groups in ("scaled_factors", 2), ("selected", 4), ("added", 1):
        decoder = Decoder(style, groups=groups)
        model, ids = decoder.save(), decoder.draw_ids(2, 70)
        assert "copied" not in h.qopt("compile", model, *CARRY, "-o", f"lib{style}.so").stderr
        logits = Context(f"lib{style}.so", decoder.vocabulary).run_pieces(ids, [9, 10, 65])
        h.assert_sqnr(logits, decoder.expected(ids), 100)


@h.case
def a_cache_that_must_be_copied_says_so():
    decoder = Decoder("unknown")
    ids = decoder.draw_ids(1, 12)
    assert "is copied" in h.qopt("compile", decoder.save(), *CARRY, "-o", "libcopied.so").stderr
    logits = Context("libcopied.so", decoder.vocabulary).run_pieces(ids, [5, 6])
    h.assert_sqnr(logits, decoder.expected(ids), 100)


@h.case
def logits_depend_on_neither_the_split_nor_the_threads_nor_the_target():
    decoder = Decoder()
    ids = decoder.draw_ids(1, 300)
    recipe = h.fresh_path(".yaml")
    recipe.write_text("version: 1\ncache: {type: i8}")
    for name, flags in ("floats", []), ("codes", ["--recipe", recipe]):
        model = quantized(decoder, *flags)
        whole = h.run(model, ids, *CARRY, "--reference")
        h.assert_sqnr(whole, decoder.expected(ids), 12)
        for threads, target in enumerate(h.native_targets(), 1):
            library = lib.compile_model(model, f"{name}{threads}", *CARRY, "--target", target)
            context = Context(library, decoder.vocabulary, threads)
            for cuts in [], [1, 2, 5, 64, 129], range(1, 300):
                h.assert_same(context.run_pieces(ids, cuts), whole, f"{name} on {target}")


@h.case
def a_rounded_cache_is_near_the_float_one_and_needs_no_carry():
    decoder = Decoder()
    model, ids = decoder.save(), decoder.draw_ids(1, 20)
    recipe = h.fresh_path(".yaml")
    recipe.write_text(
        "version: 1\ncache: {type: i8}\nrules: [{match: {op: matmul}, quantize: false}]"
    )
    h.qopt("quantize", model, "--recipe", recipe, "-o", "rounded.mlir")
    carried = h.run("rounded.mlir", ids, *CARRY)
    assert 30 < h.sqnr(carried, decoder.expected(ids)) < 70
    empty = np.zeros((1, decoder.groups, 0, decoder.width), np.float32)
    h.assert_same(h.run("rounded.mlir", [ids, *[empty] * 4])[0], carried)


@h.case
def the_jit_the_interpreter_and_a_library_agree():
    decoder = Decoder()
    model, ids = quantized(decoder), decoder.draw_ids(2, 30)
    steps, flags = in_pieces(ids, [20, 21, 29]), [*CARRY, "--last", "logits:1"]
    found = h.run_exactly(model, steps, *flags)
    h.assert_same(h.run(lib.compile_model(model, "last", *flags), steps), found)
    whole = h.run(model, ids, *CARRY)
    h.assert_same(found, np.concatenate([whole[:, [end]] for end in (19, 20, 28, 29)]))
    h.qopt("bench", "liblast.so", "--data", steps, "--runs", 2)
    assert "append" in h.qopt("bench", model, *flags, "--profile", "--runs", 2).stdout


@h.case
def a_run_that_fails_leaves_the_state():
    decoder = Decoder()
    context = Context(lib.compile_model(quantized(decoder), "failing", *CARRY), decoder.vocabulary)
    ids = decoder.draw_ids(1, 9)
    whole = context.run_pieces(ids, [])
    context.run_pieces(ids[:, :7], [])
    assert context.run(np.int64([[3, decoder.vocabulary]])) == BAD_INDEX
    assert context.run(np.int64([[1], [2]])) == BAD_SHAPE
    h.assert_same(context.run(ids[:, 7:8]), whole[:, 7:8])
    h.assert_same(context.run(ids[:, 8:], sets_shapes=False), whole[:, 8:])
    assert context.run_pieces(np.int64([[1], [2]]), []).shape == (2, 1, decoder.vocabulary)


def recurrence(in_branch=False):
    """y = tanh(x W + state), which is also the next state."""
    b, weight = Builder(), h.normal(8, 8)
    state = b.input("state", [None, 8])
    y = b.Tanh(b.Add(b.MatMul(b.input("x", [None, 8]), weight), state))
    if in_branch:
        same = helper.make_graph(
            [helper.make_node("Identity", [y], ["same"])],
            "same",
            [],
            [helper.make_tensor_value_info("same", TensorProto.FLOAT, None)],
        )
        cut = helper.make_graph(
            [helper.make_node("Concat", [y, y], ["twice"], axis=0)],
            "twice",
            [],
            [helper.make_tensor_value_info("twice", TensorProto.FLOAT, None)],
        )
        y = b.If(b.Less(b.ReduceMax("x", keepdims=0), 1e9), then_branch=same, else_branch=cut)
    b.output("next", y)
    b.output("y", b.Neg(y))
    return b.save(), weight


def recur(steps, weight):
    states = [np.zeros_like(steps[0])]
    for x in steps:
        states.append(np.tanh(x @ weight + states[-1]))
    return np.float32(states)


@h.case
def a_state_of_fixed_size_starts_at_zeros_and_is_swapped():
    for in_branch in False, True:
        model, weight = recurrence(in_branch)
        steps, flags = h.normal(5, 3, 8), ["--carry", "next=state"]
        found = h.run_exactly(model, steps, *flags)
        h.assert_sqnr(found, -recur(steps, weight)[1:].reshape(15, 8), 100)
        h.assert_same(h.run(lib.compile_model(model, f"gru{in_branch}", *flags), steps), found)


@h.case
def calibration_sees_the_states_that_the_runs_give():
    model, _ = recurrence()
    steps, flags = h.normal(60, 1, 8), ["--carry", "next=state"]
    states = np.concatenate([np.zeros((1, 8), np.float32), -h.run(model, steps, *flags)[:-1]])
    by_hand = h.quantize(model, {"x": steps, "state": states[:, None]})
    assert h.quantize(model, {"x": steps[:, 0]}, *flags).read_text() == by_hand.read_text()


@h.case
def a_state_that_grows_at_its_outermost_axis_is_appended_to():
    b = Builder()
    seen = b.Concat(b.input("seen", [1, None, 3]), b.input("x", [1, None, 3]), axis=1)
    b.output("all", seen)
    b.output("sum", b.ReduceSum(seen, [1], keepdims=0))
    b.output("copy", b.Neg(seen))
    model, steps = b.save(), np.float32(h.generator().integers(0, 9, (40, 1, 700, 3)))
    flags = ["--carry", "all=seen", "--last", "copy:1"]
    assert "copied" not in h.qopt("compile", model, *flags, "-o", "libsums.so").stderr
    h.assert_same(h.run("libsums.so", steps), [steps.sum(2).cumsum(0)[:, 0], -steps[:, :, -1]])


@h.case
def mistakes_are_named():
    model = Decoder().save()
    for flag, value, phrase in [
        ("--carry", "present.*", "expected OUTPUT=INPUT"),
        ("--carry", "present.*=past.0.k", "one '*' in each"),
        ("--carry", "future.*=past.*", "no output matches; the model has 'logits'"),
        ("--carry", "present.*=old.*", "there is no input 'old.0.k'"),
        ("--carry", "logits=ids", "'logits' is float32"),
        ("--last", "logits", "expected OUTPUT:AXIS"),
        ("--last", "scores:1", "no such output"),
        ("--last", "logits:3", "has the shape"),
    ]:
        h.fails("compile", model, "-o", "libbad.so", flag, value, saying=phrase)
    h.fails("bench", model, *CARRY, *CARRY, saying="carried already")
    h.fails("bench", lib.compile_model(model, "plain"), *CARRY, saying="ports are settled")


h.main()
