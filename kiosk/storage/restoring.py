"""Makes a store from a backup. A store that is in the way is put aside, and only when asked."""

import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kiosk.errors import UserError
from kiosk.files import PRIVATE, flush
from kiosk.settings_file import SETTINGS_FILE
from kiosk.storage.backup import FORMAT, MEMBER, opened_backup
from kiosk.storage.clock import system_time
from kiosk.storage.disk import spare_bytes
from kiosk.storage.examples import Source, example_photo, read_examples, remove_examples
from kiosk.storage.ledger.head import HEAD_FILE, write_head
from kiosk.storage.origin import ORIGIN_FILE
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.schema import REVISION
from kiosk.storage.store import DATABASE_FILE, Store, only_kiosk

# The database leaves first and comes last, so that a folder never holds half of each store as one.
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


def holds_store(folder: Path) -> bool:
    return any((folder / name).exists() for name in _PARTS)


def restore(file: Path, folder: Path, replace: bool = False) -> Path | None:
    """Returns where a store that was there has gone."""
    with opened_backup(file) as (manifest, _):
        if manifest.format > FORMAT or manifest.revision > REVISION:
            raise UserError(f"{file} was written by a newer Greengrocer. Upgrade to restore it.")
    if holds_store(folder) and not replace:
        raise UserError(f"{folder} holds a store, and nothing was changed. Name another folder, or add --replace.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".restoring-", dir=folder) as scratch:
        _unpack(file, draft := Path(scratch))
        write_head(draft, manifest.head)
        _tidy(draft)
        put_aside = _put_aside(folder) if holds_store(folder) else None
        for name in reversed(_PARTS):
            if (draft / name).exists():
                (draft / name).rename(folder / name)
    return put_aside


def _unpack(file: Path, draft: Path) -> None:
    with opened_backup(file) as (manifest, top):
        inside = ((each.filename.removeprefix(top.at), each) for each in top.root.infolist() if not each.is_dir())
        members = {name: member for name, member in inside if MEMBER.fullmatch(name)}
        if len(members) < manifest.files or not {DATABASE_FILE, SETTINGS_FILE} <= members.keys():
            raise zipfile.BadZipFile
        if (size := sum(each.file_size for each in members.values())) > spare_bytes(draft):
            raise UserError(f"{file} holds {size / 1e6:,.0f} MB, and {draft.parent} has no room for that.")
        for name, member in members.items():
            (path := draft / name).parent.mkdir(parents=True, exist_ok=True)
            path.touch(PRIVATE)
            with top.root.open(member) as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 2**20)
    for name in members:
        flush(draft / name)


def _tidy(draft: Path) -> None:
    """Opening it also upgrades it, and shows that it can be used."""
    with closing(Store(draft)) as store:
        store.mark_copy()
        expire_sale_photos(store, store.today())
        doubtful = read_examples(store, source=Source.DOUBTFUL)
        remove_examples(store, [each for each in doubtful if not example_photo(store, each.id).exists()], "restore")


def _put_aside(folder: Path) -> Path:
    with only_kiosk(folder):
        _refuse_if_open(folder / DATABASE_FILE)
        (aside := folder / f"replaced-{system_time().astimezone():%Y%m%d-%H%M%S-%f}").mkdir(mode=0o700)
        for name in _PARTS:
            if (folder / name).exists():
                (folder / name).rename(aside / name)
    return aside


def _refuse_if_open(file: Path) -> None:
    """That program would go on writing to the store that was put aside."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file, timeout=0)) as connection:  # it may be damaged
        try:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"Another program, such as `office`, has {file} open. Close it first.") from None
