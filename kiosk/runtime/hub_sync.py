"""The jobs that keep a store in step with its hub. Prices never wait for photos, nor photos for a model.

While the hub is out of reach, the three jobs wait for it and a fourth one fails. So an outage gives one alert, and any
other failure gives the alert of its own job.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from kiosk.hub.connection import HubUnreachable
from kiosk.hub.file_sync import ModelSync, PhotoSync
from kiosk.hub.monitor import HubMonitor
from kiosk.hub.sync import HubSync
from kiosk.runtime.supervisor import IDLE_INTERVAL, Job, Supervisor
from kiosk.storage.alerts import AlertKind
from kiosk.storage.store import Store

INTERVAL = 3.0
MODEL_RETRY = 300.0
MAX_OUTAGE = 600.0  # seconds without the hub before staff are told


def start_hub_sync(
    supervisor: Supervisor, store: Store, chain: HubMonitor, faults: Callable[[], Sequence[str] | None]
) -> None:
    sync = HubSync(store, chain.hub, faults)
    has_tried = threading.Event()
    outage = ""

    def exchange() -> bool:
        nonlocal outage
        cause = ""
        try:
            return sync.step()
        except HubUnreachable as error:
            cause = str(error)
            raise
        finally:
            outage = cause
            has_tried.set()
            if cause:
                chain.error = cause
            else:
                chain.refresh()  # an office hears calls even while its catalog cannot sync

    def watch_connection() -> None:
        while not has_tried.wait(IDLE_INTERVAL):  # an alert from before a restart must not close untested
            supervisor.raise_if_stopping()
        if outage:
            raise HubUnreachable(outage)

    for name, step, retry_after in (
        ("Hub", exchange, INTERVAL),
        ("Hub photos", PhotoSync(store, chain.hub, supervisor.raise_if_stopping).step, INTERVAL),
        ("Hub models", ModelSync(store, chain.hub, supervisor.raise_if_stopping).step, MODEL_RETRY),
    ):
        job = Job(name, retry_after, timeout=None, low_priority=True, wait_on_stop=False)
        supervisor.poll(job, partial(_when_reachable, supervisor, step), INTERVAL)
    max_failures = round(MAX_OUTAGE / INTERVAL)
    job = Job("Hub connection", INTERVAL, max_failures, timeout=None, alert=AlertKind.HUB_LOST)
    supervisor.poll(job, watch_connection, INTERVAL)


def _when_reachable(supervisor: Supervisor, step: Callable[[], bool]) -> bool:
    while True:
        try:
            return step()
        except HubUnreachable:
            supervisor.stopping.wait(INTERVAL)
            supervisor.raise_if_stopping()
