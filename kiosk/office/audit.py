"""Check the ledger that a store can see, and compare a scale's ledger with the hub's copy of it."""

from typing import TYPE_CHECKING

from kiosk.messages import say
from kiosk.reports.books import Books
from kiosk.storage.ledger.verification import HUB, Audit, Break, Problem, audit_hub_ledger, audit_store
from kiosk.storage.ledger.verification import describe as describe
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.storage.hub.connection import Hub


def audit(books: Books) -> Audit:
    """Check the hub's ledger in an office. Elsewhere check the store's own, and compare it with its hub."""
    if books.hub:
        books.hub.check_format()
        with books.hub.read() as connection:
            return audit_hub_ledger(connection)
    store = books.store
    verdict = audit_store(store)
    if books.witness:
        _compare_with_hub(store, books.witness, verdict)
    elif store.is_copy and store.settings.hub.url:
        verdict.notes.append(say("It was not compared with the hub, as this store is a copy."))
    return verdict


def _compare_with_hub(store: Store, hub: "Hub", verdict: Audit) -> None:
    from kiosk.storage.hub.comparing import compare_ledgers
    from kiosk.storage.hub.connection import HubError

    try:
        hub.check_format()
        with hub.read() as connection:
            found = compare_ledgers(connection, store)
    except HubError as error:
        verdict.notes.append(
            say("It was not compared with the hub, so a cut tail may not show. {cause}", cause=str(error))
        )
        return
    breaks = []
    if found.first_altered:
        breaks.append(Break(Problem.ALTERED, found.first_altered, witness=HUB))
    if found.removed:
        breaks.append(Break(Problem.REMOVED, found.first_removed, found.first_removed + found.removed - 1, witness=HUB))
    verdict.breaks[:0] = [new for new in breaks if not any(known.covers(new) for known in verdict.breaks)]
    if found.only_at_hub:
        verdict.notes.append(
            say(
                "The hub has {count} more of this scale's entries, from before it was restored or joined.",
                count=found.only_at_hub,
            )
        )
