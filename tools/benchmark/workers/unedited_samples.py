"""Makes samples of varied sizes for a model, by its inputs' names, with ONNX Runtime's outputs."""

import argparse
import textwrap
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
import transformers  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from . import data_parts, recordings
from .samples import Sample

CALIBRATED, COMPARED = 8, 2


def run(model: Path, inputs: Sample) -> Sample:
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    found = session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})
    return {port.name: array for port, array in zip(session.get_outputs(), found, strict=True)}


class Maker:
    """Makes the sample `number`. Each method gives the inputs of one family of models."""

    def __init__(self, options: argparse.Namespace, number: int) -> None:
        self.options, self.number = options, number
        self.folder: Path = options.model.parent
        self.random = np.random.default_rng(number)

    @cached_property
    def sentence(self) -> str:
        return data_parts.prose(self.options.sentences, self.number + 1)[-1]

    @cached_property
    def sound(self) -> recordings.Sound:
        return next(islice(recordings.utterances(self.options.speech), self.number, None))

    def photo(self, height: int, width: int, step: int) -> NDArray[np.float32]:
        with Image.open(self.options.photos[self.number]) as photo:
            resized = photo.convert("RGB").resize((width + step * (self.number % 2), height))
        return (np.asarray(resized, np.float32) / np.float32(255)).transpose(2, 0, 1)

    def detector(self) -> Sample:
        return {"image": self.photo(300, 320, 17)}

    def vision(self) -> Sample:
        pixels = (self.photo(224, 224, 56)[None] - 0.45) / 0.225
        return {"pixel_values": pixels, "pixel_mask": np.ones((1, 64, 64), np.int64)}

    def ocr(self) -> Sample:
        height = 48 if "_rec" in self.folder.name else 224
        page = Image.new("RGB", (320 + 64 * (self.number % 2), height), "white")
        lines = textwrap.fill(self.sentence, 20, max_lines=height // 36)
        ImageDraw.Draw(page).text((8, 6), lines, "black", font_size=26, spacing=10)
        return {"x": (np.asarray(page, np.float32) / 127.5 - 1).transpose(2, 0, 1)[None]}

    def text(self) -> Sample:
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.options.preprocessor)
        return dict(tokenizer(self.sentence, return_tensors="np"))

    def speech(self) -> Sample:
        extractor = transformers.AutoFeatureExtractor.from_pretrained(self.options.preprocessor)
        sound = self.sound[: 3 * recordings.RATE - 800 * self.number]
        return dict(extractor(sound, sampling_rate=recordings.RATE, return_tensors="np"))

    def decoder(self) -> Sample:
        """A step of greedy decoding. A merged decoder takes its cache in every other sample."""
        config = transformers.AutoConfig.from_pretrained(self.folder)
        source = self.text() if config.model_type == "t5" else self.speech()
        (states,) = run(self.folder / "encoder_model.onnx", source).values()
        inputs = {
            "input_ids": np.array([[config.decoder_start_token_id]], np.int64),
            "encoder_hidden_states": states,
            "encoder_attention_mask": np.ones(states.shape[:2], np.int64),
        }
        for _ in range(4 + self.number % 3):
            outputs = run(self.folder / "decoder_model.onnx", inputs)
            token = outputs["logits"][:, -1:].argmax(-1)
            inputs["input_ids"] = np.concatenate([inputs["input_ids"], token], 1)
        name = self.options.model.name
        has_past = "with_past" in name or ("merged" in name and self.number % 2 == 1)
        if has_past:
            inputs["input_ids"] = token
        cache = {key.replace("present", "past_key_values"): v for key, v in outputs.items()}
        return inputs | cache | {"use_cache_branch": np.array([has_past])}

    def frames(self) -> Sample:
        """Frames from the middle of 16 streams, at 16 kHz or, in every fourth, at 8 kHz."""
        step = 2 if self.number % 4 == 1 else 1
        windows = np.lib.stride_tricks.sliding_window_view(self.sound[::step], 576 // step)
        starts = self.random.integers(0, len(windows) - 2048, 16)
        inputs: Sample = {"state": np.zeros((2, 16, 128), np.float32)}
        inputs["sr"] = np.array(recordings.RATE // step)
        for frame in range(4):
            inputs["input"] = windows[starts + frame * 512 // step]
            if frame < 3:
                inputs["state"] = run(self.options.model, inputs)["stateN"]
        return inputs

    def phonemes(self) -> Sample:
        ids = np.pad(self.random.integers(43, 120, (1, 8 + self.number)), [(0, 0), (1, 1)])
        # Without noise, two runtimes can be compared.
        piper: Sample = {"input": ids, "input_lengths": np.array([ids.size])}
        piper["scales"] = np.array([0, 1, 0], np.float32)
        style = self.random.standard_normal((1, 256), np.float32) / 10
        return piper | {"input_ids": ids, "style": style, "speed": np.ones(1, np.float32)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family")
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path, help="a folder to create")
    parser.add_argument("--preprocessor", required=True)
    parser.add_argument("--photos", type=Path, nargs="+", required=True)
    for name in "--sentences", "--speech":
        parser.add_argument(name, type=Path, required=True)
    options = parser.parse_args()
    names = [port.name for port in ort.InferenceSession(options.model).get_inputs()]
    (options.output / "calibration").mkdir(parents=True)
    for number in range(COMPARED + CALIBRATED):
        made = getattr(Maker(options, number), options.family)()
        inputs: dict[str, Any] = {name: made[name] for name in names}
        if number >= COMPARED:
            np.savez(options.output / "calibration" / f"{number}.npz", **inputs)
            continue
        outputs: dict[str, Any] = run(options.model, inputs)
        np.savez(options.output / f"inputs-{number}.npz", **inputs)
        np.savez(options.output / f"outputs-{number}.npz", **outputs)


if __name__ == "__main__":
    main()
