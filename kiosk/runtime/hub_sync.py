"""The jobs that sync a store with its hub: one for changes and sales, one for photos and one for models.

They are separate so that prices never wait for photos, nor photos for a model. While the hub is out of reach, the three
wait for it and a fourth job fails. So an outage gives one alert, and any other failure gives the alert of its own job.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from kiosk.hub.connection import HubUnreachableError
from kiosk.hub.file_sync import ModelSync, PhotoSync
from kiosk.hub.members import HubMonitor
from kiosk.hub.sync import HubSync
from kiosk.runtime.supervisor import IDLE_INTERVAL, Job, Supervisor
from kiosk.storage.alerts import AlertKind
from kiosk.storage.store import Store

# Times are in seconds.
INTERVAL = 3.0
MODEL_RETRY = 300.0
MAX_OUTAGE = 600.0  # without the hub, before staff are told


def start_hub_sync(
    supervisor: Supervisor, store: Store, monitor: HubMonitor, faults: Callable[[], Sequence[str] | None]
) -> None:
    """Start the four jobs. `faults` gives the present device faults to report to the hub, or None in an office."""
    hub_sync = HubSync(store, monitor.hub, faults)
    photo_sync = PhotoSync(store, monitor.hub, supervisor.raise_if_stopping)
    model_sync = ModelSync(store, monitor.hub, supervisor.raise_if_stopping)
    has_tried = threading.Event()
    outage = ""  # why the hub could not be reached at the last try

    def sync_rows() -> bool:
        nonlocal outage
        cause = ""
        try:
            return hub_sync.step()
        except HubUnreachableError as error:
            cause = str(error)
            raise
        finally:
            outage = cause
            has_tried.set()
            if cause:
                monitor.error = cause
            else:
                monitor.refresh()  # an office hears calls even while its catalog cannot sync

    def check_connection() -> None:
        while not has_tried.wait(IDLE_INTERVAL):  # an alert from before a restart must not close untested
            supervisor.raise_if_stopping()
        if outage:
            raise HubUnreachableError(outage)

    def start_sync_job(name: str, step: Callable[[], bool], retry_after: float) -> None:
        job = Job(name, retry_after=retry_after, timeout=None, low_priority=True, wait_on_stop=False)
        supervisor.poll(job, partial(_retry_until_reachable, supervisor, step), INTERVAL)

    start_sync_job("Hub", sync_rows, retry_after=INTERVAL)
    start_sync_job("Hub photos", photo_sync.step, retry_after=INTERVAL)
    start_sync_job("Hub models", model_sync.step, retry_after=MODEL_RETRY)
    connection_job = Job(
        "Hub connection",
        retry_after=INTERVAL,
        max_failures=round(MAX_OUTAGE / INTERVAL),
        timeout=None,
        alert=AlertKind.HUB_LOST,
    )
    supervisor.poll(connection_job, check_connection, INTERVAL)


def _retry_until_reachable(supervisor: Supervisor, step: Callable[[], bool]) -> bool:
    while True:
        try:
            return step()
        except HubUnreachableError:
            supervisor.stopping.wait(INTERVAL)
            supervisor.raise_if_stopping()
