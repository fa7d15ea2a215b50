"""The commands that make and manage model versions: `train`, and `model list`, `use`, `export`, `import`, `report`."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import (
    AUTHOR,
    JsonOption,
    StoreOption,
    command_group,
    note,
    open_store,
    open_store_to_edit,
    print_json,
    print_table,
    report_skipped,
    show_progress,
)
from kiosk.errors import UserError
from training.config import Layers, TrainConfig

if TYPE_CHECKING:
    from kiosk.retraining.run import RetrainResult
    from kiosk.retraining.versions import VersionInfo
    from kiosk.storage.store import Store
    from models.training_record import TrainingRecord
    from models.versions import ModelVersion
    from training.progress import ProgressCallback, TrainProgress

LOG_INTERVAL = 15.0  # seconds between lines of progress, when there is no terminal
LOWEST_PRIORITY = 19
WINDOWS_IDLE_PRIORITY_CLASS = 0x40
DEFAULTS = TrainConfig()

model_commands = command_group("The store's model versions.")

VersionAndFile = Annotated[list[str], typer.Argument(metavar="[VERSION] FILE", help="Without VERSION, the live one.")]


def train(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FOLDER]...",
            help="More photos: one subfolder for each product, or a CSV with the columns photo and labels.",
        ),
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="More photos of the platter, which need no labels. May be repeated."),
    ] = None,
    layers: Annotated[Layers, typer.Option(help="The layers to train.")] = DEFAULTS.layers,
    iterations: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Default: 40 to 120, by the number of photos.")
    ] = None,
    checkpoints: Annotated[
        int, typer.Option("--stops", min=1, max=10, help="How many checkpoints to compare.")
    ] = DEFAULTS.checkpoints,
    batch_size: Annotated[
        int, typer.Option("--batch", min=2, max=4096, help="The batch size, over all processes.")
    ] = DEFAULTS.batch_size,
    lr: Annotated[float, typer.Option("--rate", min=1e-6, max=10, help="The highest learning rate.")] = DEFAULTS.lr,
    bag_probability: Annotated[
        float, typer.Option("--bags", min=0, max=1, help="The share of augmented views that get a bag.")
    ] = DEFAULTS.bag_probability,
    head_iterations: Annotated[
        int, typer.Option("--heads", min=0, max=10**5, help="Iterations for each head; 0 for none.")
    ] = DEFAULTS.head_iterations,
    max_photos: Annotated[
        int, typer.Option("--most-photos", min=10, help="The most photos to train on; the rest are only taught.")
    ] = DEFAULTS.max_photos,
    seed: Annotated[int, typer.Option(min=0)] = DEFAULTS.seed,
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Do not train, but put the photos there for another PC.")
    ] = None,
    author: Annotated[str, typer.Option(hidden=True)] = AUTHOR,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Retrain the network on the store's photos, and put it live only if it is no worse."""
    if export:
        if sources or unlabelled:
            raise UserError("--export takes only the store's photos. Name other folders on the PC that trains.")
        _export_photos(folder, export, as_json)
        return
    if unlabelled and not layers.stages:
        raise UserError("--layers classifier learns only from labelled photos. Leave out either it or --unlabelled.")

    _lower_priority()
    _require_torch()
    from kiosk.retraining.run import retrain
    from training.distributed import init_distributed
    from training.trainer import run_worker

    config = TrainConfig(
        layers=layers,
        iterations=iterations or 0,
        batch_size=batch_size,
        lr=lr,
        bag_probability=bag_probability,
        checkpoints=checkpoints,
        head_iterations=head_iterations,
        max_photos=max_photos,
        seed=seed,
    )
    with init_distributed() as env:
        if not env.is_primary:
            run_worker(env)
            return
        with open_store(folder) as store:
            note(f"Training runs on {env.describe()}")
            with _progress_display() as on_progress:
                result = retrain(
                    store, sources or [], config, env, author, unlabelled or [], on_progress, report_skipped
                )
            if as_json:
                print_json(_result_as_json(store, result))
            else:
                _print_result(store, result)


def _export_photos(folder: Path | None, parent: Path, as_json: bool) -> None:
    from kiosk.retraining.export_dataset import export_photos

    with open_store(folder) as store:
        exported = export_photos(store, parent, show_progress)
    if as_json:
        print_json({"folder": exported})
    else:
        print(f"On the other PC:  greengrocer train --store {exported}")
        print(f"Then here:  greengrocer model import {exported}")


def _lower_priority() -> None:
    """Let the kiosk keep selling. Call this before any thread starts, as on Linux each has a priority of its own."""
    if sys.platform == "win32":
        import ctypes

        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, WINDOWS_IDLE_PRIORITY_CLASS)
    else:
        os.nice(LOWEST_PRIORITY)


def _require_torch() -> None:
    from kiosk.retraining.status import can_train

    if not can_train():
        raise UserError(
            "Training needs torch. Install it with `pip install '.[train]'` in Greengrocer's folder, "
            "or train on another PC: greengrocer train --export FOLDER"
        )


