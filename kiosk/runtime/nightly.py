"""Backs the store up each night, or when it is next switched on."""

import logging

from kiosk.office.backups import BackupDesk
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import Alarm, AlertKind
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

INTERVAL, RETRY = 60.0, 600.0


def start_backups(supervisor: Supervisor, store: Store) -> None:
    desk = BackupDesk(store)
    copy_alarm = Alarm(store, AlertKind.STORE_IS_COPY)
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
        retry_after=RETRY,
        max_failures=1,
        timeout=3 * 3600,
        alert=AlertKind.BACKUP_FAILED,
        low_priority=True,
        is_awaited=False,
    )
    if store.is_copy:
        supervisor.poll(Job("Copy check", retry_after=INTERVAL), check_copy, INTERVAL)
    supervisor.poll(job, back_up, INTERVAL, delay=INTERVAL)
