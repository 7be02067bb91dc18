"""What each refinement adds to the default, judged on calibration data alone."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import markdown
from .accuracy import sqnr
from .process import progress, run
from .workspace import Workspace

DEFAULTS = ("unround_scores", "scale_channels", "smooth", "fit_weight_ranges", "correct_bias")
EXTRAS = ("choose_ranges", "equalize", "round_weights")
# Each row's recipe differs from the default in this.
ROWS = {
    "The default": "",
    "`refine: false`": "refine: false",
    **{f"Without `{name}`": f"refine: {{{name}: false}}" for name in DEFAULTS},
    **{f"With `{name}`": f"refine: {{{name}: true}}" for name in EXTRAS},
}


def _split(data: Path, folder: Path, batch: int, limit: int | None) -> tuple[Path, Path]:
    """Two thirds to calibrate on and a third to score, of at most `limit` samples."""
    with np.load(data) as file:
        arrays = dict(file)
    order = np.random.default_rng(0).permutation(len(next(iter(arrays.values()))))[:limit]
    third = max(len(order) // (3 * batch), 1) * batch
    fit, held = folder / "fit.npz", folder / "held.npz"
    for path, chosen in (fit, order[third : 3 * third]), (held, order[:third]):
        np.savez(path, **{name: array[chosen] for name, array in arrays.items()})
    return fit, held


def column(qopt: Path, model: Path, data: Path, batch: int, limit: int | None) -> list[float]:
    """The SQNR of each row."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fit, held = _split(data, folder, batch, limit)
        saved, recipe = folder / "statistics.json", folder / "recipe.yaml"
        quantized = folder / "quantized.mlirbc"
        exact, found = folder / "exact.npz", folder / "found.npz"
        run([qopt, "run", model, "--data", held, "-o", exact])

        figures: dict[int, float] = {}
        rows = []
        for setting in ROWS.values():
            source: list[str | Path] = ["--statistics", saved]
            if not saved.exists():
                source = ["--data", fit, "--save-statistics", saved]
            elif "round_weights" in setting:
                source = ["--data", fit]
            recipe.write_text(f"version: 1\n{setting}\n")
            run([qopt, "quantize", model, *source, "--recipe", recipe, "-o", quantized])
            # A pass that finds nothing to do leaves a model that is scored already.
            key = hash(quantized.read_bytes())
            if key not in figures:
                run([qopt, "run", quantized, "--data", held, "-o", found])
                figures[key] = sqnr(found, exact)
            rows.append(figures[key])
        return rows


def measure(qopt: Path, spaces: Sequence[Workspace], limit: int | None) -> str:
    # A larger batch has the same weights, so it would repeat a column.
    spaces = [space for space in spaces if space.model.batch == 1] or spaces
    columns = []
    for space in spaces:
        progress(f"Ablating {space.model.title}")
        columns.append(column(qopt, space.onnx, space.calibration, space.model.batch, limit))
    names = [space.model.title + (" (seeded weights)" if space.seeded else "") for space in spaces]
    rows = [
        [label, *(f"{figure:.1f}" for figure in figures)]
        for label, *figures in zip(ROWS, *columns, strict=True)
    ]
    return "## Ablation\n\n" + markdown.table(["SQNR, dB", *names], rows)
