"""The ledger's hash chain, and the file that notes its head.

Each entry's hash covers the hash of the one before, so an altered or removed entry shows. A cut tail would not, so the
last entry's number and hash, the head, are also noted in a file beside the database.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import ledger
from models.files import PRIVATE

# A hub gives an entry another `id`. Release 0.4.0 did not hash `utc_offset`, so a sale repeats it in its details.
HASHED_COLUMNS = [column.name for column in ledger.columns if column.name not in ("id", "hash", "utc_offset")]

_SELECT_HEAD = sa.select(ledger.c.id, ledger.c.hash).order_by(ledger.c.id.desc()).limit(1)


class LedgerHead(NamedTuple):
    """The number and hash of a ledger's last entry. The default is the head of an empty ledger."""

    entry: int = 0
    hash: str = ""


def _canonical_text(value: object) -> str:
    return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)


_to_canonical_json = json.JSONEncoder(sort_keys=True, default=_canonical_text).encode


def entry_hash(entry: Mapping[str, Any]) -> str:
    """Return the SHA-256 of an entry's hashed columns, which include `previous_hash`."""
    text = _to_canonical_json({name: entry[name] for name in HASHED_COLUMNS})
    return hashlib.sha256(text.encode()).hexdigest()


def select_head(connection: sa.Connection) -> LedgerHead:
    """Return the head of the ledger in the database."""
    row = connection.execute(_SELECT_HEAD).first()
    return LedgerHead(row.id, row.hash) if row else LedgerHead()


def is_in_ledger(connection: sa.Connection, head: LedgerHead) -> bool:
    """Return whether the ledger has or once had this head."""
    stored_hash = connection.scalar(sa.select(ledger.c.hash).where(ledger.c.id == head.entry))
    return (stored_hash or "") == head.hash


def find_entry_number(connection: sa.Connection, wanted_hash: str) -> int | None:
    """Return the number of the entry with this hash. The search begins at the end, where it usually is."""
    query = sa.select(ledger.c.id).where(ledger.c.hash == wanted_hash).order_by(ledger.c.id.desc()).limit(1)
    number: int | None = connection.scalar(query)
    return number


def read_head(folder: Path) -> LedgerHead | None:
    """Return the head that is noted in a store's folder, or None if the file is missing or damaged."""
    with suppress(OSError, ValueError):
        line = StorePaths(folder).ledger_head.read_bytes()
        entry, _separator, rest = line.decode().partition(" ")
        padded_hash, _separator, _checksum = rest.rpartition(" ")
        head = LedgerHead(int(entry), padded_hash.strip())
        if line == _format_head(head):
            return head
    return None


def write_head(folder: Path, head: LedgerHead) -> None:
    """Note the head in a store's folder. Call this after the commit, so that after a crash the note is never ahead.

    The line has a fixed length and is overwritten in place, which needs no free space.
    """
    descriptor = os.open(StorePaths(folder).ledger_head, os.O_RDWR | os.O_CREAT, PRIVATE)
    with os.fdopen(descriptor, "r+b") as file:
        file.write(_format_head(head))
        file.truncate()


def _format_head(head: LedgerHead) -> bytes:
    text = f"{head.entry:012} {head.hash:64}".encode()
    return b"%s %08x\n" % (text, zlib.crc32(text))
