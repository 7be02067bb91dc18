"""Each task's own measure, taken on files of outputs."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import task_errors
from .accuracy import first_output
from .process import progress, run
from .task_errors import Array, Errors
from .workspace import Workspace, digest, sources

# Takes the files to judge, then the float model's.
Measure = Callable[[Workspace, Sequence[Path], Path], list[Errors]]


@dataclass(frozen=True)
class Task:
    title: str
    measure: Measure


def _of_arrays(errors: Callable[[Array, Array], Errors]) -> Measure:
    def measure(_: Workspace, files: Sequence[Path], reference: Path) -> list[Errors]:
        expected = first_output(reference)
        return [errors(first_output(file), expected) for file in files]

    return measure


def _decoded_words(space: Workspace, files: Sequence[Path], reference: Path) -> list[Errors]:
    # Decoding is slow, so a text is kept for as long as the outputs that gave it stay the same.
    version = digest(sources("decode_text"))
    texts = {
        file: space.outputs / f"text-{version}-{hashlib.sha256(file.read_bytes()).hexdigest()}.json"
        for file in (reference, *files)
    }
    if missing := {text: file for file, text in texts.items() if not text.exists()}:
        progress(f"Decoding the outputs of {space.model.title}")
        worker = space.environment("export").worker("decode_text")
        output = run([*worker, space.model.source, space.evaluation, *missing.values()])
        for text, decoded in zip(missing, json.loads(output.last_line), strict=True):
            text.write_text(json.dumps(decoded))
    expected, *found = (
        [text.split() for text in json.loads(texts[file].read_text())]
        for file in (reference, *files)
    )
    return [task_errors.edits(each, expected) for each in found]


def voiced_frames(stream_frames: int) -> Task:
    errors = partial(task_errors.changed_frames, stream_frames=stream_frames)
    return Task("Frames changed, %", _of_arrays(errors))


DECODED_WORDS = Task("Word error rate, %", _decoded_words)
CTC_CHARACTERS = Task("Character error rate, %", _of_arrays(task_errors.characters))
NEIGHBOURS = Task("Neighbours lost, %", _of_arrays(task_errors.lost_neighbours))
MEL_DISTANCE = Task("Mel distance, dB", _of_arrays(task_errors.mel_distance))
MASK = Task("1 - mask IoU, %", _of_arrays(task_errors.mask_mismatch))
