"""A whole store as one zip file, made while it sells."""

import errno
import lzma
import os
import re
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import sqlalchemy as sa
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from kiosk.errors import UserError
from kiosk.files import save_user_file
from kiosk.messages import _
from kiosk.settings.file import SETTINGS_FILE
from kiosk.storage.database import Database
from kiosk.storage.disk import spare_bytes
from kiosk.storage.ledger.hash_chain import LedgerHead, is_in_ledger, read_head, select_head
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.origin import flag_as_copy
from kiosk.storage.photos import ExampleSource, example_photo, read_examples, read_labels_in_use
from kiosk.storage.sale_photos import sale_photos
from kiosk.storage.schema import REVISION, changes, ledger, pins
from kiosk.storage.store import DATABASE_FILE, Store
from models.files import PRIVATE, TEMP_FILE_PATTERN, temp_file

FORMAT = 1
MANIFEST = "greengrocer-backup.json"
MEMBER = re.compile(r"store\.sqlite|settings\.toml|(photos|models)(/\w[\w.-]*){1,3}", re.ASCII)
MAX_DRAFT_AGE = 6 * 3600  # seconds, after which another program's draft is one that a power cut left
# What zipfile raises for damage, which depends on the byte that is hit.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, KeyError, RuntimeError, ValueError)


class DamagedBackupError(UserError):
    def __init__(self, file: Path) -> None:
        super().__init__(_("{file} is damaged, or is not a backup of Greengrocer's.", file=file))


class BackupManifest(BaseModel, frozen=True):
    format: int
    revision: str
    time: datetime
    store: str
    scale: str
    head: LedgerHead
    files: int
    # Release 0.4.0 wrote none of these.
    instance: str = ""  # which copy of the store wrote it
    last_change: int = 0
    sequence: int = 0  # counts the nightly backups of a folder, whose dates may be wrong

    def may_be_from(self, store: Store) -> bool:
        """Return whether the backup has this store's signature, or none, as those of release 0.4.0 have."""
        return self.instance in (store.origin.instance, "")


def backup_lock(store: Store) -> BaseFileLock:
    """Return the lock that lets one backup of a store run at a time. A thread may take it again."""
    return FileLock(store.folder / "backup.lock", is_singleton=True)


def write_backup(store: Store, file: Path, with_sale_photos: bool = True, sequence: int = 0) -> BackupManifest:
    """Write a backup, and read it back. It replaces nothing but a backup of this store that holds no more."""

    def is_replaceable(_: Path) -> bool:
        if reason := reason_to_keep(store, file):
            raise UserError(reason)
        return True

    with backup_lock(store):
        remove_abandoned_drafts(store, file.parent)
        with save_user_file(file, is_replaceable, PRIVATE) as draft:
            with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
                with _database_draft(store, file.parent, draft) as copy:
                    head, last_change = _copy_database(store, copy)
                    archive.write(copy, DATABASE_FILE, zipfile.ZIP_DEFLATED, 1)
                archive.write(store.folder / SETTINGS_FILE, SETTINGS_FILE)
                for path in _files(store, with_sale_photos):
                    with suppress(FileNotFoundError):  # it was forgotten, or has expired, meanwhile
                        archive.write(path, path.relative_to(store.folder))
                manifest = BackupManifest(
                    format=FORMAT,
                    revision=REVISION,
                    time=store.now(),
                    store=store.settings.store.name,
                    scale=store.scale_id,
                    head=head,
                    files=len(archive.infolist()),
                    instance=store.origin.instance,
                    last_change=last_change,
                    sequence=sequence,
                )
                archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=2))
            _read_back(draft, file)
    return manifest


def reason_to_keep(store: Store, file: Path) -> str | None:
    """Say why a file must be neither replaced nor deleted. Return None for a backup whose contents the store has."""
    try:
        manifest = read_manifest(file)
        if manifest.scale == store.scale_id and not _holds_more(store, file):
            return None
    except DamagedBackupError:
        manifest = None
    if manifest is None or manifest.scale != store.scale_id:
        return _("{file} is there already, and is not a backup of this store. Choose another name.", file=file)
    return _("{file} holds sales, edits or photos that this store lacks. Choose another name.", file=file)


