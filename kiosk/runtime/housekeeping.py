"""The jobs that let a kiosk run for months unattended: nightly backups, and keeping disk and memory from filling."""

import ctypes
import gc
import logging
import sys
from collections.abc import Callable

from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import remove_abandoned_restores
from kiosk.retraining.status import delete_abandoned_photo_copies
from kiosk.retraining.versions import delete_outdated_reports
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import AlertKind, LatchedAlert
from kiosk.storage.disk import make_room, spare_bytes
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

# Times are in seconds.
BACKUP_INTERVAL = 60.0  # between checks whether a backup is due
BACKUP_RETRY = 600.0
DISK_INTERVAL = 10.0
EXPIRY_INTERVAL = 600.0
GC_INTERVAL = 120.0

MIN_SPARE_BYTES = 10**7  # with fewer, sale photos are being deleted early, or soon will be

# The parameters of glibc's mallopt.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
MMAP_BYTES = 8 * 2**20  # more than a camera's frame


def start_backups(supervisor: Supervisor, store: Store) -> None:
    """Back the store up each night, or when it is next switched on. A copy of a store also gets an alert saying so."""
    backups = NightlyBackups(store)
    copy_alert = LatchedAlert(store, AlertKind.STORE_IS_COPY)
    last_done = None

    def check_copy() -> None:
        copy_alert.set_or_close(backups.copy_notice())

    def back_up_if_due() -> None:
        nonlocal last_done
        due = (backups.night, backups.folder)  # the folder changes when a copy takes over
        if due != last_done:
            file = backups.back_up()
            log.info("Backed up to %s", file)
            last_done = due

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
    supervisor.poll(job, back_up_if_due, BACKUP_INTERVAL, delay=BACKUP_INTERVAL)


def start_disk_cleanup(supervisor: Supervisor, store: Store) -> None:
    """Delete sale photos when they expire or the disk fills up, and what a killed restore or training left behind.

    This runs even without a camera or a model.
    """
    disk_alert = LatchedAlert(store, AlertKind.DISK_FULL)

    def check_disk() -> None:
        make_room(store.folder)
        is_full = spare_bytes(store.folder) < MIN_SPARE_BYTES
        disk_alert.set_or_close(str(store.folder) if is_full else None)

    def delete_expired() -> None:
        expire_sale_photos(store, store.today())
        remove_abandoned_restores(store.folder)
        delete_abandoned_photo_copies(store)
        delete_outdated_reports(store)

    supervisor.poll(Job("Disk", retry_after=DISK_INTERVAL), check_disk, DISK_INTERVAL)
    supervisor.poll(Job("Photo expiry", retry_after=60, timeout=600), delete_expired, EXPIRY_INTERVAL)


def configure_malloc() -> None:
    """Make all threads share one heap. Otherwise glibc gives each its own, which stays as large as it ever was."""
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        libc.mallopt(M_MMAP_THRESHOLD, MMAP_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * MMAP_BYTES)


def start_garbage_collection(supervisor: Supervisor, is_idle: Callable[[], bool]) -> None:
    """Run full garbage collections, but only while nobody is at the screen, who would feel the pause."""

    def collect_if_idle() -> None:
        if is_idle():
            gc.collect()

    supervisor.poll(Job("Garbage collection"), collect_if_idle, GC_INTERVAL, delay=GC_INTERVAL)
