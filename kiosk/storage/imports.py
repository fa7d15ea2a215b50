"""Which files of the watched folder have been tried, and in what state."""

from collections.abc import Mapping

import sqlalchemy as sa

from kiosk.storage.schema import imports
from kiosk.storage.store import Store


def tried_files(store: Store) -> dict[str, str]:
    with store.database.read() as connection:
        return dict(connection.execute(sa.select(imports)).all())


def mark_tried(store: Store, stamps: Mapping[str, str]) -> None:
    with store.database.write() as connection:
        for file, stamp in stamps.items():
            connection.execute(imports.delete().where(imports.c.file == file))
            connection.execute(imports.insert(), {"file": file, "stamp": stamp})
