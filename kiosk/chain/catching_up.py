"""One whole sync, to its end."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from kiosk.chain.photos import PhotoCarrier
from kiosk.chain.sync import Exchanged, Sync
from kiosk.chain.versions import VersionCarrier
from kiosk.errors import UserError
from kiosk.storage.hub.change_log import summarise
from kiosk.storage.hub.connection import Hub, HubError, HubUnreachable
from kiosk.storage.store import Store


@dataclass
class Moved(Exchanged):
    files_sent: int = 0
    files_received: int = 0


class ChangeRefused(UserError):
    """The hub has refused a change that was made here, and it was undone."""


class EntryRefused(HubError):
    """The hub has refused an entry of the ledger. All else was synced."""


def catch_up(
    store: Store, hub: Hub, warn: Callable[[str], object] = lambda message: None, pauses: bool = True
) -> Moved:
    """Sync until nothing is left. `warn` is told of skipped changes and of duplicates.

    With `pauses`, a kiosk on this store can record its sales between the writes.
    """
    sync = Sync(store, hub, pauses=pauses)
    refused = []
    has_more = True
    while has_more:
        try:
            has_more = sync.step()
        except HubUnreachable:
            raise
        except Exception:
            while sync.sender.is_behind:  # sales go up whatever else fails
                sync.send_sales()
            raise
        refused += sync.findings.refused
        for message in sync.findings.warnings():
            warn(message)

    carriers = PhotoCarrier(store, hub), VersionCarrier(store, hub)
    for carrier in carriers:
        while carrier.step():
            pass
    if refused:
        raise ChangeRefused(summarise(refused))
    if sync.sender.refused:
        raise EntryRefused(sync.sender.refusal)
    sent = sum(carrier.files.sent for carrier in carriers)
    received = sum(carrier.files.received for carrier in carriers)
    return Moved(**vars(sync.exchanged), files_sent=sent, files_received=received)


@contextmanager
def in_step(store: Store, warn: Callable[[str], object]) -> Iterator[None]:
    """Sync before the block and after it. Without the hub the block runs all the same, and `warn` is told."""
    with closing(Hub(store.hub_url)) as hub:
        trouble = None
        sync = Sync(store, hub)
        try:
            sync.step()
        except HubError as error:
            trouble = error
        for message in filter(None, [summarise(sync.findings.refused), *sync.findings.warnings()]):
            warn(message)
        yield
        try:
            if not trouble:
                catch_up(store, hub, warn)
        except EntryRefused as refusal:
            warn(str(refusal))
        except HubError as error:
            trouble = error
    if trouble:
        warn(f"{trouble}\nSo this holds only here, until the kiosk or `greengrocer sync` sends it.")
