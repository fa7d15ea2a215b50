"""The photos that a store keeps for good: examples for the recogniser, and pictures for the products' tiles.

An *example* is a row of the `examples` table and a JPEG, labelled with a product. A *picture* is a JPEG that staff
chose for a tile. A product without one shows its best example. Photos of sales expire, and are in `sale_photos`.
"""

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
ROWS_PER_TRANSACTION = 200
TRANSACTION_PAUSE = 0.06  # seconds; longer than SQLite's first waits for a lock
MAX_CACHED_PHOTO_CHECKS = 2**16

_JPEG_START = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"


class ExampleSource(StrEnum):
    """Where an example came from."""

    TAUGHT = "taught"  # by staff
    SALE = "sale"  # a sale that the camera agreed with
    DOUBTFUL = "doubtful"  # any other sale; it is not used until staff accept it
    ACCEPTED = "accepted"  # a sale that staff have confirmed


SHARED_SOURCES = (ExampleSource.TAUGHT, ExampleSource.ACCEPTED)  # the rest stay on the scale, as no staff saw them
_IS_IN_USE = examples.c.source != ExampleSource.DOUBTFUL.value


@dataclass(frozen=True)
class Example:
    """A photo that is labelled with a product."""

    id: str  # the `photo_id` of the file that it was made from
    product: str
    source: ExampleSource
    batch: str  # the id of its sale, or one that the photos of one teaching share
    time: datetime


def photo_id(data: bytes) -> str:
    """Return the id of a photo, which is the SHA-256 of its file."""
    return hashlib.sha256(data).hexdigest()


# Writing examples


def save_example_photo(store: Store, example_id: str, jpeg: bytes) -> None:
    """Write an example's file. Do this before `save_examples`, so that no row lacks its photo."""
    write_file(store.paths.example_photo(example_id), jpeg)


def save_examples(store: Store, new: Sequence[Example], author: str) -> None:
    """Add examples, or relabel those that are there."""
    for batch in _batches_with_pauses(new):
        with store.database.write() as connection:
            existing = _select_examples(connection, examples.c.id.in_([example.id for example in batch]))
            old_rows = {example.id: vars(example) for example in existing}
            edits = [Edit(example.id, old_rows.get(example.id), vars(example)) for example in batch]
            apply_edits(store, connection, examples, edits, author)


def remove_examples(store: Store, old: Collection[Example], author: str) -> None:
    """Delete examples and their files."""
    for batch in _batches_with_pauses(list(old)):
        with store.database.write() as connection:
            edits = [Edit(example.id, vars(example), None) for example in batch]
            apply_edits(store, connection, examples, edits, author)
        for example in batch:
            store.paths.example_photo(example.id).unlink(missing_ok=True)


def _batches_with_pauses(items: Sequence[Example]) -> Iterator[Sequence[Example]]:
    for start in range(0, len(items), ROWS_PER_TRANSACTION):
        if start:
            time.sleep(TRANSACTION_PAUSE)
        yield items[start : start + ROWS_PER_TRANSACTION]


# Reading examples


def find_example(store: Store, example_id: str) -> Example | None:
    with store.database.read() as connection:
        found = _select_examples(connection, examples.c.id == example_id)
    return found[0] if found else None


def read_examples(store: Store, product: str | None = None, source: ExampleSource | None = None) -> list[Example]:
    """Return the examples, the oldest first: all of them, or those of one product, of one source, or both."""
    conditions = []
    if product:
        conditions.append(examples.c.product == product)
    if source:
        conditions.append(examples.c.source == source)
    with store.database.read() as connection:
        return _select_examples(connection, *conditions)


def read_labels_in_use(store: Store) -> set[tuple[str, str]]:
    """Return the id and the product of each example that is not doubtful."""
    with store.database.read() as connection:
        rows = connection.execute(sa.select(examples.c.id, examples.c.product).where(_IS_IN_USE))
        return {(example_id, product) for example_id, product in rows}


def read_example_ids_ever_stored(store: Store) -> set[str]:
    """Return the ids of the examples that the store has, and of those that it has forgotten."""
    with store.database.read() as connection:
        return set(connection.scalars(sa.select(changes.c.key).where(changes.c.subject == examples.name)))


