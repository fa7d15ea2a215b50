"""The photos that the recogniser learns from, each labelled with a product."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.database import StorageError
from kiosk.storage.schema import changes, examples
from kiosk.storage.store import Store
from models.cache import file_fingerprint, read_cached, write_cached
from models.errors import PhotoError
from models.files import write_file

# Many examples are written in short transactions, with a pause in which a sale can take the write lock.
ROWS_A_TRANSACTION = 200
TRANSACTION_PAUSE = 0.06  # seconds; longer than SQLite's first waits for a lock
MAX_REMEMBERED_PHOTOS = 2**16


class ExampleSource(StrEnum):
    TAUGHT = "taught"
    SALE = "sale"
    DOUBTFUL = "doubtful"  # from a sale, and not used until staff accept it
    ACCEPTED = "accepted"


SHARED_SOURCES = (
    ExampleSource.TAUGHT,
    ExampleSource.ACCEPTED,
)  # with a hub; what no staff have looked at stays on the scale


@dataclass(frozen=True)
class Example:
    id: str
    product: str
    source: ExampleSource
    batch: str
    time: datetime


_IN_USE = examples.c.source != ExampleSource.DOUBTFUL.value


def example_photo(store: Store, example_id: str) -> Path:
    return store.folder / "photos" / "examples" / example_id[:2] / f"{example_id}.jpg"


def save_example_photo(store: Store, example_id: str, jpeg: bytes) -> None:
    """On disk before its row is, so that no row lacks a photo."""
    write_file(example_photo(store, example_id), jpeg)


def is_intact_photo(path: Path, quick: bool = False) -> bool:
    """Return whether one of the store's photos is there and undamaged. It is read again only after it has changed.

    One that has no checksum is decoded; with `quick`, only its two ends are looked at.
    """
    stamp = file_fingerprint(path)
    return bool(stamp) and _is_sound_photo(str(path), stamp, quick)


@lru_cache(MAX_REMEMBERED_PHOTOS)
def _is_sound_photo(path: str, stamp: str, quick: bool) -> bool:
    from models.images import decode_photo, has_checksum, read_photo_file, verify_checksum

    try:
        data = read_photo_file(Path(path))
        if has_checksum(data):
            verify_checksum(data)
        elif quick:
            return data.startswith(b"\xff\xd8") and data.endswith(b"\xff\xd9")
        else:
            decode_photo(data)
    except PhotoError:
        return False
    return True


def save_examples(store: Store, new: Sequence[Example], author: str) -> None:
    """Add examples, or relabel those that are there."""
    for batch in _in_batches(new):
        with store.database.write() as connection:
            found = _select(connection, examples.c.id.in_([example.id for example in batch]))
            old = {example.id: vars(example) for example in found}
            edits = [Edit(example.id, old.get(example.id), vars(example)) for example in batch]
            apply_edits(store, connection, examples, edits, author)


def remove_examples(store: Store, old: Collection[Example], author: str) -> None:
    for batch in _in_batches(list(old)):
        with store.database.write() as connection:
            edits = [Edit(example.id, vars(example), None) for example in batch]
            apply_edits(store, connection, examples, edits, author)
        for example in batch:
            example_photo(store, example.id).unlink(missing_ok=True)


def _in_batches(many: Sequence[Example]) -> Iterator[Sequence[Example]]:
    for start in range(0, len(many), ROWS_A_TRANSACTION):
        if start:
            time.sleep(TRANSACTION_PAUSE)
        yield many[start : start + ROWS_A_TRANSACTION]


def find_example(store: Store, example_id: str) -> Example | None:
    with store.database.read() as connection:
        return next(iter(_select(connection, examples.c.id == example_id)), None)


def read_examples(store: Store, product: str | None = None, source: ExampleSource | None = None) -> list[Example]:
    """Oldest first."""
    wanted = {examples.c.product: product, examples.c.source: source}
    with store.database.read() as connection:
        return _select(connection, *(column == value for column, value in wanted.items() if value))


def read_labels_in_use(store: Store) -> set[tuple[str, str]]:
    """Example and product."""
    with store.database.read() as connection:
        rows = connection.execute(sa.select(examples.c.id, examples.c.product).where(_IN_USE))
        return {(example, product) for example, product in rows}


def read_example_ids_ever_stored(store: Store) -> set[str]:
    """Every example that the store has or has forgotten."""
    with store.database.read() as connection:
        return set(connection.scalars(sa.select(changes.c.key).where(changes.c.subject == examples.name)))


def count_photos(store: Store) -> dict[str, int]:
    query = sa.select(examples.c.product, sa.func.count()).where(_IN_USE).group_by(examples.c.product)
    with store.database.read() as connection:
        return dict(connection.execute(query).all())


def taught_examples(store: Store) -> dict[str, list[str]]:
    """By product, newest first."""
    query = sa.select(examples.c.product, examples.c.id).where(examples.c.source == ExampleSource.TAUGHT.value)
    taught = defaultdict(list)
    with store.database.read() as connection:
        for product, example in connection.execute(query.order_by(examples.c.time.desc())):
            taught[product].append(example)
    return taught


def _select(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Example]:
    rows = connection.execute(sa.select(examples).where(*conditions).order_by(examples.c.time))
    return [Example(row.id, row.product, ExampleSource(row.source), row.batch, row.time) for row in rows]


# JOINED from kiosk/storage/pictures.py:
# The pictures on tiles: those that staff chose, and each product's best taught photo.


def picture_file(store: Store, name: str) -> Path:
    return store.folder / "photos" / "pictures" / name


def find_picture(store: Store, name: str) -> Path | None:
    """Return a picture's file, unless it is damaged, missing, or still on its way from another scale."""
    file = picture_file(store, name)
    with suppress(OSError):
        if name and name == _name_of(file.read_bytes()):
            return file
    return None


def _name_of(jpeg: bytes) -> str:
    return f"{hashlib.sha256(jpeg).hexdigest()}.jpg"


def save_picture(store: Store, jpeg: bytes) -> str:
    """Returns its name. A picture never changes under its name, so screens may keep it."""
    name = _name_of(jpeg)
    write_file(picture_file(store, name), jpeg)
    return name


@contextmanager
def discard_new_pictures_on_error(store: Store) -> Iterator[None]:
    """If the block fails, as on a full disk, delete the pictures that it saved."""
    folder = picture_file(store, "")
    before = set(folder.glob("*.jpg"))
    try:
        yield
    except (OSError, StorageError):
        for file in set(folder.glob("*.jpg")) - before:
            file.unlink()
        raise


def best_photos_file(store: Store) -> Path:
    return store.folder / "cache" / "best-photos.json"


def read_best_examples(store: Store) -> dict[str, str] | None:
    """Return each product's best example, or None if that must be worked out again."""
    cached = read_cached(best_photos_file(store))
    return None if cached is None else dict(json.loads(cached))


def save_best_examples(store: Store, best: Mapping[str, str]) -> None:
    write_cached(best_photos_file(store), json.dumps(best).encode())


def find_best_photos(store: Store) -> dict[str, Path]:
    """Return each product's best sound photo. Photos of sales are never shown to other shoppers."""
    best = read_best_examples(store) or {}
    photos = {}
    for product, taught in taught_examples(store).items():
        candidates = [best[product], *taught] if best.get(product) in taught else taught
        files = (example_photo(store, example) for example in candidates)
        if file := next((file for file in files if is_intact_photo(file, quick=True)), None):
            photos[product] = file
    return photos
