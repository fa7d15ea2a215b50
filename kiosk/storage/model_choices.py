"""The history of which model versions a store has put live."""

import sqlalchemy as sa

from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.schema import model_choices
from kiosk.storage.store import Store


def record_model_choice(store: Store, version: str, author: str) -> None:
    """Make the version with this name the store's latest choice."""
    edit = Edit(version, None, {"version": version})
    with store.database.write() as connection:
        apply_edits(store, connection, model_choices, [edit], author)


def read_model_choices(store: Store) -> list[str]:
    """Return the names of the versions that were chosen, the latest first and each once."""
    with store.database.read() as connection:
        names = connection.scalars(sa.select(model_choices.c.version).order_by(model_choices.c.id.desc()))
        return list(dict.fromkeys(names))