def count_photos(store: Store) -> dict[str, int]:
    """Return how many examples each product has, not counting doubtful ones."""
    query = sa.select(examples.c.product, sa.func.count()).where(_IS_IN_USE).group_by(examples.c.product)
    with store.database.read() as connection:
        return dict(connection.execute(query).all())


def _select_examples(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Example]:
    rows = connection.execute(sa.select(examples).where(*conditions).order_by(examples.c.time))
    return [
        Example(id=row.id, product=row.product, source=ExampleSource(row.source), batch=row.batch, time=row.time)
        for row in rows
    ]


def is_intact_photo(path: Path, quick: bool = False) -> bool:
    """Return whether one of the store's photos is there and undamaged. It is read again only after it has changed.

    A photo of release 0.4.0 has no checksum, so it is decoded. With `quick`, only its two ends are looked at.
    """
    fingerprint = file_fingerprint(path)
    return bool(fingerprint) and _check_photo(str(path), fingerprint, quick)


@lru_cache(MAX_CACHED_PHOTO_CHECKS)
def _check_photo(path: str, fingerprint: str, quick: bool) -> bool:
    from models.images import decode_photo, has_checksum, read_photo_file, verify_checksum  # late: it loads OpenCV

    try:
        data = read_photo_file(Path(path))
        if has_checksum(data):
            verify_checksum(data)
        elif quick:
            return data.startswith(_JPEG_START) and data.endswith(_JPEG_END)
        else:
            decode_photo(data)
    except PhotoError:
        return False
    return True


# Pictures that staff chose


def save_picture(store: Store, jpeg: bytes) -> str:
    """Save a tile's picture, and return its name. The name is its hash, so screens may cache a picture by name."""
    name = _picture_name(jpeg)
    write_file(store.paths.picture(name), jpeg)
    return name


def find_picture(store: Store, name: str) -> Path | None:
    """Return a picture's file, unless it is damaged, missing, or still on its way from another scale."""
    file = store.paths.picture(name)
    with suppress(OSError):
        if name and name == _picture_name(file.read_bytes()):
            return file
    return None


@contextmanager
def discard_new_pictures_on_error(store: Store) -> Iterator[None]:
    """Delete the pictures that the block has saved if it fails, as on a full disk."""
    before = set(store.paths.pictures.glob("*.jpg"))
    try:
        yield
    except (OSError, StorageError):
        for file in set(store.paths.pictures.glob("*.jpg")) - before:
            file.unlink()
        raise


def _picture_name(jpeg: bytes) -> str:
    return f"{photo_id(jpeg)}.jpg"


# Each product's best example, which the `Fitter` chooses


def save_best_examples(store: Store, best: Mapping[str, str]) -> None:
    write_cached(store.paths.best_photos, json.dumps(best).encode())


def read_best_examples(store: Store) -> dict[str, str] | None:
    """Return the id of each product's best example, or None if they must be chosen again."""
    cached = read_cached(store.paths.best_photos)
    return None if cached is None else dict(json.loads(cached))


def find_best_photos(store: Store) -> dict[str, Path]:
    """Return each product's best taught photo, or its newest intact one. Photos of sales are never shown on a tile."""
    best = read_best_examples(store) or {}
    photos = {}
    for product, example_ids in _read_taught_ids(store).items():
        if best.get(product) in example_ids:
            example_ids.insert(0, best[product])
        for example_id in example_ids:
            file = store.paths.example_photo(example_id)
            if is_intact_photo(file, quick=True):
                photos[product] = file
                break
    return photos


def _read_taught_ids(store: Store) -> dict[str, list[str]]:
    """Return the ids of each product's taught examples, the newest first."""
    query = (
        sa.select(examples.c.product, examples.c.id)
        .where(examples.c.source == ExampleSource.TAUGHT.value)
        .order_by(examples.c.time.desc())
    )
    example_ids = defaultdict(list)
    with store.database.read() as connection:
        for product, example_id in connection.execute(query):
            example_ids[product].append(example_id)
    return example_ids
