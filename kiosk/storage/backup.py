"""A whole store as one zip file, made while it sells."""

import os
import re
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from kiosk.errors import UserError, say
from kiosk.files import DRAFTS, PRIVATE, drafted, replacing
from kiosk.settings_file import SETTINGS_FILE
from kiosk.storage.database import Database
from kiosk.storage.disk import spare_bytes
from kiosk.storage.examples import Source, example_photo, read_examples
from kiosk.storage.ledger.head import Head, last_entry, read_head
from kiosk.storage.sale_photos import sale_photos
from kiosk.storage.schema import REVISION
from kiosk.storage.store import DATABASE_FILE, Store

FORMAT = 1
MANIFEST = "greengrocer-backup.json"
MEMBER = re.compile(r"store\.sqlite|settings\.toml|(photos|models)(/\w[\w.-]*){1,3}", re.ASCII)
ABANDONED = 6 * 3600  # seconds, after which a draft is one that a power cut left


class Manifest(BaseModel, frozen=True):
    format: int
    revision: str
    time: datetime
    store: str
    scale: str
    head: Head
    files: int


def write_backup(store: Store, file: Path, with_sale_photos: bool = True) -> Manifest:
    """It is read back before it takes the place of an earlier one."""
    for folder in store.folder, file.parent:
        for draft in folder.glob(DRAFTS):
            if abs(time.time() - draft.stat().st_mtime) > ABANDONED:
                draft.unlink()
    has_room = spare_bytes(store.folder) > 2 * store.database.path.stat().st_size
    with replacing(file, PRIVATE) as draft:
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
            with drafted(store.folder if has_room else file.parent, PRIVATE) as copy:
                head = _copy_database(store, copy)
                archive.write(copy, DATABASE_FILE, zipfile.ZIP_DEFLATED, 1)
            archive.write(store.folder / SETTINGS_FILE, SETTINGS_FILE)
            for path in _files(store, with_sale_photos):
                with suppress(FileNotFoundError):  # it was forgotten, or has expired, meanwhile
                    archive.write(path, path.relative_to(store.folder))
            about: dict[str, Any] = {
                "time": store.now(),
                "store": store.settings.store.name,
                "scale": store.scale_id,
            }
            manifest = Manifest(format=FORMAT, revision=REVISION, head=head, files=len(archive.infolist()), **about)
            archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=2))
        _read_back(draft, file)
    return manifest


def backup_bytes(store: Store) -> int:
    """At most, without sale photos."""
    return sum(each.stat().st_size for each in (store.database.path, *_files(store, with_sale_photos=False)))


@contextmanager
def opened_backup(file: Path) -> Iterator[tuple[Manifest, zipfile.Path]]:
    """With the folder in it that holds the store: a file manager that zips it again puts one around it."""
    try:
        with zipfile.ZipFile(file) as archive:
            name = min((each for each in archive.namelist() if each.rpartition("/")[2] == MANIFEST), key=len)
            with archive.open(name) as text:
                manifest = Manifest.model_validate_json(text.read(100_000))
            yield manifest, zipfile.Path(archive, name.removesuffix(MANIFEST))
    except (ValueError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise UserError(say("{file} is damaged, or is not a backup of Greengrocer's.", file=file)) from None


def read_manifest(file: Path) -> Manifest:
    with opened_backup(file) as (manifest, _):
        return manifest


def _copy_database(store: Store, copy: Path) -> Head:
    noted = read_head(store.folder) or Head()  # first, so that it is ahead only of a tail that was cut
    store.database.copy_to(copy)
    with closing(Database(copy)) as database:
        if damage := database.damage():  # or it would push the sound backups out
            raise UserError(say("The database is damaged, and was not copied: {cause}", cause=damage))
        with database.read() as connection:
            return max(noted, last_entry(connection), key=lambda each: each.entry)


def _files(store: Store, with_sale_photos: bool) -> list[Path]:
    patterns = "photos/examples/*/*.jpg", "photos/pictures/*.jpg", "models/*.html", "models/[!.]*/[!.]*"
    found = {path for pattern in patterns for path in store.folder.glob(pattern)}
    if with_sale_photos:
        found.update(sale_photos(store))
    else:
        found -= {example_photo(store, each.id) for each in read_examples(store, source=Source.DOUBTFUL)}
    return sorted(each for each in found if MEMBER.fullmatch(each.relative_to(store.folder).as_posix()))


def _read_back(draft: Path, file: Path) -> None:
    with draft.open("r+b") as written:
        os.fsync(written.fileno())
        if hasattr(os, "posix_fadvise"):  # from the stick, and not from memory
            os.posix_fadvise(written.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(written) as archive:
            if archive.testzip() is None:
                return
    raise UserError(say("{file} does not read back as it was written. Try another disk.", file=file))