@contextmanager
def _progress_display() -> "Iterator[ProgressCallback]":
    """Yield a callback that shows progress: as a bar on a terminal, and otherwise as a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    from kiosk.retraining.status import describe_progress

    console = Console(stderr=True)
    logged_at = 0.0
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(progress: "TrainProgress") -> None:
            nonlocal logged_at
            bar.update(task, completed=progress.share, description=describe_progress(progress))
            if not console.is_terminal and time.monotonic() - logged_at > LOG_INTERVAL:
                note(describe_progress(progress))
                logged_at = time.monotonic()

        yield show


def _result_as_json(store: "Store", result: "RetrainResult") -> dict[str, object]:
    gate = result.record.verdict
    unscored: list[str] = []
    for product in gate.products:
        if not product.score:
            unscored += product.codes
    return {
        "version": result.name,
        "live": result.is_live,
        "objections": list(gate.objections),
        "report": store.paths.training_report(result.name),
        **gate.trained.model_dump(),
        "held_out": gate.held_out,
        "before": gate.live.model_dump(),
        "checks": {check: comparison.model_dump() for check, comparison in gate.checks.items()},
        "answered_alone": gate.answered_alone.model_dump() if gate.answered_alone else None,
        "iteration": result.record.iteration,
        "curve": [point.model_dump() for point in result.record.curve],
        "skipped": [{"path": path, "cause": cause} for path, cause in result.skipped],
        "unscored": unscored,
    }


def _print_result(store: "Store", result: "RetrainResult") -> None:
    from kiosk.retraining.summary import summarise_training

    sentences = summarise_training(store, result.record).sentences
    ending = "It is live." if result.is_live else "The live model stays as it was."
    print(f"{result.name}: {' '.join(sentences)}")
    print(f"{ending} The report is {store.paths.training_report(result.name)}")


@model_commands.command("list")
def list_models(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show every version, refused ones too, oldest first."""
    from kiosk.retraining.versions import list_versions

    with open_store(folder) as store:
        versions = list_versions(store)
        if as_json:
            for info in versions:
                print_json(_version_as_json(info))
        else:
            header = "", "Version", "Gate", "Trained", "Held out", "Top-1", "Previous top-1"
            print_table(header, [_version_as_row(store, info) for info in versions])


@model_commands.command("use")
def use_model(
    name: Annotated[
        str, typer.Argument(metavar="VERSION", help="As `model list` shows it, `previous` or `pretrained`.")
    ],
    force: Annotated[bool, typer.Option("--force", help="Even if the gate refused it.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a version live. A running kiosk follows by itself."""
    from kiosk.retraining.versions import find_version, use_version

    with open_store_to_edit(folder) as store:
        version = find_version(store, name)
        if version.record and not version.record.verdict.passed and not force:
            raise UserError(f"{version.name} was refused by the gate. To use it anyway, add --force.")
        use_version(store, version, AUTHOR, show_progress)
    if as_json:
        print_json({"version": version.name, "live": True})
    else:
        print(f"{version.name} is live.")


@model_commands.command("export")
def export_model(arguments: VersionAndFile, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Save a trained version as one file, for another kiosk. FILE may be a folder."""
    from kiosk.retraining.versions import export_version

    with open_store(folder) as store:
        version, _record, destination = _parse_version_and_file(store, arguments)
    _print_saved(version, export_version(version, destination), as_json)


@model_commands.command("import")
def import_model(
    source: Annotated[
        Path, typer.Argument(metavar="FILE", help="From `model export`, or a folder that was trained in.")
    ],
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a version, and put it live if it passed its gate."""
    from kiosk.retraining.versions import import_version

    with open_store_to_edit(folder) as store:
        imported, outcome = import_version(store, source, AUTHOR, show_progress)
    if as_json:
        note(outcome)
        print_json(_version_as_json(imported))
    else:
        print(outcome)


@model_commands.command("report")
def save_report(arguments: VersionAndFile, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Write a trained version's report, as one HTML file."""
    from kiosk.retraining.report import write_report

    with open_store(folder) as store:
        version, record, file = _parse_version_and_file(store, arguments)
        if file.is_dir():
            file /= f"{version.name}.html"
        write_report(store, version.name, record, file)
    _print_saved(version, file, as_json)


def _parse_version_and_file(store: "Store", arguments: list[str]) -> "tuple[ModelVersion, TrainingRecord, Path]":
    """Return the trained version that `[VERSION] FILE` names, its record, and the file."""
    from kiosk.retraining.versions import find_version, list_versions

    *names, file = arguments
    is_file_missing = not names and any(info.name == file for info in list_versions(store))
    if len(names) > 1 or is_file_missing:
        raise UserError("Name one version, and then the file to write.")
    version = find_version(store, names[0] if names else "live")
    if not version.record:
        raise UserError("That is the pretrained model, which every kiosk has. Name a trained one from `model list`.")
    return version, version.record, Path(file)


def _print_saved(version: "ModelVersion", file: Path, as_json: bool) -> None:
    if as_json:
        print_json({"version": version.name, "file": file})
    else:
        print(f"Saved as {file}")


def _version_as_json(info: "VersionInfo") -> dict[str, object]:
    fields: dict[str, object] = {"version": info.name, "live": info.is_live, "gate": info.status}
    if info.record:
        gate = info.record.verdict
        fields["time"] = info.record.time.isoformat()
        fields["held_out"] = gate.held_out
        fields |= gate.trained.model_dump()
        fields["objections"] = list(gate.objections)
    return fields


def _version_as_row(store: "Store", info: "VersionInfo") -> list[str]:
    row = ["live" if info.is_live else "", info.name, info.status]
    if not info.record:
        return [*row, "", "", "", ""]
    gate = info.record.verdict
    trained_at = f"{store.local(info.record.time):%Y-%m-%d %H:%M}"
    return [*row, trained_at, str(gate.held_out), f"{gate.trained.top1:.1%}", f"{gate.live.top1:.1%}"]
