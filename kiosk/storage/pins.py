"""The people who may open the staff screens. PINs are kept as salted hashes, and there is no default."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.double_read import read_table
from kiosk.storage.schema import pins
from kiosk.storage.store import Store

FIRST_MANAGER = "manager"
FREE_TRIES = 5  # wrong PINs in a row, after which each one doubles the lockout
MIN_LOCKOUT = timedelta(minutes=1)
MAX_LOCKOUT = timedelta(hours=1)
_MAX_DOUBLINGS = 10  # more than are needed to reach MAX_LOCKOUT, and too few to overflow

_SCRYPT_COST = 2**14
_SCRYPT_BLOCK_SIZE = 8
_SCRYPT_LANES = 1
_SALT_BYTES = 16


class Role(StrEnum):
    """What a person may do."""

    STAFF = "staff"
    MANAGER = "manager"


@dataclass(frozen=True)
class Person:
    """Someone who has a PIN."""

    name: str
    role: Role


@dataclass(frozen=True)
class LoginRefusal:
    """The answer to a wrong name or PIN, or to any try during a lockout."""

    locked_for: timedelta | None = None


def set_pin(store: Store, pin: str, person: Person | None = None) -> None:
    """Set the PIN of a person, who may be new, and lift any lockout. The default is the first manager."""
    person = person or Person(FIRST_MANAGER, Role.MANAGER)
    row = {"name": person.name, "role": person.role, "hash": _hash_pin(pin)}
    with store.database.write() as connection:
        connection.execute(pins.delete().where(pins.c.name == person.name))
        connection.execute(pins.insert(), row)
        _require_manager(connection)


def remove_person(store: Store, name: str) -> None:
    with store.database.write() as connection:
        connection.execute(pins.delete().where(pins.c.name == name))
        _require_manager(connection)


def read_people(store: Store) -> list[Person]:
    with store.database.read() as connection:
        return [Person(row.name, Role(row.role)) for row in read_table(connection, pins)]


def has_manager_pin(store: Store) -> bool:
    return any(person.role is Role.MANAGER for person in read_people(store))


def log_in(store: Store, name: str, pin: str, now: datetime | None = None) -> Person | LoginRefusal:
    """Check a PIN. The try is counted as a failure first, so that pulling the plug during the check gains nothing."""
    now = now or store.now()
    update_person = pins.update().where(pins.c.name == name)
    with store.database.write() as connection:
        row = next((row for row in read_table(connection, pins) if row.name == name), None)
        if row is None:
            return LoginRefusal()
        lockout = _lockout_after(row.failures)
        # The distance counts in both directions, so that a clock that was set back locks nobody out for years.
        if lockout and abs(now - row.failed) < lockout:
            return LoginRefusal(locked_for=row.failed + lockout - now)
        connection.execute(update_person, {"failures": row.failures + 1, "failed": now})
    if not _verify_pin(pin, row.hash):
        return LoginRefusal(locked_for=_lockout_after(row.failures + 1))
    with store.database.write() as connection:
        connection.execute(update_person, {"failures": 0})
    return Person(row.name, Role(row.role))


def _lockout_after(failures: int) -> timedelta | None:
    if failures < FREE_TRIES:
        return None
    doublings = min(failures - FREE_TRIES, _MAX_DOUBLINGS)
    lockout: timedelta = MIN_LOCKOUT * 2**doublings
    return min(lockout, MAX_LOCKOUT)


def _hash_pin(pin: str) -> str:
    salt = secrets.token_bytes(_SALT_BYTES)
    digest = hashlib.scrypt(pin.encode(), salt=salt, n=_SCRYPT_COST, r=_SCRYPT_BLOCK_SIZE, p=_SCRYPT_LANES)
    return f"scrypt${_SCRYPT_COST}${_SCRYPT_BLOCK_SIZE}${_SCRYPT_LANES}${salt.hex()}${digest.hex()}"


def _verify_pin(pin: str, stored_hash: str) -> bool:
    _algorithm, cost, block_size, lanes, salt, expected = stored_hash.split("$")
    digest = hashlib.scrypt(pin.encode(), salt=bytes.fromhex(salt), n=int(cost), r=int(block_size), p=int(lanes))
    return secrets.compare_digest(digest.hex(), expected)


def _require_manager(connection: sa.Connection) -> None:
    """Raise UserError, which rolls the transaction back, if no manager is left."""
    if connection.scalar(sa.select(pins.c.name).where(pins.c.role == Role.MANAGER)) is None:
        raise UserError(_("A store needs at least one manager."))
