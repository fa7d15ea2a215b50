"""Who may open the staff screens. PINs are kept as salted hashes, and there is no default."""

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
FREE_TRIES = 5
FIRST_LOCK, LONGEST_LOCK = timedelta(minutes=1), timedelta(hours=1)
_COST = 2**14


class Role(StrEnum):
    STAFF = "staff"
    MANAGER = "manager"


@dataclass(frozen=True)
class Person:
    name: str
    role: Role


@dataclass(frozen=True)
class LoginRefusal:
    locked_for: timedelta | None = None


def set_pin(store: Store, pin: str, person: Person | None = None) -> None:
    """Also lifts a lock-out."""
    person = person or Person(FIRST_MANAGER, Role.MANAGER)
    salt = secrets.token_bytes(16)
    digest = hashlib.scrypt(pin.encode(), salt=salt, n=_COST, r=8, p=1)
    _replace(store, person.name, vars(person) | {"hash": f"scrypt${_COST}$8$1${salt.hex()}${digest.hex()}"})


def remove_person(store: Store, name: str) -> None:
    _replace(store, name, None)


def read_people(store: Store) -> list[Person]:
    with store.database.read() as connection:
        return [Person(row.name, Role(row.role)) for row in read_table(connection, pins)]


def has_manager_pin(store: Store) -> bool:
    return any(person.role is Role.MANAGER for person in read_people(store))


def log_in(store: Store, name: str, pin: str, now: datetime | None = None) -> Person | LoginRefusal:
    """A try is counted before it is judged, so that pulling the plug gains nothing."""
    now, own = now or store.now(), pins.c.name == name
    with store.database.write() as connection:
        row = next((row for row in read_table(connection, pins) if row.name == name), None)
        if row is None:
            return LoginRefusal()
        # Either way, so that a clock that was set back does not lock anyone out for years.
        if (lock := _lock_after(row.failures)) and abs(now - row.failed) < lock:
            return LoginRefusal(row.failed + lock - now)
        connection.execute(pins.update().where(own), {"failures": row.failures + 1, "failed": now})
    _, cost, block, lanes, salt, digest = row.hash.split("$")
    tried = hashlib.scrypt(pin.encode(), salt=bytes.fromhex(salt), n=int(cost), r=int(block), p=int(lanes))
    if not secrets.compare_digest(tried.hex(), digest):
        return LoginRefusal(_lock_after(row.failures + 1))
    with store.database.write() as connection:
        connection.execute(pins.update().where(own), {"failures": 0})
    return Person(row.name, Role(row.role))


def _lock_after(failures: int) -> timedelta | None:
    return None if failures < FREE_TRIES else min(LONGEST_LOCK, FIRST_LOCK * (1 << min(failures - FREE_TRIES, 10)))


def _replace(store: Store, name: str, row: dict[str, object] | None) -> None:
    with store.database.write() as connection:
        connection.execute(pins.delete().where(pins.c.name == name))
        if row:
            connection.execute(pins.insert(), row)
        if connection.scalar(sa.select(pins.c.name).where(pins.c.role == Role.MANAGER)) is None:
            raise UserError(_("A store needs at least one manager."))