def is_up_to_date(store: Store, file: Path, moment: datetime) -> bool:
    """Return whether this very store wrote the file, it is undamaged, and it has all that is dated before `moment`."""
    with suppress(DamagedBackupError, FileNotFoundError), opened_backup(file) as (manifest, top):
        if (manifest.instance, manifest.scale) != (store.origin.instance, store.scale_id):
            return False
        with store.database.read() as connection:
            if not is_in_ledger(connection, manifest.head):
                return False
            for table, last in (ledger, manifest.head.entry), (changes, manifest.last_change):
                if connection.scalar(sa.select(table.c.id).where(table.c.id > last, table.c.time < moment).limit(1)):
                    return False
        return len(backup_members(top)) == manifest.files and top.root.testzip() is None
    return False


def lacks_sales_of(store: Store, day: date, last_hash: str) -> bool:
    """Return whether a day has sales after the ledger entry with that hash. An empty hash comes before all entries.

    A hash that is not in the ledger belongs to a history that holds more, so nothing counts as lacking.
    """
    last_sale = sa.select(sa.func.max(ledger.c.id)).where(ledger.c.kind == "sale", ledger.c.day == day)
    with store.database.read() as connection:
        sale = connection.scalar(last_sale)
        if sale is None or not last_hash:
            return sale is not None
    entry = find_entry(store, last_hash)
    return entry is not None and entry < sale


def find_entry(store: Store, entry_hash: str) -> int | None:
    """Return the number of the ledger entry with this hash. The search begins at the end, where it usually is."""
    query = sa.select(ledger.c.id).where(ledger.c.hash == entry_hash).order_by(ledger.c.id.desc()).limit(1)
    with store.database.read() as connection:
        number: int | None = connection.scalar(query)
    return number


def remove_abandoned_drafts(store: Store, folder: Path) -> None:
    """Delete what interrupted writes have left in the store and in a backup folder. Hold `backup_lock` meanwhile."""
    with suppress(OSError):
        for line in _draft_list(store).read_bytes().splitlines():
            draft = Path(os.fsdecode(line))
            if draft.match(TEMP_FILE_PATTERN):
                for part in draft.parent.glob(f"{draft.name}*"):  # with SQLite's logs
                    part.unlink()
    # Other drafts may be in use, as scales can share a folder. They are timed by the clock that stamped them.
    for place in store.folder, folder:
        if drafts := list(place.glob(TEMP_FILE_PATTERN)):
            with temp_file(place) as probe:
                now = probe.stat().st_mtime
            for draft in drafts:
                with suppress(FileNotFoundError):
                    if abs(now - draft.stat().st_mtime) > MAX_DRAFT_AGE:
                        draft.unlink()


def backup_bytes(store: Store) -> int:
    """At most, without sale photos."""
    return sum(each.stat().st_size for each in (store.database.path, *_files(store, with_sale_photos=False)))


@contextmanager
def opened_backup(file: Path) -> Iterator[tuple[BackupManifest, zipfile.Path]]:
    """With the folder in it that holds the store: a file manager that zips it again puts one around it."""
    try:
        with zipfile.ZipFile(file) as archive:
            name = min((each for each in archive.namelist() if each.rpartition("/")[2] == MANIFEST), key=len)
            with archive.open(name) as text:
                manifest = BackupManifest.model_validate_json(text.read(100_000))
            yield manifest, zipfile.Path(archive, name.removesuffix(MANIFEST))
    except _DAMAGE:
        raise DamagedBackupError(file) from None
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # from a decompressor, or from seeking to a damaged offset
            raise DamagedBackupError(file) from None
        raise


def backup_members(top: zipfile.Path) -> dict[str, zipfile.ZipInfo]:
    """Return the files of an opened backup by their paths in a store. Anything else in the zip file is left out."""
    inside = {member.filename.removeprefix(top.at): member for member in top.root.infolist()}
    return {name: member for name, member in inside.items() if MEMBER.fullmatch(name)}


