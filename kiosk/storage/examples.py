"""The photos that the recogniser learns from, each labelled with a product."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from kiosk.files import write_durably
from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.schema import changes, examples
from kiosk.storage.store import Store
from models.cache import file_stamp
from models.errors import PhotoError

# Many examples are written in short transactions, with a pause in which a sale can take the write lock.
ROWS_A_TRANSACTION = 200
TRANSACTION_PAUSE = 0.06  # seconds; longer than SQLite's first waits for a lock
MAX_REMEMBERED_PHOTOS = 2**16


class Source(StrEnum):
    TAUGHT = "taught"
    SALE = "sale"
    DOUBTFUL = "doubtful"  # from a sale, and not used until staff accept it
    ACCEPTED = "accepted"


SHARED_SOURCES = (Source.TAUGHT, Source.ACCEPTED)  # with a hub; what no staff have looked at stays on the scale


@dataclass(frozen=True)
class Example:
    id: str
    product: str
    source: Source
    batch: str
    time: datetime


_IN_USE = examples.c.source != Source.DOUBTFUL.value


def example_photo(store: Store, example_id: str) -> Path:
    return store.folder / "photos" / "examples" / example_id[:2] / f"{example_id}.jpg"


def save_example_photo(store: Store, example_id: str, jpeg: bytes) -> None:
    """On disk before its row is, so that no row lacks a photo."""
    write_durably(example_photo(store, example_id), jpeg)


def is_sound_photo(path: Path, quick: bool = False) -> bool:
    """Return whether one of the store's photos is there and undamaged. It is read again only after it has changed.

    One that has no checksum is decoded; with `quick`, only its two ends are looked at.
    """
    stamp = file_stamp(path)
    return bool(stamp) and _is_sound_photo(str(path), stamp, quick)


@lru_cache(MAX_REMEMBERED_PHOTOS)
def _is_sound_photo(path: str, stamp: str, quick: bool) -> bool:
    from models.backbone.preprocess import decode_photo, has_checksum, read_photo_file, verify_checksum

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


def put_examples(store: Store, new: Sequence[Example], author: str) -> None:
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


def read_examples(store: Store, product: str | None = None, source: Source | None = None) -> list[Example]:
    """Oldest first."""
    wanted = {examples.c.product: product, examples.c.source: source}
    with store.database.read() as connection:
        return _select(connection, *(column == value for column, value in wanted.items() if value))


def labels_in_use(store: Store) -> set[tuple[str, str]]:
    """Example and product."""
    with store.database.read() as connection:
        rows = connection.execute(sa.select(examples.c.id, examples.c.product).where(_IN_USE))
        return {(example, product) for example, product in rows}


def ever_taught(store: Store) -> set[str]:
    """Every example that the store has or has forgotten."""
    with store.database.read() as connection:
        return set(connection.scalars(sa.select(changes.c.key).where(changes.c.subject == examples.name)))


def count_photos(store: Store) -> dict[str, int]:
    query = sa.select(examples.c.product, sa.func.count()).where(_IN_USE).group_by(examples.c.product)
    with store.database.read() as connection:
        return dict(connection.execute(query).all())


def taught_examples(store: Store) -> dict[str, list[str]]:
    """By product, newest first."""
    query = sa.select(examples.c.product, examples.c.id).where(examples.c.source == Source.TAUGHT.value)
    taught = defaultdict(list)
    with store.database.read() as connection:
        for product, example in connection.execute(query.order_by(examples.c.time.desc())):
            taught[product].append(example)
    return taught


def _select(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Example]:
    rows = connection.execute(sa.select(examples).where(*conditions).order_by(examples.c.time))
    return [Example(row.id, row.product, Source(row.source), row.batch, row.time) for row in rows]
