"""Backs the store up each night, or when it is next switched on."""

import ctypes
import gc
import logging
import sys
from collections.abc import Callable

from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import remove_abandoned_restores
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import AlertKind, LatchedAlert
from kiosk.storage.disk import make_room, spare_bytes
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

BACKUP_INTERVAL, BACKUP_RETRY = 60.0, 600.0


def start_backups(supervisor: Supervisor, store: Store) -> None:
    desk = NightlyBackups(store)
    copy_alarm = LatchedAlert(store, AlertKind.STORE_IS_COPY)
    done = None

    def check_copy() -> None:
        copy_alarm.set(desk.copy_notice())

    def back_up() -> None:
        nonlocal done
        due = (desk.night, desk.folder)  # the folder changes when a copy takes over
        if due != done:
            log.info("Backed up to %s", desk.back_up())
            done = due

    job = Job(
        "Backup",
        retry_after=BACKUP_RETRY,
        max_failures=1,
        timeout=3 * 3600,
        alert=AlertKind.BACKUP_FAILED,
        low_priority=True,
        wait_on_stop=False,
    )
    if store.is_copy:
        supervisor.poll(Job("Copy check", retry_after=BACKUP_INTERVAL), check_copy, BACKUP_INTERVAL)
    supervisor.poll(job, back_up, BACKUP_INTERVAL, delay=BACKUP_INTERVAL)


# JOINED from kiosk/runtime/expiry.py:
# Deletes photos of sales when their time or their room is up, with or without a camera or a model.


DISK_INTERVAL, EXPIRY_INTERVAL = 10, 600
TIGHT = 10**7  # spare bytes; with fewer, sale photos are going early, or soon will


def start_disk_cleanup(supervisor: Supervisor, store: Store) -> None:
    full = LatchedAlert(store, AlertKind.DISK_FULL)

    def check_disk() -> None:
        make_room(store.folder)
        full.set(str(store.folder) if spare_bytes(store.folder) < TIGHT else None)

    def expire() -> None:
        expire_sale_photos(store, store.today())
        remove_abandoned_restores(store.folder)

    supervisor.poll(Job("Disk", retry_after=DISK_INTERVAL), check_disk, DISK_INTERVAL)
    supervisor.poll(Job("Photo expiry", retry_after=60, timeout=600), expire, EXPIRY_INTERVAL)


# JOINED from kiosk/runtime/tidying.py:
# Keeps the memory of a kiosk that runs for months from creeping up.


GC_INTERVAL = 120.0
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # of glibc's mallopt
LARGE = 8 * 2**20  # bytes; more than a camera's frame


def configure_malloc() -> None:
    """Otherwise glibc gives each thread a heap, which stays as large as it ever was."""
    if sys.platform == "linux":
        for setting in (M_ARENA_MAX, 1), (M_MMAP_THRESHOLD, LARGE), (M_TRIM_THRESHOLD, 2 * LARGE):
            ctypes.CDLL(None).mallopt(*setting)


def start_garbage_collection(supervisor: Supervisor, is_idle: Callable[[], bool]) -> None:
    """Collect in full only while nobody is at the screen, as it would be felt."""

    def collect() -> None:
        if is_idle():
            gc.collect()

    supervisor.poll(Job("Garbage collection"), collect, GC_INTERVAL, delay=GC_INTERVAL)
