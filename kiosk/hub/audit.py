"""Check the ledger that a store can see, and compare a scale's ledger with the hub's copy of it."""

from typing import TYPE_CHECKING

from kiosk.backup.audit import HUB_ANCHOR, AuditResult, BreakKind, LedgerBreak, audit_hub_ledger, audit_store
from kiosk.messages import _
from kiosk.reports.source import SalesSource
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.hub.connection import Hub


def audit(books: SalesSource) -> AuditResult:
    """Check the hub's ledger in an office. Elsewhere check the store's own, and compare it with its hub."""
    if books.hub:
        books.hub.check_revision()
        with books.hub.read() as connection:
            return audit_hub_ledger(connection)
    store = books.store
    verdict = audit_store(store)
    if books.witness:
        _compare_with_hub(store, books.witness, verdict)
    elif store.is_copy and store.settings.hub.url:
        verdict.notes.append(_("It was not compared with the hub, as this store is a copy."))
    return verdict


def _compare_with_hub(store: Store, hub: "Hub", verdict: AuditResult) -> None:
    from kiosk.hub.comparing import compare_ledgers
    from kiosk.hub.connection import HubError

    try:
        hub.check_revision()
        with hub.read() as connection:
            found = compare_ledgers(connection, store)
    except HubError as error:
        verdict.notes.append(
            _("It was not compared with the hub, so a cut tail may not show. {cause}", cause=str(error))
        )
        return
    breaks = []
    if found.first_altered:
        breaks.append(LedgerBreak(BreakKind.ALTERED, found.first_altered, witness=HUB_ANCHOR))
    if found.removed:
        breaks.append(
            LedgerBreak(
                BreakKind.REMOVED, found.first_removed, found.first_removed + found.removed - 1, witness=HUB_ANCHOR
            )
        )
    verdict.breaks[:0] = [new for new in breaks if not any(known.covers(new) for known in verdict.breaks)]
    if found.only_at_hub:
        verdict.notes.append(
            _(
                "The hub has {count} more of this scale's entries, from before it was restored or joined.",
                count=found.only_at_hub,
            )
        )
