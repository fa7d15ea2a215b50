"""Check a ledger, and say what is wrong with it.

Each entry is checked against its own hash and the hash chain. The chain cannot show that its end was cut off, so the
ledger is also compared with its anchors: the heads noted in `ledger.head` and in the nightly backups. If all that
holds, the tallies are compared with the entries.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from kiosk.backup.nightly import NightlyBackups, survey_folder
from kiosk.messages import LazyString, _, join_messages
from kiosk.storage.hash_chain import HASHED_COLUMNS, LedgerHead, entry_hash, find_entry_number, is_in_ledger, read_head
from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import EXACT_DECIMAL_PLACES, ledger
from kiosk.storage.store import Store
from kiosk.storage.tallies import first_miscounted_day

MAX_BREAKS = 20
ROWS_PER_FETCH = 2000
HUB_ANCHOR = "the hub"  # the name of the hub's copy as an anchor
HEAD_ANCHOR = StorePaths(Path()).ledger_head.name

# Entries are read as text and parsed here, so that a value of the wrong type is an altered entry and not a crash.
_PARSERS: dict[str, Callable[[str], object]] = {
    "time": lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
    "total": lambda text: Decimal(text).scaleb(-EXACT_DECIMAL_PLACES),
    "quantity": lambda text: Decimal(text).scaleb(-EXACT_DECIMAL_PLACES),
    "details": json.loads,
}


class BreakKind(StrEnum):
    """The ways in which a ledger can be broken."""

    ALTERED = "altered"
    REMOVED = "removed"
    NO_HEAD = "no_head"
    MISCOUNTED = "miscounted"


@dataclass(frozen=True)
class LedgerBreak:
    """One finding of an audit. Its fields are the JSON keys of `sales verify`."""

    problem: BreakKind
    entry: int | None = None
    last_entry: int | None = None  # of those removed
    uuid: str | None = None
    kind: str | None = None
    time: str | None = None  # of the altered entry, of the one after a gap, or the miscounted day
    witness: str | None = None  # the anchor that shows it

    def covers(self, other: "LedgerBreak") -> bool:
        """Return whether the other break begins at one of this one's entries."""
        first = self.entry or 0
        last = self.last_entry or first
        return first <= (other.entry or 0) <= last


@dataclass
class AuditResult:
    """The result of checking a ledger. It is whole if there are no breaks."""

    entries: int = 0
    head: LedgerHead = field(default_factory=LedgerHead)
    breaks: list[LedgerBreak] = field(default_factory=list)
    notes: list[LazyString] = field(default_factory=list)  # what is no fault, but limits what the check shows


class _CheckedEntry(NamedTuple):
    """A ledger entry, with whether it fits its own hash."""

    id: int
    hash: str
    previous_hash: str = ""
    uuid: str | None = None
    kind: str | None = None
    time: str | None = None
    is_valid: bool = True

    def as_break(self, problem: BreakKind) -> LedgerBreak:
        # Entry 0 stands for the start of the ledger, and a break there is reported at entry 1.
        return LedgerBreak(problem, self.id or 1, uuid=self.uuid, kind=self.kind, time=self.time)


_START = _CheckedEntry(id=0, hash="")
_LinkCheck = Callable[[_CheckedEntry, _CheckedEntry], LedgerBreak | None]


def audit_store(store: Store) -> AuditResult:
    """Check a store's ledger against itself, its noted head and its nightly backups."""
    noted_head = read_head(store.folder)  # before the ledger, which may grow meanwhile
    anchors = {HEAD_ANCHOR: noted_head} if noted_head else {}

    survey = survey_folder(store, NightlyBackups(store).folder)
    # A backup with this store's signature and another ledger may be all that shows a change.
    signed = {file: manifest for file, manifest in survey.foreign.items() if manifest.may_be_from(store)}
    for file, manifest in (survey.own | signed).items():
        anchors[str(file)] = manifest.head

    with store.database.read() as connection:
        result = _check_ledger(connection, _check_store_link, anchors)
    if noted_head is None:
        result.breaks.append(LedgerBreak(BreakKind.NO_HEAD))
    not_compared = [file for file in survey.conflicts if file not in signed]
    if not_compared:
        result.notes.append(_("It was not compared with {file}, which another store wrote.", file=not_compared[0]))
    return result


def audit_hub_ledger(connection: sa.Connection) -> AuditResult:
    """Check a hub's ledger. It holds a hash chain for each scale, which forks where a scale was restored or cloned."""
    chain_ends: set[str] = set()

    def check_link(_previous: _CheckedEntry, entry: _CheckedEntry) -> LedgerBreak | None:
        continues_chain = entry.previous_hash == "" or entry.previous_hash in chain_ends
        chain_ends.discard(entry.previous_hash)
        chain_ends.add(entry.hash)
        if continues_chain or not entry.is_valid or find_entry_number(connection, entry.previous_hash):
            return None
        return entry.as_break(BreakKind.REMOVED)

    return _check_ledger(connection, check_link, anchors={})


