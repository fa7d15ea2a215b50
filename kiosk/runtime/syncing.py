"""The threads that keep a store in step with its hub. Prices never wait for photos, nor photos for a model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from kiosk.chain.photos import PhotoCarrier
from kiosk.chain.sync import Sync
from kiosk.chain.versions import VersionCarrier
from kiosk.office.chain import ChainDesk
from kiosk.runtime.supervisor import Job, LogOnce, Supervisor
from kiosk.storage.hub.connection import HubError
from kiosk.storage.store import Store

INTERVAL = 3.0
MODEL_RETRY = 300.0


def start_syncing(
    supervisor: Supervisor, store: Store, chain: ChainDesk, faults: Callable[[], Sequence[str] | None]
) -> None:
    sync, log = Sync(store, chain.hub, faults), LogOnce("Hub")

    def exchange() -> bool:
        try:
            has_more = sync.step()
            chain.look()
        except HubError as error:
            log.report(str(error))
            chain.trouble = str(error)
            raise
        log.clear()
        return has_more

    for name, step, retry_after in (
        ("Hub", exchange, INTERVAL),
        ("Hub photos", PhotoCarrier(store, chain.hub, supervisor.raise_if_stopping).step, INTERVAL),
        ("Hub models", VersionCarrier(store, chain.hub, supervisor.raise_if_stopping).step, MODEL_RETRY),
    ):
        job = Job(name, retry_after, timeout=None, low_priority=True, is_awaited=False)
        supervisor.poll(job, partial(_step_if_reachable, step), INTERVAL)


def _step_if_reachable(step: Callable[[], bool]) -> bool:
    with suppress(HubError):
        return step()
    return False
