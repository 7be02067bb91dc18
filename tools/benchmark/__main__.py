"""Compares qopt with OpenVINO, ONNX Runtime and IREE, or measures how it scales."""

import argparse
import sys
from pathlib import Path

from . import (
    ablation,
    chart,
    codec_speed,
    comparison,
    decoders,
    environments,
    host,
    kinds,
    kinds_report,
    layers,
    report,
    scaling,
    scoreboard,
    summary,
    symbolic,
    training,
    unedited,
)
from .kinds_models import ABLATED, KINDS
from .models import DEFAULT_MODELS, MODELS, Model
from .process import BenchmarkError
from .qopt_models import host_target
from .workspace import Workspace

INCOMPLETE = "some engines failed, so the figures are incomplete"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def models_of(part: str | None) -> dict[str, Model]:
    """The models that a part of the benchmark can take."""
    if part == "kinds":
        return {name: kind.model for name, kind in KINDS.items()}
    if part == "symbolic":
        return symbolic.SYMBOLIC_MODELS
    return MODELS | ABLATED if part == "ablation" else MODELS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev benchmark", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("data", nargs="?", type=Path, metavar="DATA_FOLDER", help="labelled data")
    job.add_argument("--scaling", action="store_true", help="needs no data and no peers")
    job.add_argument("--codecs", action="store_true", help="time the codecs against PyTorch")
    job.add_argument("--training", action="store_true", help="compare training with PyTorch's")
    job.add_argument("--layers", action="store_true", help="time single layers against a peer")
    names = [*(MODELS | KINDS), *unedited.MODELS, *decoders.NAMES, *layers.TITLES]
    parser.add_argument(
        "--model", action="append", choices=names, metavar="NAME", help="may be repeated"
    )
    parser.add_argument(
        "--rounds",
        type=positive,
        help="timing rounds (default: 20; kinds: 10; decoders: 5; no data: 3 or 5)",
    )
    parser.add_argument(
        "--only",
        choices=[*comparison.PARTS, "ablation", "decoders", "kinds", "symbolic", "unedited"],
        help="measure one thing",
    )
    parser.add_argument(
        "--refinement",
        action="append",
        default=[],
        choices=ablation.DEFAULTS + ablation.EXTRAS,
        help="ablate only this; may be repeated",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the speeds")
    parser.add_argument("--samples", type=positive, help="score only the first so many samples")
    skip = parser.add_mutually_exclusive_group()
    skip.add_argument("--skip-qopt", action="store_true", help="measure only the peers")
    skip.add_argument(
        "--skip-peers", action="store_true", help="measure only qopt's default and the reference"
    )
    skip.add_argument("--onnxruntime", action="store_true", help="leave out the other peers")
    options = parser.parse_args()
    names = list(unedited.MODELS if options.only == "unedited" else models_of(options.only))
    if options.only == "decoders":
        names = list(decoders.NAMES)
    if options.layers:
        names = list(layers.TITLES)
    if unfit := sorted(set(options.model or ()) - set(names)):
        parser.error(f"--model {unfit[0]} is not one of {', '.join(names)}")
    if options.only in ("decoders", "kinds", "unedited") and (
        options.skip_peers or not options.data
    ):
        parser.error(f"--only {options.only} needs a data folder and ONNX Runtime")
    if options.only == "symbolic" and not options.data:
        parser.error("--only symbolic needs a data folder")
    if (options.scaling or options.training or options.only == "symbolic") and options.skip_qopt:
        parser.error("--scaling, --training and --only symbolic measure qopt")
    if options.chart and (
        options.skip_qopt or options.skip_peers or options.only not in (None, "speed")
    ):
        parser.error("--chart needs the speeds of qopt and of the peers")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"{options.chart.parent} is not a folder")
    return options


def chosen_models(options: argparse.Namespace) -> dict[str, Model]:
    models = models_of(options.only)
    names = options.model or DEFAULT_MODELS.get(options.only, models)
    # A wrong folder should be found before minutes of installing.
    for name in names:
        models[name].dataset.files(options.data)
    return {name: models[name] for name in names}


def machine(options: argparse.Namespace, qopt: Path) -> str:
    return host.cpu_name() + ("" if options.skip_qopt else f", target {host_target(qopt)}")


