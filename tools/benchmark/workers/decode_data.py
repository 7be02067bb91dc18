"""Writes the runs that a model with state is calibrated, scored and timed on."""

import argparse
from pathlib import Path

import numpy as np
import onnxruntime
import transformers  # type: ignore[import-not-found, unused-ignore]

from .samples import Sample

PIECE, PIECES, CALIBRATION_PIECES, STEPS = 512, 4, 64, 32
FRAME, CONTEXT, RATE = 512, 64, 16000


def save_runs(folder: Path, runs: list[Sample]) -> None:
    folder.mkdir()
    for number, run in enumerate(runs):
        np.savez(folder / f"{number:04}.npz", allow_pickle=False, **run)


def tokens_after(past: int, ids: list[int]) -> Sample:
    return {
        "input_ids": np.array([ids]),
        "attention_mask": np.ones((1, past + len(ids)), np.int64),
        "position_ids": np.arange(past, past + len(ids))[None],
    }


def write_text(model: Path, texts: list[str], output: Path) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    known, ids = (tokenizer(text).input_ids for text in texts)
    for name, source, count in ("calibration", known, CALIBRATION_PIECES), ("pieces", ids, PIECES):
        starts = range(0, min(count, len(source) // PIECE) * PIECE, PIECE)
        save_runs(output / name, [tokens_after(0, source[at : at + PIECE]) for at in starts])
    steps = [tokens_after(at, ids[at : at + 1]) for at in range(PIECE, PIECE + STEPS)]
    save_runs(output / "steps", [tokens_after(0, ids[:PIECE]), *steps])


def run_file(path: Path, inputs: Sample) -> Sample:
    session = onnxruntime.InferenceSession(path)
    results = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    return dict(zip([each.name for each in session.get_outputs()], results, strict=True))


def make_sound(seconds: int) -> np.ndarray:
    """A buzz that swells and fades as syllables do. Speed does not depend on what is said."""
    time = np.arange(seconds * RATE) / RATE
    buzz = (time * 120 + 4 * np.sin(5 * time)) % 1 - 0.5
    return np.asarray(buzz * np.maximum(np.sin(9 * time), 0) / 3, np.float32)


def write_cross_attention(model: Path, texts: list[str], output: Path) -> None:
    """Each step has the keys and values that the first gives for the encoder's output."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    ids = tokenizer(texts[1][:4000]).input_ids
    inputs = {"input_ids": np.array([ids[:128]]), "attention_mask": np.ones((1, 128), np.int64)}
    if (model / "preprocessor_config.json").exists():
        extractor = transformers.AutoFeatureExtractor.from_pretrained(model)
        inputs = dict(extractor(make_sound(30), sampling_rate=RATE, return_tensors="np"))
    fixed = {"encoder_attention_mask": inputs["attention_mask"]} if len(inputs) > 1 else {}
    (states,) = run_file(model / "encoder_model.onnx", inputs).values()
    first = fixed | {"encoder_hidden_states": states, "input_ids": np.array([ids[:1]])}
    for name, array in run_file(model / "decoder_model.onnx", first).items():
        if ".encoder." in name:
            fixed[name.replace("present", "past_key_values")] = array
    save_runs(output / "steps", [fixed | {"input_ids": np.array([[i]])} for i in ids[: STEPS + 1]])


def write_frames(_: Path, __: list[str], output: Path) -> None:
    sound = make_sound(8)
    starts = range(0, len(sound) - FRAME - CONTEXT, FRAME)
    frames = [sound[None, at : at + CONTEXT + FRAME] for at in starts]
    save_runs(output / "steps", [{"input": each, "sr": np.array(RATE)} for each in frames])


def main() -> None:
    writers = {"text": write_text, "cross": write_cross_attention, "frames": write_frames}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=writers)
    parser.add_argument("model", type=Path, help="the folder of an export")
    parser.add_argument("output", type=Path, help="a folder to create")
    parser.add_argument("texts", type=Path, nargs=2, help="to calibrate and to evaluate on")
    options = parser.parse_args()
    options.output.mkdir()
    writers[options.family](
        options.model, [path.read_text() for path in options.texts], options.output
    )


if __name__ == "__main__":
    main()
