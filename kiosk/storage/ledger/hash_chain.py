"""The hash of a ledger entry."""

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

from kiosk.storage.schema import ledger
from models.files import PRIVATE

HASHED_COLUMNS = [column.name for column in ledger.columns if column.name not in ("id", "hash", "utc_offset")]
_canonical = json.JSONEncoder(
    sort_keys=True, default=lambda value: f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)
).encode


def entry_hash(entry: Mapping[str, Any]) -> str:
    return hashlib.sha256(_canonical({name: entry[name] for name in HASHED_COLUMNS}).encode()).hexdigest()


# JOINED from kiosk/storage/ledger/head.py:
# The ledger's last entry, noted in a file beside the database, so that a cut tail shows.


HEAD_FILE = "ledger.head"
_LAST = sa.select(ledger.c.id, ledger.c.hash).order_by(ledger.c.id.desc()).limit(1)


class LedgerHead(NamedTuple):
    entry: int = 0
    hash: str = ""


def select_head(connection: sa.Connection) -> LedgerHead:
    return LedgerHead(*connection.execute(_LAST).first() or ())


def is_in_ledger(connection: sa.Connection, head: LedgerHead) -> bool:
    return (connection.scalar(sa.select(ledger.c.hash).where(ledger.c.id == head.entry)) or "") == head.hash


def read_head(folder: Path) -> LedgerHead | None:
    """None if it is missing or damaged."""
    with suppress(OSError, ValueError):
        line = (folder / HEAD_FILE).read_bytes()
        if line == _line(head := LedgerHead(int(line[:12]), line[13:77].decode().strip())):
            return head
    return None


def write_head(folder: Path, head: LedgerHead) -> None:
    """In place, which needs no free space. It follows the commit, so after a crash it may lag and is never ahead."""
    with os.fdopen(os.open(folder / HEAD_FILE, os.O_RDWR | os.O_CREAT, PRIVATE), "r+b") as file:
        file.write(_line(head))
        file.truncate()


def _line(head: LedgerHead) -> bytes:
    text = f"{head.entry:012} {head.hash:64}".encode()
    return b"%s %08x\n" % (text, zlib.crc32(text))
