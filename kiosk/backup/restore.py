"""Make a store from a backup. A store that is in the way is put aside, and only when asked.

The backup is unpacked into a draft, `.restoring-TIME/`. The old store's parts then move to `replaced-TIME/`, and the
new ones take their place. The database leaves first and comes last, so a folder that has one holds one whole store. A
folder that has none is in the middle of that exchange, which the next restore undoes before it begins.
"""

import shutil
import sqlite3
import zipfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kiosk.backup.archive import BACKUP_FORMAT, MEMBER_PATHS, open_backup, read_manifest
from kiosk.backup.passwords import copy_passwords
from kiosk.errors import UserError
from kiosk.storage.clock import system_time
from kiosk.storage.database import has_content
from kiosk.storage.disk import spare_bytes
from kiosk.storage.hash_chain import write_head
from kiosk.storage.origin import is_original_of, mark_folder_as_copy
from kiosk.storage.paths import RESTORE_DRAFT_PREFIX, StorePaths
from kiosk.storage.photos import ExampleSource, read_examples, remove_examples
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.schema import REVISION
from kiosk.storage.store import Store, acquire_kiosk_lock, new_folder
from kiosk.storage.upgrade import refuse_unsupported_revision
from kiosk.storage.user_files import refuse_store_path
from models.files import PRIVATE, fsync

# What a restore exchanges, in the order in which it leaves.
_STORE_PARTS = (
    MEMBER_PATHS.database,
    MEMBER_PATHS.database_wal,
    MEMBER_PATHS.database_shm,
    MEMBER_PATHS.ledger_head,
    MEMBER_PATHS.origin_state,
    MEMBER_PATHS.settings,
    MEMBER_PATHS.photos,
    MEMBER_PATHS.models,
    MEMBER_PATHS.cache,
)
# Two files in a draft:
_DRAFT_LOCK = "restore.lock"  # held for as long as its restore runs
_MOVING_IN_MARKER = "moving-in"  # made once the old store has left


def holds_store(folder: Path) -> bool:
    """Return whether a folder holds any part of a store."""
    return any((folder / part).exists() for part in _STORE_PARTS)


def restore_backup(file: Path, folder: Path, replace: bool = False, take_over: bool = False) -> Path | None:
    """Restore a backup into a folder, and return where a store that was there has gone.

    The result is a copy, unless it is to `take_over` or replaces the very store that the backup is of.
    """
    manifest = read_manifest(file)
    if manifest.format > BACKUP_FORMAT or manifest.revision > REVISION:
        raise UserError(f"{file} was written by a newer Greengrocer. Upgrade to restore it.")
    refuse_unsupported_revision(manifest.revision, file)
    if not holds_store(folder):
        refuse_store_path(folder)
    remove_abandoned_restores(folder)
    if holds_store(folder) and not replace:
        raise UserError(f"{folder} holds a store, and nothing was changed. Name another folder, or add --replace.")

    draft = StorePaths(folder).restore_draft(f"{system_time().astimezone():%Y%m%d-%H%M%S-%f}")
    with new_folder(folder):
        try:
            draft.mkdir(mode=0o700)
            with FileLock(draft / _DRAFT_LOCK):
                _unpack(file, draft)
                write_head(draft, manifest.head)
                _prepare_draft(draft, take_over)
                copy_passwords(StorePaths(folder).settings, StorePaths(draft).settings)
                return _exchange(draft)
        except (UserError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).replace(str(draft), str(file))
            raise UserError(f"Nothing was restored into {folder}. {cause}") from None
        finally:
            remove_abandoned_restores(folder)


def remove_abandoned_restores(folder: Path) -> None:
    """Delete the drafts of restores that have ended, and put back a store that one of them was replacing."""
    paths = StorePaths(folder)
    for draft in paths.find_restore_drafts():
        if _is_in_use(draft):
            continue
        if StorePaths(draft).database.exists() and not paths.database.exists():
            _undo_exchange(draft)
        with suppress(OSError):  # only if it is empty
            _replaced_folder(draft).rmdir()
        shutil.rmtree(draft)


def _is_in_use(draft: Path) -> bool:
    if not (draft / _DRAFT_LOCK).exists():
        return False
    try:
        with FileLock(draft / _DRAFT_LOCK, blocking=False):
            return False
    except Timeout:
        return True


def _unpack(file: Path, draft: Path) -> None:
    with open_backup(file) as backup:
        members = backup.list_members()
        has_essentials = MEMBER_PATHS.database in members and MEMBER_PATHS.settings in members
        if len(members) < backup.manifest.files or not has_essentials:
            raise zipfile.BadZipFile
        size = sum(member.file_size for member in members.values())
        if size > spare_bytes(draft):
            raise UserError(f"{file} holds {size / 1e6:,.1f} MB, and the disk has no room for that.")
        for path, member in members.items():
            target = draft / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(PRIVATE)
            backup.extract(member, target)
    for path in members:
        fsync(draft / path)


def _prepare_draft(draft: Path, take_over: bool) -> None:
    """Open the unpacked store, which upgrades it and shows that it can be used, and settle whether it is a copy."""
    with closing(Store(draft)) as store:
        store.mark_copy()
        expire_sale_photos(store, store.today())
        # A backup without sale photos also lacks those of doubtful examples.
        doubtful = read_examples(store, source=ExampleSource.DOUBTFUL)
        without_photo = [example for example in doubtful if not store.paths.example_photo(example.id).exists()]
        remove_examples(store, without_photo, "restore")

        if store.count_edits_of_copy():
            if take_over:
                raise UserError(
                    "This is a backup of a copy, with edits that the hub would send to every scale. If that is meant, "
                    "restore it without --take-over, and then run `greengrocer take-over --send-edits`."
                )
        elif take_over or is_original_of(draft.parent, store.scale_id, store.branch_id, store.scale_name):
            store.mark_original()


def _exchange(draft: Path) -> Path | None:
    """Put the draft's store in the place of any that is there, and return where that one has gone."""
    folder = draft.parent
    replaced = _replaced_folder(draft) if holds_store(folder) else None
    with acquire_kiosk_lock(folder):
        if replaced:
            _refuse_if_open(StorePaths(folder).database)
            replaced.mkdir(mode=0o700)
            _move_parts(_STORE_PARTS, folder, replaced)
        (draft / _MOVING_IN_MARKER).touch()
        _move_parts(reversed(_STORE_PARTS), draft, folder)
    if replaced:
        with suppress(OSError):  # the restore is done, even if the disk is now full
            mark_folder_as_copy(replaced)
    return replaced


def _undo_exchange(draft: Path) -> None:
    """Move back whatever `_exchange` has moved. This too may be interrupted and run again."""
    folder = draft.parent
    if (draft / _MOVING_IN_MARKER).exists():
        _move_parts(_STORE_PARTS, folder, draft)
        (draft / _MOVING_IN_MARKER).unlink()
    _move_parts(reversed(_STORE_PARTS), _replaced_folder(draft), folder)


def _replaced_folder(draft: Path) -> Path:
    """Return where the store that a draft replaces is put."""
    timestamp = draft.name.removeprefix(RESTORE_DRAFT_PREFIX)
    return StorePaths(draft.parent).replaced_store(timestamp)


def _move_parts(parts: Iterable[Path], source: Path, target: Path) -> None:
    for part in parts:
        if (source / part).exists():
            (source / part).rename(target / part)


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
