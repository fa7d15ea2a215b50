"""The commands `backup`, `restore` and `take-over`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, note, open_store, print_json

_TAKE_OVER_ADVICE = "If it replaces the original, run `greengrocer take-over` on it."
_TAKE_OVER_DONE = "It takes the original's place, with its backup folder and its hub. Do not sell with both."
_JOIN_ADVICE = "The backup did not hold the hub's password. Run `greengrocer hub join` again, under this scale's name."


def backup(
    file: Annotated[
        Path | None, typer.Argument(help="A zip file, or a folder for it. Without it, the nightly backup is made now.")
    ] = None,
    sale_photos: Annotated[
        bool, typer.Option(help="Include photos of sales in FILE, where they will not expire.")
    ] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save the whole store as one file. The kiosk may go on selling."""
    from kiosk.backup.archive import read_manifest
    from kiosk.backup.nightly import NightlyBackups

    with open_store(folder) as store:
        backups = NightlyBackups(store)
        if file is None:
            file = backups.back_up(force=True)
            if notice := backups.copy_notice():
                note(f"{notice} {_TAKE_OVER_ADVICE}")
        else:
            file = backups.save_as(file, sale_photos)
    size = file.stat().st_size
    if as_json:
        print_json({"file": file, "bytes": size, "entries": read_manifest(file).head.entry})
    else:
        print(f"Saved {file} ({size / 1e6:,.2f} MB). It holds the whole store, so keep it safe.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `backup`, or a nightly backup.")],
    replace: Annotated[bool, typer.Option("--replace", help="Put aside the store that is in the folder.")] = False,
    takes_over: Annotated[
        bool, typer.Option("--take-over", help="Replace the original: use its backup folder and its hub.")
    ] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a store from a backup. One that is there already is never deleted."""
    from kiosk.backup.archive import read_manifest
    from kiosk.backup.passwords import lacks_hub_password
    from kiosk.backup.restore import holds_store, restore_backup
    from kiosk.reports.figures import SalesSource, build_report
    from kiosk.settings.file import store_folder
    from kiosk.storage.selection import Selection
    from kiosk.storage.store import Store

    folder = store_folder(folder)
    manifest = read_manifest(file)
    description = f'"{manifest.store}" as it was at {manifest.time.astimezone():%Y-%m-%d %H:%M}'
    if holds_store(folder) and not (replace or as_json) and sys.stdin.isatty():
        replace = typer.confirm(f"{folder} holds a store. Put it aside, and restore {description}?", err=True)
    put_aside = restore_backup(file, folder, replace=replace, take_over=takes_over)
    with closing(Store(folder)) as store:
        takings = build_report(SalesSource(store), Selection()).counted
    if store.is_copy:
        note(f"This is a copy, which uses neither the original's backup folder nor its hub. {_TAKE_OVER_ADVICE}")
    elif lacks_hub_password(store.settings):
        note(_JOIN_ADVICE)
    if as_json:
        print_json(
            {
                "store": folder,
                "time": manifest.time.isoformat(),
                "labels": takings.labels,
                "total": takings.total,
                "put_aside": put_aside,
            }
        )
        return
    print(f"Restored {description} into {folder}. `doctor --store {folder}` checks its devices.")
    if not store.is_copy:
        print(_TAKE_OVER_DONE)
    if put_aside:
        print(f"The store that was there is in {put_aside}, with any later sales.")


def take_over(
    send_edits: Annotated[
        bool, typer.Option("--send-edits", help="Send the edits made in the copy to the hub, for every scale.")
    ] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell a restored or copied store that it replaces the original. Stop the kiosk first."""
    from kiosk.backup.nightly import NightlyBackups
    from kiosk.backup.passwords import lacks_hub_password

    with open_store(folder) as store:
        was_copy = store.is_copy
        if was_copy:
            with store.lock_kiosk():  # a running kiosk would not start to sync
                NightlyBackups(store).take_over(send_edits)
            if lacks_hub_password(store.settings):
                note(_JOIN_ADVICE)
    if as_json:
        print_json({"store": store.folder, "was_copy": was_copy})
    else:
        print(_TAKE_OVER_DONE if was_copy else "This store is the original already.")
