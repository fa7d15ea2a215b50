"""The `model` commands: list, use, export, import and report."""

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
    show_progress,
)
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.retraining.versions import VersionInfo
    from kiosk.storage.store import Store
    from models.training_record import TrainingRecord
    from models.versions import ModelVersion

commands = command_group("The store's model versions.")

VersionAndFile = Annotated[list[str], typer.Argument(metavar="[VERSION] FILE", help="Without VERSION, the live one.")]


@commands.command("list")
def list_models(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show every version, refused ones too, oldest first."""
    from kiosk.retraining.versions import list_versions

    with open_store(folder) as store:
        versions = list_versions(store)
        if as_json:
            for info in versions:
                print_json(_as_json(info))
        else:
            header = "", "Version", "Gate", "Trained", "Held out", "Top-1", "Previous top-1"
            print_table(header, [_as_table_row(store, info) for info in versions])


@commands.command()
def use(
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
        if version.record and version.record.verdict.objections and not force:
            raise UserError(f"{version.name} was refused by the gate. To use it all the same, add --force.")
        use_version(store, version, AUTHOR, show_progress)
    if as_json:
        print_json({"version": version.name, "live": True})
    else:
        print(f"{version.name} is live.")


@commands.command()
def export(arguments: VersionAndFile, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Save a trained version as one file, for another kiosk. FILE may be a folder."""
    from kiosk.retraining.versions import export_version

    with open_store(folder) as store:
        version, _record, destination = _parse_version_and_file(store, arguments)
    _print_saved(version, export_version(version, destination), as_json)


@commands.command("import")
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
        print_json(_as_json(imported))
    else:
        print(outcome)


@commands.command()
def report(arguments: VersionAndFile, folder: StoreOption = None, as_json: JsonOption = False) -> None:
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


def _as_json(info: "VersionInfo") -> dict[str, object]:
    fields: dict[str, object] = {"version": info.name, "live": info.is_live, "gate": info.status}
    if info.record:
        gate = info.record.verdict
        fields["time"] = info.record.time.isoformat()
        fields["held_out"] = gate.held_out
        fields |= gate.trained.model_dump()
        fields["objections"] = list(gate.objections)
    return fields


def _as_table_row(store: "Store", info: "VersionInfo") -> list[str]:
    row = ["live" if info.is_live else "", info.name, info.status]
    if not info.record:
        return [*row, "", "", "", ""]
    gate = info.record.verdict
    trained_at = f"{store.local(info.record.time):%Y-%m-%d %H:%M}"
    return [*row, trained_at, str(gate.held_out), f"{gate.trained.top1:.1%}", f"{gate.live.top1:.1%}"]