def describe_break(found: LedgerBreak) -> LazyString:
    """Return the sentence that tells a manager about a break."""
    time = (found.time or "").partition(".")[0]  # without the fraction of a second
    if found.problem is BreakKind.NO_HEAD:
        return _("{file} is missing or damaged, so the latest sales could be gone unnoticed.", file=HEAD_ANCHOR)
    if found.problem is BreakKind.MISCOUNTED:
        return _("The totals of {day} are not those of its entries. `sales recount` corrects them.", day=time)
    if found.problem is BreakKind.ALTERED:
        return _describe_alteration(found, time)
    return _describe_removal(found, time)


def _describe_alteration(found: LedgerBreak, time: str) -> LazyString:
    if found.witness:
        return _("Entry {entry} is not the one that {witness} noted.", entry=found.entry, witness=found.witness)
    about = join_messages(", ", [found.kind or "", f"{time} UTC" if time else "", found.uuid or ""])
    return _("Entry {entry} was altered ({about}).", entry=found.entry, about=about)


def _describe_removal(found: LedgerBreak, time: str) -> LazyString:
    if found.last_entry is None:
        return _("The entry before {entry} ({uuid}) was removed or replaced.", entry=found.entry, uuid=found.uuid)
    if found.last_entry == found.entry:
        removed = _("Entry {entry} was removed", entry=found.entry)
    else:
        removed = _("Entries {entry} to {last} were removed", entry=found.entry, last=found.last_entry)
    if found.witness == HUB_ANCHOR:
        return _("{removed} here after reaching the hub. An office still shows those sales.", removed=removed)
    if found.witness:
        return _("{removed} from the end, as {witness} shows.", removed=removed, witness=found.witness)
    return _("{removed}, before {time} UTC.", removed=removed, time=time)


def _check_ledger(connection: sa.Connection, check_link: _LinkCheck, anchors: Mapping[str, LedgerHead]) -> AuditResult:
    """Check the entries, the anchors and the tallies. `check_link` is given each entry after the one before it."""
    result = AuditResult()
    previous = _START
    for entry in _read_entries(connection):
        result.entries += 1
        if found := check_link(previous, entry):
            result.breaks.append(found)
        if not entry.is_valid:
            result.breaks.append(entry.as_break(BreakKind.ALTERED))
        if len(result.breaks) >= MAX_BREAKS:
            return result
        previous = entry
    result.head = LedgerHead(previous.id, previous.hash)

    for name, head in anchors.items():
        found = _check_anchor(connection, name, head, result.head)
        if found and not any(known.covers(found) for known in result.breaks):
            result.breaks.append(found)
    result.breaks.sort(key=lambda known: known.entry or 0)

    if not result.breaks:
        miscounted_day = first_miscounted_day(connection)
        if miscounted_day:
            result.breaks.append(LedgerBreak(BreakKind.MISCOUNTED, time=miscounted_day))
    return result


def _check_store_link(previous: _CheckedEntry, entry: _CheckedEntry) -> LedgerBreak | None:
    """Return the break between two neighbours in a store's ledger, which is a single hash chain."""
    if entry.previous_hash == previous.hash:
        return None
    if entry.id > previous.id + 1:
        return LedgerBreak(BreakKind.REMOVED, previous.id + 1, last_entry=entry.id - 1, time=entry.time)
    if entry.is_valid and previous.is_valid:
        # The previous entry was given a new hash to fit, or is not the one that stood there.
        return previous.as_break(BreakKind.ALTERED)
    return None


def _check_anchor(
    connection: sa.Connection, name: str, anchor: LedgerHead, ledger_head: LedgerHead
) -> LedgerBreak | None:
    if anchor.entry > ledger_head.entry:
        return LedgerBreak(BreakKind.REMOVED, ledger_head.entry + 1, last_entry=anchor.entry, witness=name)
    if not is_in_ledger(connection, anchor):
        return LedgerBreak(BreakKind.ALTERED, anchor.entry, witness=name)
    return None


def _read_entries(connection: sa.Connection) -> Iterator[_CheckedEntry]:
    text_columns = ["hash", "utc_offset", *HASHED_COLUMNS]
    query = sa.select(ledger.c.id, *(sa.cast(ledger.c[name], sa.Text) for name in text_columns)).order_by(ledger.c.id)
    with connection.execute(query, execution_options={"yield_per": ROWS_PER_FETCH}) as rows:
        for number, *values in rows:
            texts = dict(zip(text_columns, values, strict=True))
            yield _CheckedEntry(
                id=number,
                hash=texts["hash"],
                previous_hash=texts["previous_hash"],
                uuid=texts["uuid"],
                kind=texts["kind"],
                time=texts["time"],
                is_valid=_is_valid(texts),
            )


def _is_valid(texts: dict[str, Any]) -> bool:
    """Return whether an entry, given as the text of each column, fits its hash."""
    try:
        parsed = {name: parse(texts[name]) for name, parse in _PARSERS.items() if texts[name] is not None}
        entry: dict[str, Any] = texts | parsed
        if entry_hash(entry) != entry["hash"]:
            return False
    except (ValueError, ArithmeticError):
        return False
    # The column `utc_offset` is not hashed, but its copy in the details is. Sales of release 0.4.0 have no copy.
    hashed_offset = (entry["details"] or {}).get("utc_offset")
    return hashed_offset is None or str(hashed_offset) == entry["utc_offset"]
