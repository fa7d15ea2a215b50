"""One whole sync, to its end."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from kiosk.chain.photos import PhotoCarrier
from kiosk.chain.sync import Exchanged, Sync
from kiosk.chain.versions import VersionCarrier
from kiosk.storage.hub.connection import Hub, HubError
from kiosk.storage.store import Store


@dataclass
class Moved(Exchanged):
    files_sent: int = 0
    files_received: int = 0


def catch_up(store: Store, hub: Hub) -> Moved:
    sync, carriers = Sync(store, hub), (PhotoCarrier(store, hub), VersionCarrier(store, hub))
    for job in sync, *carriers:
        while job.step():
            pass
    sent, received = sum(each.files.sent for each in carriers), sum(each.files.received for each in carriers)
    return Moved(**vars(sync.exchanged), files_sent=sent, files_received=received)


@contextmanager
def in_step(store: Store, failed: Callable[[HubError], object]) -> Iterator[None]:
    """Syncs before the block and after it. Without the hub the block runs all the same."""
    with closing(Hub(store.hub_url)) as hub:
        trouble = None
        try:
            Sync(store, hub).step()
        except HubError as error:
            trouble = error
        yield
        try:
            if not trouble:
                catch_up(store, hub)
        except HubError as error:
            trouble = error
    if trouble:
        failed(trouble)