def compare_sizes(options: argparse.Namespace, qopt: Path, folder: Path) -> None:
    models = chosen_models(options).values()
    peers = environments.peers(folder)
    spaces = [Workspace(model, options.data, folder, peers, None) for model in models]
    print(f"{machine(options, qopt)}\n\n{symbolic.measure(qopt, spaces, options.rounds or 20)}")


def compare_kinds(options: argparse.Namespace, qopt: Path, folder: Path) -> None:
    chosen = [KINDS[name] for name in chosen_models(options)]
    peers = environments.peers(folder)
    print(report.heading(machine(options, qopt), {"onnxruntime": peers.versions["onnxruntime"]}))
    everything = []
    for kind in chosen:
        space = Workspace(kind.model, options.data, folder, peers, options.samples or kind.samples)
        program = None if options.skip_qopt else qopt
        everything.append(kinds.measure(kind, space, program, options.rounds or 10))
        print(kinds_report.details(everything[-1]), flush=True)
    print(f"## Other kinds of model\n\n{kinds_report.markdown(everything)}", flush=True)
    if any(results.failed for results in everything):
        raise BenchmarkError(INCOMPLETE)


def compare(options: argparse.Namespace, qopt: Path, folder: Path) -> None:
    models = chosen_models(options).values()
    rivals: comparison.Peers = "onnxruntime" if options.onnxruntime else "all"
    if options.skip_peers:
        rivals = "none"
    peers = environments.peers(folder)
    versions = peers.versions
    if rivals == "all" and not options.skip_qopt and options.only != "ablation":
        versions = environments.iree(folder).versions | versions
    print(report.heading(machine(options, qopt), versions), flush=True)
    lines: list[summary.Line] = []
    entries: list[scoreboard.Entry] = []
    failed = False
    spaces = [
        Workspace(model, options.data, folder, peers, options.samples, options.only == "speed")
        for model in models
    ]
    for space in spaces if options.only != "ablation" else []:
        results = comparison.measure(
            space,
            None if options.skip_qopt else qopt,
            rivals,
            [options.only] if options.only else comparison.PARTS,
            options.rounds or 20,
        )
        print(report.comparison(space, results), flush=True)
        lines += summary.lines(space.model, results.latencies)
        if entry := scoreboard.entry(space.model.title, results.rows, results.accuracies):
            entries.append(entry)
        failed |= any(each.failure for series in results.latencies.values() for each in series)
    if entries:
        print(f"## Accuracy\n\n{scoreboard.markdown(entries)}", flush=True)
    if options.only in (None, "ablation") and not options.skip_qopt:
        print(ablation.measure(qopt, spaces, options.samples, options.refinement))
    if lines and not options.skip_peers:
        print(f"## Speed\n\n{summary.markdown(lines)}")
    if lines and options.chart:
        options.chart.write_text(chart.svg(lines, machine(options, qopt)))
    if failed:
        raise BenchmarkError(INCOMPLETE)


def main() -> None:
    options = parse_arguments()
    qopt, folder = options.build / "bin" / "qopt", options.build / "benchmark"
    try:
        if options.scaling:
            print(scaling.measure(qopt, options.rounds or 5))
        elif options.codecs:
            print(codec_speed.measure(options.build, options.rounds or 5))
        elif options.training:
            print(training.measure(qopt, folder, options.rounds or 3, options.only))
        elif options.layers:
            print(layers.measure(qopt, folder, options.model or (), options.rounds or 5))
        elif options.only == "unedited":
            peers = environments.peers(folder)
            space = Workspace(KINDS["whisper"].model, options.data, folder, peers, None)
            unedited.report(qopt, space, options.data, folder, options.model or ())
        elif options.only == "decoders":
            print(f"{machine(options, qopt)}\n", flush=True)
            folder.mkdir(exist_ok=True)
            decoders.report(qopt, options.data, folder, options.model or (), options.rounds or 5)
        elif options.only == "symbolic":
            compare_sizes(options, qopt, folder)
        elif options.only == "kinds":
            compare_kinds(options, qopt, folder)
        else:
            compare(options, qopt, folder)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
