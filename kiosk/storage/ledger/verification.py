"""Checks a ledger against its hashes, against heads that were noted elsewhere, and against its tallies."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from kiosk.storage.ledger.hashing import HASHED, entry_hash
from kiosk.storage.ledger.head import Head, is_in_ledger
from kiosk.storage.ledger.tallying import first_miscounted_day
from kiosk.storage.schema import ledger

MOST_BREAKS = 20
# Read as text and converted here, so that a value of the wrong type is an altered entry and not a crash.
_READERS: dict[str, Callable[[str], object]] = {
    "time": lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
    "total": lambda text: Decimal(text).scaleb(-6),
    "quantity": lambda text: Decimal(text).scaleb(-6),
    "details": json.loads,
}


class Problem(StrEnum):
    ALTERED = "altered"
    REMOVED = "removed"
    NO_HEAD = "no_head"
    MISCOUNTED = "miscounted"


@dataclass(frozen=True)
class Break:
    problem: Problem
    entry: int | None = None
    last_entry: int | None = None  # of those removed
    uuid: str | None = None
    kind: str | None = None
    time: str | None = None  # of the altered entry, of the one after a gap, or the miscounted day
    witness: str | None = None  # where the head was noted that shows it

    def covers(self, other: "Break") -> bool:
        return (self.entry or 0) <= (other.entry or 0) <= (self.last_entry or self.entry or 0)


@dataclass
class Verdict:
    entries: int = 0
    head: Head = field(default_factory=Head)
    breaks: list[Break] = field(default_factory=list)


def verify(connection: sa.Connection, witnesses: Mapping[str, Head] | None) -> Verdict:
    """A hub has no witnesses, and holds many chains; one forks where a scale was restored or cloned."""
    verdict, ends = Verdict(), {""}
    before: dict[str, Any] = {**dict.fromkeys(HASHED), "id": 0, "hash": "", "sound": True}
    for entry in _entries(connection):
        verdict.entries += 1
        if witnesses is None:
            if entry["sound"] and not (entry["previous_hash"] in ends or _has(connection, entry["previous_hash"])):
                verdict.breaks.append(Break(Problem.REMOVED, entry["id"], None, **_named(entry)))
            ends -= {entry["previous_hash"]} - {""}
            ends.add(entry["hash"])
        elif entry["id"] > before["id"] + 1 and entry["previous_hash"] != before["hash"]:
            verdict.breaks.append(Break(Problem.REMOVED, before["id"] + 1, entry["id"] - 1, time=entry["time"]))
        elif entry["previous_hash"] != before["hash"] and entry["sound"] and before["sound"]:
            # The one before was given a new hash to fit, or is not the one that stood there.
            verdict.breaks.append(Break(Problem.ALTERED, before["id"] or 1, **_named(before)))
        if not entry["sound"]:
            verdict.breaks.append(Break(Problem.ALTERED, entry["id"], **_named(entry)))
        before = entry
        if len(verdict.breaks) >= MOST_BREAKS:
            return verdict
    verdict.head = Head(before["id"], before["hash"])
    for witness, head in (witnesses or {}).items():
        found = _against(connection, head, verdict.head.entry, witness)
        if found and not any(each.covers(found) for each in verdict.breaks):
            verdict.breaks.append(found)
    verdict.breaks.sort(key=lambda each: each.entry or 0)
    if not verdict.breaks and (day := first_miscounted_day(connection)):
        verdict.breaks.append(Break(Problem.MISCOUNTED, time=day))
    return verdict


def _entries(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    names = ["id", "hash", "utc_offset", *HASHED]
    query = sa.select(ledger.c.id, *(sa.cast(ledger.c[name], sa.Text) for name in names[1:])).order_by(ledger.c.id)
    with connection.execute(query, execution_options={"yield_per": 2000}) as rows:
        for row in rows:
            entry = dict(zip(names, row, strict=True))
            try:
                values = {name: read(entry[name]) for name, read in _READERS.items() if entry[name] is not None}
                entry["sound"] = entry_hash(entry | values) == entry["hash"] and _has_own_offset(entry, values)
            except (ValueError, ArithmeticError):
                entry["sound"] = False
            yield entry


def _has_own_offset(entry: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
    """Compare the unhashed column with its hashed copy. Sales of release 0.4.0 and before have none."""
    hashed = (values.get("details") or {}).get("utc_offset")
    return hashed is None or str(hashed) == entry["utc_offset"]


def _against(connection: sa.Connection, head: Head, last: int, witness: str) -> Break | None:
    if head.entry > last:
        return Break(Problem.REMOVED, last + 1, head.entry, witness=witness)
    return None if is_in_ledger(connection, head) else Break(Problem.ALTERED, head.entry, witness=witness)


def _has(connection: sa.Connection, entry_hash: str) -> bool:
    return connection.scalar(sa.select(ledger.c.id).where(ledger.c.hash == entry_hash).limit(1)) is not None


def _named(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry[name] for name in ("uuid", "kind", "time")}
