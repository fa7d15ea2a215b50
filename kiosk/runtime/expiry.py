"""Deletes photos of sales when their time or their room is up, with or without a camera or a model."""

from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import Alarm, AlertKind
from kiosk.storage.disk import make_room, spare_bytes
from kiosk.storage.restoring import remove_abandoned_restores
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.store import Store

DISK_INTERVAL, INTERVAL = 10, 600
TIGHT = 10**7  # spare bytes; with fewer, sale photos are going early, or soon will


def start_expiry(supervisor: Supervisor, store: Store) -> None:
    full = Alarm(store, AlertKind.DISK_FULL)

    def check_disk() -> None:
        make_room(store.folder)
        full.set(str(store.folder) if spare_bytes(store.folder) < TIGHT else None)

    def expire() -> None:
        expire_sale_photos(store, store.today())
        remove_abandoned_restores(store.folder)

    supervisor.poll(Job("Disk", retry_after=DISK_INTERVAL), check_disk, DISK_INTERVAL)
    supervisor.poll(Job("Photo expiry", retry_after=60, timeout=600), expire, INTERVAL)
