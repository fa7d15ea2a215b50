"""Write a whole store as one zip file while it sells, and read such a file.

A backup holds the store's files under their own paths, and a manifest. It is never written over a backup that holds
something which the store lacks.
"""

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
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from kiosk.backup.passwords import read_settings_without_passwords
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.database import Database
from kiosk.storage.disk import is_same_disk, spare_bytes
from kiosk.storage.hash_chain import LedgerHead, is_in_ledger, read_head, select_head
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.origin import flag_as_copy
from kiosk.storage.paths import StorePaths
from kiosk.storage.photos import ExampleSource, read_examples, read_labels_in_use
from kiosk.storage.schema import REVISION, changes, ledger, pins
from kiosk.storage.store import Store
from kiosk.storage.user_files import save_user_file
from models.files import PRIVATE, TEMP_FILE_PATTERN, temp_file

BACKUP_FORMAT = 1
MANIFEST_NAME = "greengrocer-backup.json"
MAX_MANIFEST_BYTES = 100_000
TEMP_FILE_TTL = 6 * 3600  # seconds, after which another process's temporary file is one that a power cut left
_COPY_BUFFER_BYTES = 2**20

MEMBER_PATHS = StorePaths(Path())  # a store's paths as they are inside a backup
# No other name is packed or unpacked, so a zip file cannot write outside the store.
_MEMBER_NAME = re.compile(
    rf"{re.escape(MEMBER_PATHS.database.name)}|{re.escape(MEMBER_PATHS.settings.name)}"
    rf"|({MEMBER_PATHS.photos}|{MEMBER_PATHS.models})(/\w[\w.-]*){{1,3}}",
    re.ASCII,
)
# What zipfile raises for damage, which depends on the byte that is hit.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
)


class DamagedBackupError(UserError):
    """A file cannot be read as a backup."""

    def __init__(self, file: Path) -> None:
        super().__init__(_("{file} is damaged, or is not a backup of Greengrocer's.", file=file))


class BackupManifest(BaseModel, frozen=True):
    """What a backup says about itself."""

    format: int
    revision: str  # of its database
    time: datetime
    store: str  # the shop's name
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


# Reading


@dataclass(frozen=True)
class OpenBackup:
    """A backup's zip file, open for reading."""

    manifest: BackupManifest
    archive: zipfile.ZipFile
    prefix: str  # the folder that a file manager puts around the store when it zips it again

    def list_members(self) -> dict[Path, zipfile.ZipInfo]:
        """Return the store's files by their paths in it. Anything else in the zip file is left out."""
        members = {}
        for member in self.archive.infolist():
            name = member.filename.removeprefix(self.prefix)
            if _MEMBER_NAME.fullmatch(name):
                members[Path(name)] = member
        return members

    def extract(self, member: zipfile.ZipInfo, target: Path) -> None:
        with self.archive.open(member) as packed, target.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked, _COPY_BUFFER_BYTES)


@contextmanager
def open_backup(file: Path) -> Iterator[OpenBackup]:
    """Open a backup. Damage that is met anywhere in the block is raised as DamagedBackupError."""
    try:
        with zipfile.ZipFile(file) as archive:
            candidates = [name for name in archive.namelist() if name.rpartition("/")[2] == MANIFEST_NAME]
            manifest_name = min(candidates, key=len)
            with archive.open(manifest_name) as stream:
                manifest = BackupManifest.model_validate_json(stream.read(MAX_MANIFEST_BYTES))
            yield OpenBackup(manifest, archive, prefix=manifest_name.removesuffix(MANIFEST_NAME))
    except _ZIP_ERRORS:
        raise DamagedBackupError(file) from None
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # from a decompressor, or from seeking to a damaged offset
            raise DamagedBackupError(file) from None
        raise


def read_manifest(file: Path) -> BackupManifest:
    with open_backup(file) as backup:
        return backup.manifest


# Writing


def backup_lock(store: Store) -> BaseFileLock:
    """Return the lock that lets one backup of a store run at a time. A thread that holds it may take it again."""
    return FileLock(store.paths.backup_lock, is_singleton=True)


