"""Backs the store up each night, or when it is next switched on."""

import logging

from kiosk.office.backups import BackupDesk
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import AlertKind
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

INTERVAL, RETRY = 60.0, 600.0


def start_backups(supervisor: Supervisor, store: Store) -> None:
    desk = BackupDesk(store)
    done = None

    def back_up() -> None:
        nonlocal done
        if (night := desk.night) != done:
            log.info("Backed up to %s", desk.back_up())
            done = night

    job = Job(
        "Backup",
        retry_after=RETRY,
        max_failures=1,
        timeout=3 * 3600,
        alert=AlertKind.BACKUP_FAILED,
        low_priority=True,
        is_awaited=False,
    )
    supervisor.poll(job, back_up, INTERVAL, delay=INTERVAL)
