"""The hash of a ledger entry."""

import hashlib
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from kiosk.storage.schema import ledger

HASHED = [column.name for column in ledger.columns if column.name not in ("id", "hash", "utc_offset")]
_canonical = json.JSONEncoder(
    sort_keys=True, default=lambda value: f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)
).encode


def entry_hash(entry: Mapping[str, Any]) -> str:
    return hashlib.sha256(_canonical({name: entry[name] for name in HASHED}).encode()).hexdigest()