def read_manifest(file: Path) -> BackupManifest:
    with opened_backup(file) as (manifest, _):
        return manifest


def _holds_more(store: Store, file: Path) -> bool:
    """Return whether a backup has anything that the store lacks and did not itself delete."""
    with opened_backup(file) as (manifest, top):
        with store.database.read() as connection:
            if manifest.revision > REVISION or not is_in_ledger(connection, manifest.head):
                return True
        is_own = manifest.instance == store.origin.instance
        members = backup_members(top)
        lacking = {name for name in members if not (store.folder / name).exists()}
        if _are_needed(store, lacking, is_own):
            return True
        with _database_draft(store, file.parent) as copy:
            with top.root.open(members[DATABASE_FILE]) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 2**20)
            # The removal of a person is not logged, so in the store's own backup a name is no loss.
            columns = [changes.c.uuid] if is_own else [changes.c.uuid, pins.c.name]
            with closing(Database(copy)) as database, database.read() as there, store.database.read() as here:
                return any(set(there.scalars(query)) - set(here.scalars(query)) for query in map(sa.select, columns))


def _are_needed(store: Store, lacking: set[str], is_own: bool) -> bool:
    """Return whether any of a backup's files that the store lacks is a loss. Old photos and models go by design."""
    in_use = {example for example, _ in read_labels_in_use(store)}
    if any(name.startswith("photos/examples/") and Path(name).stem in in_use for name in lacking):
        return True
    models = [f"models/{live}/" for live in read_model_choices(store)[:1]] if is_own else ["models/"]
    return any(name.startswith(("photos/pictures/", *models)) for name in lacking)


def _draft_list(store: Store) -> Path:
    """Return the file that names the drafts of the latest backup. A copy of the store does not take it over."""
    return store.folder / f".backup-{store.origin.instance}"


@contextmanager
def _database_draft(store: Store, backup_folder: Path, *other_drafts: Path) -> Iterator[Path]:
    """Yield an empty file on a disk that has room for the database, and list it for `remove_abandoned_drafts`."""
    has_room = spare_bytes(store.folder) > 2 * store.database.path.stat().st_size
    with temp_file(store.folder if has_room else backup_folder, PRIVATE) as copy:
        with suppress(OSError):  # a store on a full disk must still be saved to a stick
            _draft_list(store).write_bytes(b"\n".join(os.fsencode(path.absolute()) for path in (copy, *other_drafts)))
        yield copy


def _copy_database(store: Store, copy: Path) -> tuple[LedgerHead, int]:
    """Copy the database, and return the last ledger entry and the last change in it."""
    noted = read_head(store.folder) or LedgerHead()  # first, so that it is ahead only of a tail that was cut
    store.database.copy_to(copy)
    with closing(Database(copy)) as database:
        if damage := database.find_damage():  # or it would push the sound backups out
            raise UserError(_("The database is damaged, and was not copied: {cause}", cause=damage))
        flag_as_copy(database)  # for whoever unpacks it by hand
        with database.read() as connection:
            head = max(noted, select_head(connection), key=lambda head: head.entry)
            return head, connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0


def _files(store: Store, with_sale_photos: bool) -> list[Path]:
    patterns = "photos/examples/*/*.jpg", "photos/pictures/*.jpg", "models/*.html", "models/[!.]*/[!.]*"
    found = {path for pattern in patterns for path in store.folder.glob(pattern)}
    if with_sale_photos:
        found.update(sale_photos(store))
    else:
        found -= {example_photo(store, each.id) for each in read_examples(store, source=ExampleSource.DOUBTFUL)}
    return sorted(each for each in found if MEMBER.fullmatch(each.relative_to(store.folder).as_posix()))


def _read_back(draft: Path, file: Path) -> None:
    with draft.open("r+b") as written:
        os.fsync(written.fileno())
        if hasattr(os, "posix_fadvise"):  # from the stick, and not from memory
            os.posix_fadvise(written.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with suppress(*_DAMAGE), zipfile.ZipFile(written) as archive:
            if archive.testzip() is None:
                return
    raise UserError(_("{file} does not read back as it was written. Try another disk.", file=file))
