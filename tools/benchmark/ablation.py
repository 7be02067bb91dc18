"""What each refinement adds to the default, judged on calibration data alone."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from . import markdown
from .accuracy import NOT_FINITE, NotFiniteError, sqnr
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
    "`equalize` for `scale_channels`": "refine: {scale_channels: false, equalize: true}",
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


def column(qopt: Path, space: Workspace, settings: Iterable[str], limit: int | None) -> list[str]:
    """The SQNR of each setting."""
    model = space.onnx
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fit, held = _split(space.calibration, folder, space.model.batch, limit)
        saved, recipe = folder / "statistics.json", folder / "recipe.yaml"
        quantized = folder / "quantized.mlirbc"
        exact, found = folder / "exact.npz", folder / "found.npz"
        run([qopt, "run", model, "--data", held, "-o", exact])

        figures: dict[int, str] = {}
        rows = []
        for setting in settings:
            source: list[str | Path] = ["--statistics", saved]
            if not saved.exists():
                source = ["--data", fit, "--save-statistics", saved]
            elif "round_weights" in setting:
                source = ["--data", fit]
            recipe.write_text(f"version: 1\n{setting}\n")
            # Repair would make up for the refinement that is left out.
            flags: list[str | Path] = ["--recipe", recipe, "--no-repair"]
            run([qopt, "quantize", model, *source, *flags, "-o", quantized])
            # A pass that finds nothing to do leaves a model that is scored already.
            key = hash(quantized.read_bytes())
            if key not in figures:
                run([qopt, "run", quantized, "--data", held, "-o", found])
                try:
                    figures[key] = f"{sqnr(found, exact):.1f}"
                except NotFiniteError:
                    figures[key] = NOT_FINITE
            rows.append(figures[key])
        return rows


def measure(
    qopt: Path, spaces: Sequence[Workspace], limit: int | None, refinements: Sequence[str] = ()
) -> str:
    """With `refinements`, only the default and the rows that change one of them."""
    settings = {
        label: setting
        for label, setting in ROWS.items()
        if not (setting and refinements) or any(name in setting for name in refinements)
    }
    # A larger batch has the same weights, so it would repeat a column.
    spaces = [space for space in spaces if space.model.batch == 1] or spaces
    columns = []
    for space in spaces:
        progress(f"Ablating {space.model.title}")
        columns.append(column(qopt, space, settings.values(), limit))
    names = [space.model.title + (" (seeded weights)" if space.seeded else "") for space in spaces]
    rows = list(zip(settings, *columns, strict=True))
    return "## Ablation\n\n" + markdown.table(["SQNR, dB", *names], rows)
