"""Makes a store from a backup. A store that is in the way is put aside, and only when asked.

The backup is unpacked into `.restoring-STAMP/`. The old store's parts then move to `replaced-STAMP/`, and the new ones
take their place. The database leaves first and comes last, so a folder that has one holds one whole store. A folder
that has none is in the middle of that exchange, which the next restore undoes before it begins.
"""

import shutil
import sqlite3
import zipfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kiosk.backup.archive import FORMAT, backup_members, opened_backup
from kiosk.errors import UserError
from kiosk.files import refuse_store_path
from kiosk.settings.file import SETTINGS_FILE
from kiosk.storage.clock import system_time
from kiosk.storage.database import has_content
from kiosk.storage.disk import REPLACED, spare_bytes
from kiosk.storage.ledger.hash_chain import HEAD_FILE, write_head
from kiosk.storage.origin import ORIGIN_FILE, disown, is_original_of
from kiosk.storage.photos import ExampleSource, example_photo, read_examples, remove_examples
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.schema import REVISION
from kiosk.storage.store import DATABASE_FILE, RESTORE_DRAFT, Store, acquire_kiosk_lock, new_folder
from kiosk.storage.upgrade import refuse_unsupported_revision
from models.files import PRIVATE, fsync

_PARTS = (
    DATABASE_FILE,
    f"{DATABASE_FILE}-wal",
    f"{DATABASE_FILE}-shm",
    HEAD_FILE,
    ORIGIN_FILE,
    SETTINGS_FILE,
    "photos",
    "models",
    "cache",
)
_IN_USE = "restore.lock"  # in a draft, and held for as long as its restore runs
_MOVING_IN = "moving-in"  # in a draft, once the old store has left


def holds_store(folder: Path) -> bool:
    return any((folder / name).exists() for name in _PARTS)


def restore_backup(file: Path, folder: Path, replace: bool = False, take_over: bool = False) -> Path | None:
    """Restore a backup, and return where a store that was there has gone.

    The result is a copy, unless it `takes_over` or replaces the very store that the backup is of.
    """
    with opened_backup(file) as (manifest, _):
        if manifest.format > FORMAT or manifest.revision > REVISION:
            raise UserError(f"{file} was written by a newer Greengrocer. Upgrade to restore it.")
    refuse_unsupported_revision(manifest.revision, file)
    if not holds_store(folder):
        refuse_store_path(folder)
    remove_abandoned_restores(folder)
    if holds_store(folder) and not replace:
        raise UserError(f"{folder} holds a store, and nothing was changed. Name another folder, or add --replace.")

    draft = folder / f"{RESTORE_DRAFT}{system_time().astimezone():%Y%m%d-%H%M%S-%f}"
    with new_folder(folder):
        try:
            draft.mkdir(mode=0o700)
            with FileLock(draft / _IN_USE):
                _unpack(file, draft)
                write_head(draft, manifest.head)
                _prepare(draft, take_over)
                return _exchange(draft)
        except (UserError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).replace(str(draft), str(file))
            raise UserError(f"Nothing was restored into {folder}. {cause}") from None
        finally:
            remove_abandoned_restores(folder)


def remove_abandoned_restores(folder: Path) -> None:
    """Delete the drafts of restores that have ended, and put back a store that one of them was replacing."""
    for draft in folder.glob(f"{RESTORE_DRAFT}*"):
        if _is_in_use(draft):
            continue
        if (draft / DATABASE_FILE).exists() and not (folder / DATABASE_FILE).exists():
            _undo_exchange(draft)
        with suppress(OSError):  # only if it is empty
            _aside_for(draft).rmdir()
        shutil.rmtree(draft)


def _is_in_use(draft: Path) -> bool:
    if not (draft / _IN_USE).exists():
        return False
    try:
        with FileLock(draft / _IN_USE, blocking=False):
            return False
    except Timeout:
        return True


def _unpack(file: Path, draft: Path) -> None:
    with opened_backup(file) as (manifest, top):
        members = backup_members(top)
        if len(members) < manifest.files or not {DATABASE_FILE, SETTINGS_FILE} <= members.keys():
            raise zipfile.BadZipFile
        if (size := sum(member.file_size for member in members.values())) > spare_bytes(draft):
            raise UserError(f"{file} holds {size / 1e6:,.1f} MB, and the disk has no room for that.")
        for name, member in members.items():
            (path := draft / name).parent.mkdir(parents=True, exist_ok=True)
            path.touch(PRIVATE)
            with top.root.open(member) as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 2**20)
    for name in members:
        fsync(draft / name)


def _prepare(draft: Path, takes_over: bool) -> None:
    """Open the unpacked store, which upgrades it and shows that it can be used, and settle whether it is a copy."""
    with closing(Store(draft)) as store:
        store.mark_copy()
        expire_sale_photos(store, store.today())
        doubtful = read_examples(store, source=ExampleSource.DOUBTFUL)
        without_photo = [example for example in doubtful if not example_photo(store, example.id).exists()]
        remove_examples(store, without_photo, "restore")
        if not store.count_trial_edits():
            old_database = draft.parent / DATABASE_FILE
            if takes_over or is_original_of(old_database, store.scale_id, store.id, store.scale_name):
                store.mark_original()
        elif takes_over:
            raise UserError(
                "This is a backup of a copy, with edits that the hub would send to every scale. If that is meant, "
                "restore it without --take-over, and then run `greengrocer take-over --send-edits`."
            )


def _exchange(draft: Path) -> Path | None:
    """Put the draft's store in the place of any that is there, and return where that one has gone."""
    folder = draft.parent
    aside = _aside_for(draft) if holds_store(folder) else None
    with acquire_kiosk_lock(folder):
        if aside:
            _refuse_if_open(folder / DATABASE_FILE)
            aside.mkdir(mode=0o700)
            _move(_PARTS, folder, aside)
        (draft / _MOVING_IN).touch()
        _move(reversed(_PARTS), draft, folder)
    if aside:
        with suppress(OSError):  # the restore is done, even if the disk is now full
            disown(aside)
    return aside


def _undo_exchange(draft: Path) -> None:
    """Move back whatever `_exchange` has moved. This too may be interrupted and run again."""
    folder = draft.parent
    if (draft / _MOVING_IN).exists():
        _move(_PARTS, folder, draft)
        (draft / _MOVING_IN).unlink()
    _move(reversed(_PARTS), _aside_for(draft), folder)


def _aside_for(draft: Path) -> Path:
    return draft.with_name(REPLACED + draft.name.removeprefix(RESTORE_DRAFT))


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            (source / name).rename(target / name)


def _refuse_if_open(file: Path) -> None:
    """Refuse while another program has the database open: it would go on writing to the store that was put aside."""
    if not has_content(file):
        return
    # The database may be damaged, and SQLite's message may quote the damaged bytes.
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError), closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"Another program, such as `office`, has {file} open. Close it first.") from None
