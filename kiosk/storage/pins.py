"""The manager's PIN, kept as a salted hash. There is no default."""

import hashlib
import secrets
import unicodedata

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.storage.schema import pins
from kiosk.storage.store import Store

_COST = 2**14


def set_manager_pin(store: Store, pin: str) -> None:
    pin = unicodedata.normalize("NFKC", pin).strip()
    if not (pin.isascii() and pin.isdecimal() and 4 <= len(pin) <= 12):
        raise UserError("A PIN is 4 to 12 digits.")
    salt = secrets.token_bytes(16)
    digest = hashlib.scrypt(pin.encode(), salt=salt, n=_COST, r=8, p=1)
    with store.database.write() as connection:
        connection.execute(pins.delete().where(pins.c.role == "manager"))
        connection.execute(
            pins.insert(), {"role": "manager", "hash": f"scrypt${_COST}$8$1${salt.hex()}${digest.hex()}"}
        )


def has_manager_pin(store: Store) -> bool:
    with store.database.read() as connection:
        return connection.scalar(sa.select(pins.c.role).where(pins.c.role == "manager")) is not None