def write_backup(store: Store, file: Path, with_sale_photos: bool = True, sequence: int = 0) -> BackupManifest:
    """Write a backup that only its owner can read, and check it by reading it back.

    It replaces nothing but a backup of this store that holds no more than the store does.
    """

    def check_replaceable(_existing: Path) -> bool:
        if reason := reason_to_keep(store, file):
            raise UserError(reason)
        return True

    with backup_lock(store):
        remove_abandoned_temp_files(store, file.parent)
        was_name_free = not file.exists()
        with save_user_file(file, check_replaceable, PRIVATE) as temp:
            with zipfile.ZipFile(temp, "w", strict_timestamps=False) as archive:
                with _temp_database(store, file.parent, also_list=temp) as snapshot:
                    head, last_change = _snapshot_database(store, snapshot)
                    archive.write(snapshot, MEMBER_PATHS.database, zipfile.ZIP_DEFLATED, compresslevel=1)
                _write_settings(store, archive, has_passwords=is_same_disk(temp, store.folder))
                for path in _list_photos_and_models(store, with_sale_photos):
                    with suppress(FileNotFoundError):  # it was deleted, or has expired, meanwhile
                        archive.write(path, path.relative_to(store.folder))
                manifest = BackupManifest(
                    format=BACKUP_FORMAT,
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
                archive.writestr(zipfile.ZipInfo(MANIFEST_NAME), manifest.model_dump_json(indent=2))
            if not _reads_back(temp):
                raise UserError(_("{file} does not read back as it was written. Try another disk.", file=file))
            if was_name_free and file.exists():  # a second store with this scale's id backs up at the same hour
                check_replaceable(file)
    return manifest


def estimate_backup_bytes(store: Store) -> int:
    """Return an upper bound on a backup's size, not counting sale photos."""
    files = [store.paths.database, *_list_photos_and_models(store, with_sale_photos=False)]
    return sum(file.stat().st_size for file in files)


def _write_settings(store: Store, archive: zipfile.ZipFile, has_passwords: bool) -> None:
    if has_passwords:
        archive.write(store.paths.settings, MEMBER_PATHS.settings)
    else:
        member = zipfile.ZipInfo.from_file(store.paths.settings, MEMBER_PATHS.settings, strict_timestamps=False)
        archive.writestr(member, read_settings_without_passwords(store.paths.settings))


def _snapshot_database(store: Store, snapshot: Path) -> tuple[LedgerHead, int]:
    """Copy the database, and return the ledger's head and the id of the last change in the copy."""
    noted_head = read_head(store.folder) or LedgerHead()  # first, so that it is ahead only of a tail that was cut
    store.database.copy_to(snapshot)
    with closing(Database(snapshot)) as database:
        if damage := database.find_damage():  # a damaged backup would rotate the valid ones out
            raise UserError(_("The database is damaged, and was not copied: {cause}", cause=damage))
        flag_as_copy(database)  # for whoever unpacks it by hand
        with database.read() as connection:
            head = max(noted_head, select_head(connection), key=lambda candidate: candidate.entry)
            last_change = connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0
    return head, last_change


def _list_photos_and_models(store: Store, with_sale_photos: bool) -> list[Path]:
    """Return the files to back up besides database and settings. Doubtful examples count as sale photos."""
    paths = store.paths
    files = {
        *paths.examples.glob("*/*.jpg"),
        *paths.pictures.glob("*.jpg"),
        *paths.models.glob("*.html"),
        *paths.models.glob("[!.]*/[!.]*"),
    }
    if with_sale_photos:
        files.update(paths.find_sale_photos())
    else:
        files -= {paths.example_photo(example.id) for example in read_examples(store, source=ExampleSource.DOUBTFUL)}
    return sorted(file for file in files if _MEMBER_NAME.fullmatch(file.relative_to(store.folder).as_posix()))


def _reads_back(file: Path) -> bool:
    """Write a zip file through to its disk, and return whether every checksum in it is then right."""
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())
        if hasattr(os, "posix_fadvise"):  # read from the stick, and not from memory
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with suppress(*_ZIP_ERRORS), zipfile.ZipFile(stream) as archive:
            return archive.testzip() is None
    return False


# Comparing a backup with the store


def is_up_to_date(store: Store, file: Path, moment: datetime) -> bool:
    """Return whether this very store wrote the file, it is undamaged, and it has all that is dated before `moment`."""
    with suppress(DamagedBackupError, FileNotFoundError), open_backup(file) as backup:
        manifest = backup.manifest
        if manifest.instance != store.origin.instance or manifest.scale != store.scale_id:
            return False
        with store.database.read() as connection:
            if not is_in_ledger(connection, manifest.head):
                return False
            for table, last_id in [(ledger, manifest.head.entry), (changes, manifest.last_change)]:
                missing_rows = sa.select(table.c.id).where(table.c.id > last_id, table.c.time < moment)
                if connection.scalar(missing_rows.limit(1)):
                    return False
        return len(backup.list_members()) == manifest.files and backup.archive.testzip() is None
    return False


