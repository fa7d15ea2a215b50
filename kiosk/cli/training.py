"""The `train` command."""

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
    note,
    open_store,
    print_json,
    report_skipped,
    show_progress,
)
from kiosk.errors import UserError
from training.config import Layers, TrainConfig

if TYPE_CHECKING:
    from kiosk.retraining.run import RetrainResult
    from kiosk.storage.store import Store
    from training.progress import ProgressCallback, TrainProgress

LOG_INTERVAL = 15.0  # seconds between lines of progress, when there is no terminal
LOWEST_PRIORITY = 19
WINDOWS_IDLE_PRIORITY_CLASS = 0x40
DEFAULTS = TrainConfig()


def train(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FOLDER]...",
            help="More photos: one subfolder for each product, or a CSV with the columns photo and labels.",
        ),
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
        if sources:
            raise UserError("--export takes only the store's photos. Name other folders on the PC that trains.")
        _export_photos(folder, export, as_json)
        return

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
                result = retrain(store, sources or [], config, env, author, on_progress, on_skipped=report_skipped)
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
