# RUN: %python %s %t
import harness as h
import numpy as np

MODEL, CALIBRATION = h.FASHION / "model.mlir", h.FASHION / "calibration.npz"
EXPECTED, TEST = np.load(h.FASHION / "expected.npz"), np.load(h.FASHION / "test.npz")


@h.case
def float_logits_match_pytorch():
    outputs = h.run_named(MODEL, EXPECTED["image"])
    assert list(outputs) == ["logits"]
    # Two orders of float32 sums differ by about 2^-20, or 120 dB.
    h.assert_sqnr(outputs["logits"], EXPECTED["logits"], 100)


@h.case
def int8_keeps_the_accuracy():
    model = h.quantize(MODEL, CALIBRATION, "--strict")
    logits = h.run(model, TEST["image"])
    # The float model gets 92% of these right.
    assert np.mean(logits.argmax(1) == TEST["labels"]) >= 0.91
    h.assert_sqnr(logits[:16], EXPECTED["logits"], 30)
    assert model.stat().st_size < MODEL.stat().st_size / 3


@h.case
def same_bytes_on_each_target_and_thread_count():
    model, images = h.quantize(MODEL, EXPECTED["image"]), EXPECTED["image"][:2]
    expected = h.run_exactly(model, images, "--threads", 1, targets=h.native_targets())
    h.assert_same(h.run(model, images, "--threads", 3), expected)


h.main()
