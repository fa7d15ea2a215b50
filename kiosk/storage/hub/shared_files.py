"""Which files a store's log says that every scale should have, and putting them to use when they have come."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.examples import SHARED_SOURCES, example_photo
from kiosk.storage.hub.batching import Batches
from kiosk.storage.hub.merging import SHARED, chosen_versions, histories, merge, signal_refresh
from kiosk.storage.model_choices import read_choices
from kiosk.storage.pictures import picture_file
from kiosk.storage.schema import changes, examples, model_choices, products
from kiosk.storage.store import Store

_PICTURE = re.compile(r"[0-9a-f]{64}\.jpg")


@dataclass(frozen=True)
class SharedPhotos:
    last_change: int
    photos: set[Path]
    waiting: set[str]  # examples that do not count yet, for want of their photo


def shared_photos(store: Store, after_change: int) -> SharedPhotos:
    """Those that later changes concern."""
    with store.database.read() as connection:

        def keys(table: sa.Table) -> set[str]:
            query = sa.select(changes.c.key).where(changes.c.subject == table.name, changes.c.id > after_change, SHARED)
            return set(connection.scalars(query))

        last = {key: history[-1].after for key, history in histories(connection, examples, keys(examples))}
        taught = {key for key, row in last.items() if row and row["source"] in SHARED_SOURCES}
        waiting = taught and taught.difference(connection.scalars(sa.select(examples.c.id)))
        pictures = connection.scalars(sa.select(products.c.picture).distinct()).all() if keys(products) else []
        photos = {picture_file(store, each) for each in pictures if _PICTURE.fullmatch(each)}
        return SharedPhotos(
            connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0,
            photos | {example_photo(store, key) for key in taught},
            waiting,
        )


def shared_versions(store: Store) -> list[str]:
    """The latest first."""
    with store.database.read() as connection:
        return list(dict.fromkeys(reversed(chosen_versions(connection))))


def use_photos(store: Store, example_ids: Collection[str]) -> None:
    batches = Batches(store)
    left = list(example_ids)
    while True:
        keys = left[: batches.size]
        with batches.write() as connection:
            _use(connection, store, examples, keys)
        del left[: len(keys)]
        if not left:
            return


def use_model(store: Store, version: str) -> None:
    if version not in read_choices(store):
        with store.database.write() as connection:
            _use(connection, store, model_choices, [version])


def _use(connection: sa.Connection, store: Store, table: sa.Table, keys: Collection[str]) -> None:
    merge(connection, store, {(table.name, key) for key in keys})
    signal_refresh(connection, store, table)
