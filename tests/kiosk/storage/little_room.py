"""Runs init, backup and restore with more and more room on a small disk, until each succeeds."""

import shutil
from contextlib import closing
from pathlib import Path

from kiosk.backup.archive import write_backup
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.settings.file import new_settings_text
from kiosk.storage.store import Store


def with_growing_room(disk, step, action):
    """A failure must be one that the command line shows as a message, and must leave nothing behind."""
    filler = disk / "filler"
    for room in range(0, 2**21, step):
        filler.write_bytes(b"")
        filler.write_bytes(bytes(shutil.disk_usage(disk).free - room))
        try:
            action()
        except (UserError, OSError):
            assert list(disk.iterdir()) == [filler], (room, list(disk.rglob("*")))
        else:
            assert room > 0
            return
    raise AssertionError("it never succeeded")


def try_all(disk):
    disk = Path(disk)
    settings = new_settings_text("eu", "Full")
    file = disk.parent / "store.zip"
    with closing(Store.create(disk.parent / "store", settings)) as store:
        write_backup(store, file)
        with_growing_room(disk, 4096, lambda: write_backup(store, disk / "store.zip"))
    (disk / "store.zip").unlink()
    with_growing_room(disk, 2**16, lambda: Store.create(disk / "shops/new", settings).close())
    shutil.rmtree(disk / "shops")
    with_growing_room(disk, 2**15, lambda: restore_backup(file, disk / "shops/restored"))
