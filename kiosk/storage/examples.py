"""The photos that the recogniser learns from, each labelled with a product."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import sqlalchemy as sa

from kiosk.files import write_durably
from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.schema import changes, examples
from kiosk.storage.store import Store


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


def put_examples(store: Store, new: Sequence[Example], author: str) -> None:
    """Adds them, or relabels those that are there."""
    with store.database.write() as connection:
        old = {each.id: vars(each) for each in _select(connection, examples.c.id.in_([each.id for each in new]))}
        apply_edits(store, connection, examples, [Edit(each.id, old.get(each.id), vars(each)) for each in new], author)


def remove_examples(store: Store, old: Collection[Example], author: str) -> None:
    with store.database.write() as connection:
        apply_edits(store, connection, examples, [Edit(each.id, vars(each), None) for each in old], author)
    for each in old:
        example_photo(store, each.id).unlink(missing_ok=True)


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
