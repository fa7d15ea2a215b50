"""Audits the ledger that a store can see, and compares a scale's ledger with the hub's copy of it.

The comparison shows entries that were cut here after they were sent. A store that was restored from a backup also
lacks some. So each new instance of a store saves a baseline at its first sync: where the hub's entries of this scale
then ended. Only those that arrived afterwards must be here.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from kiosk.backup.audit import HUB_ANCHOR, AuditResult, BreakKind, LedgerBreak, audit_hub_ledger, audit_store
from kiosk.messages import _, ngettext
from kiosk.storage.schema import bookmarks, ledger
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.hub.connection import Hub

ENTRIES_PER_QUERY = 2000
_BASELINE_PREFIX = "hub entries before "  # of the bookmark's name; the store's instance follows


@dataclass
class _Comparison:
    before_baseline: int = 0  # entries that only the hub has, and that may be missing here
    removed: int = 0  # those that may not
    first_removed_id: int = 0  # the id that it had here
    first_altered_id: int | None = None


def audit_ledger(store: Store, hub: "Hub | None") -> AuditResult:
    """Check the hub's ledger in an office. Elsewhere check the store's own, and compare it with the hub's copy."""
    if hub and store.settings.hub.office:
        hub.check_revision()
        with hub.read() as connection:
            return audit_hub_ledger(connection)
    result = audit_store(store)
    if hub:
        _add_hub_findings(result, store, hub)
    elif store.is_copy and store.settings.hub.url:
        result.notes.append(_("It was not compared with the hub, as this store is a copy."))
    return result


def _add_hub_findings(result: AuditResult, store: Store, hub: "Hub") -> None:
    from kiosk.hub.connection import HubError  # late, as a store with no hub must not load the driver

    try:
        hub.check_revision()
        with hub.read() as connection:
            comparison = _compare_ledgers(connection, store)
    except HubError as error:
        note = _(
            "It was not compared with the hub, so entries cut from its end may not show. {cause}", cause=str(error)
        )
        result.notes.append(note)
        return

    breaks = []
    if comparison.first_altered_id:
        breaks.append(LedgerBreak(BreakKind.ALTERED, comparison.first_altered_id, witness=HUB_ANCHOR))
    if comparison.removed:
        first = comparison.first_removed_id
        last = first + comparison.removed - 1
        breaks.append(LedgerBreak(BreakKind.REMOVED, first, last_entry=last, witness=HUB_ANCHOR))
    new_breaks = [found for found in breaks if not any(known.covers(found) for known in result.breaks)]
    result.breaks = new_breaks + result.breaks

    if comparison.before_baseline:
        note = ngettext(
            "The hub has {count} more entry of this scale, from before it was restored or joined.",
            "The hub has {count} more entries of this scale, from before it was restored or joined.",
            comparison.before_baseline,
        )
        result.notes.append(note)


def _compare_ledgers(hub: sa.Connection, store: Store) -> _Comparison:
    """Look up each of the hub's entries of this scale in the store's own ledger."""
    baseline = _read_baseline(store)
    comparison = _Comparison()
    last_found_id = 0
    select_entries = sa.select(*ledger.c["id", "uuid", "hash"])
    query = select_entries.where(ledger.c.scale == store.scale_id).order_by(ledger.c.id)
    with hub.execute(query, execution_options={"yield_per": ENTRIES_PER_QUERY}) as hub_entries:
        for batch in hub_entries.partitions():
            in_batch = ledger.c.uuid.in_([entry.uuid for entry in batch])
            with store.database.read() as connection:
                own_entries = {entry.uuid: entry for entry in connection.execute(select_entries.where(in_batch))}
            for hub_entry in batch:
                if own := own_entries.get(hub_entry.uuid):
                    last_found_id = own.id
                    if own.hash != hub_entry.hash and comparison.first_altered_id is None:
                        comparison.first_altered_id = own.id
                elif baseline is None or hub_entry.id <= baseline:
                    comparison.before_baseline += 1
                else:
                    if not comparison.removed:
                        comparison.first_removed_id = last_found_id + 1
                    comparison.removed += 1
    return comparison


def save_baseline(hub: sa.Connection, store: Store) -> None:
    """Note where the hub's entries of this scale end, unless this instance of the store has done so."""
    if _read_baseline(store) is not None:
        return
    last_id = hub.scalar(sa.select(sa.func.max(ledger.c.id)).where(ledger.c.scale == store.scale_id))
    row = {"job": _BASELINE_PREFIX + store.origin.instance, "entry": last_id or 0}
    with store.database.write() as connection:
        connection.execute(sqlite.insert(bookmarks).on_conflict_do_nothing(), row)


def clear_baseline(connection: sa.Connection) -> None:
    """Delete the baseline, which accepts that any entry that the hub has by now may be missing here."""
    connection.execute(bookmarks.delete().where(bookmarks.c.job.startswith(_BASELINE_PREFIX)))


def _read_baseline(store: Store) -> int | None:
    query = sa.select(bookmarks.c.entry).where(bookmarks.c.job == _BASELINE_PREFIX + store.origin.instance)
    with store.database.read() as connection:
        baseline: int | None = connection.scalar(query)
    return baseline
