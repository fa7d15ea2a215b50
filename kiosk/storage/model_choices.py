"""The model versions that a store has put live."""

from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.schema import model_choices
from kiosk.storage.store import Store


def models_folder(store: Store) -> Path:
    return store.folder / "models"


def record_model_choice(store: Store, version: str, author: str) -> None:
    with store.database.write() as connection:
        apply_edits(store, connection, model_choices, [Edit(version, None, {"version": version})], author)


def read_model_choices(store: Store) -> list[str]:
    """The latest first, each once."""
    with store.database.read() as connection:
        chosen = connection.scalars(sa.select(model_choices.c.version).order_by(model_choices.c.id.desc()))
        return list(dict.fromkeys(chosen))