def reason_to_keep(store: Store, file: Path) -> str | None:
    """Say why a file must be neither replaced nor deleted. Return None for a backup whose contents the store has."""
    with suppress(DamagedBackupError), open_backup(file) as backup:
        if backup.manifest.scale == store.scale_id:
            if not _holds_more(store, backup, file.parent):
                return None
            return _("{file} holds sales, edits or photos that this store lacks. Choose another name.", file=file)
    return _("{file} is there already, and is not a backup of this store. Choose another name.", file=file)


def _holds_more(store: Store, backup: OpenBackup, backup_folder: Path) -> bool:
    """Return whether a backup has anything that the store lacks and did not itself delete."""
    manifest = backup.manifest
    with store.database.read() as connection:
        if manifest.revision > REVISION or not is_in_ledger(connection, manifest.head):
            return True

    is_own = manifest.instance == store.origin.instance
    members = backup.list_members()
    missing_files = [path for path in members if not (store.folder / path).exists()]
    if _is_any_needed(store, missing_files, is_own):
        return True

    # The removal of a person is not logged, so in the store's own backup a name is no loss.
    columns = [changes.c.uuid] if is_own else [changes.c.uuid, pins.c.name]
    with _temp_database(store, backup_folder) as unpacked:
        backup.extract(members[MEMBER_PATHS.database], unpacked)
        with closing(Database(unpacked)) as database, database.read() as in_backup, store.database.read() as in_store:
            for column in columns:
                if set(in_backup.scalars(sa.select(column))) - set(in_store.scalars(sa.select(column))):
                    return True
    return False


def _is_any_needed(store: Store, missing_files: list[Path], is_own: bool) -> bool:
    """Return whether any of a backup's files that the store lacks is a loss. Old photos and models go by design."""
    needed_folders = [MEMBER_PATHS.pictures]
    if not is_own:
        needed_folders.append(MEMBER_PATHS.models)
    elif chosen_versions := read_model_choices(store):
        needed_folders.append(MEMBER_PATHS.model_version(chosen_versions[0]))
    examples_in_use = {example_id for example_id, _product in read_labels_in_use(store)}

    for path in missing_files:
        if path.is_relative_to(MEMBER_PATHS.examples) and path.stem in examples_in_use:
            return True
        if any(path.is_relative_to(folder) for folder in needed_folders):
            return True
    return False


# Temporary files


def remove_abandoned_temp_files(store: Store, backup_folder: Path) -> None:
    """Delete what interrupted writes have left in the store and in a backup folder. Hold `backup_lock` meanwhile."""
    with suppress(OSError):
        for line in _temp_file_list(store).read_bytes().splitlines():
            listed = Path(os.fsdecode(line))
            if listed.match(TEMP_FILE_PATTERN):
                for file in listed.parent.glob(f"{listed.name}*"):  # with SQLite's logs
                    file.unlink()
    # Other temporary files may be in use, as scales can share a folder.
    _remove_old_temp_files(store.folder)
    _remove_old_temp_files(backup_folder)


def _remove_old_temp_files(folder: Path) -> None:
    files = list(folder.glob(TEMP_FILE_PATTERN))
    if not files:
        return
    with temp_file(folder) as probe:  # a share dates its files by its own clock
        now = probe.stat().st_mtime
    for file in files:
        with suppress(FileNotFoundError):
            if abs(now - file.stat().st_mtime) > TEMP_FILE_TTL:
                file.unlink()


def _temp_file_list(store: Store) -> Path:
    """Return the file that lists the latest backup's temporary files. A copy of the store does not take it over."""
    return store.paths.backup_temp_list(store.origin.instance)


@contextmanager
def _temp_database(store: Store, backup_folder: Path, also_list: Path | None = None) -> Iterator[Path]:
    """Yield an empty file on a disk that has room for the database, and list it for `remove_abandoned_temp_files`."""
    has_room = spare_bytes(store.folder) > 2 * store.paths.database.stat().st_size
    with temp_file(store.folder if has_room else backup_folder, PRIVATE) as temp:
        listed = [temp, also_list] if also_list else [temp]
        with suppress(OSError):  # a store on a full disk must still be saved to a stick
            _temp_file_list(store).write_bytes(b"\n".join(os.fsencode(path.absolute()) for path in listed))
        yield temp
