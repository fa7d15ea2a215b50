"""Keeps an alert open for each kind of damaged file, until the files are mended."""

import time

from kiosk.learning.damaged_files import damaged_files
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import Alarm, AlertKind
from kiosk.storage.store import Store

INTERVAL = 2.0
REST_FACTOR = 200  # times the processor time of a check, so that a large store is checked less often
MAX_REST = 60.0


class FileCheck:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._alarms: dict[str, Alarm] = {}
        self._last: dict[str, str | None] = {}

    def check(self) -> bool:
        """Raise and close the alerts. Return whether anything has changed since the last check."""
        found = damaged_files(self._store)
        for subject, detail in found.items():
            # Damage must show twice, as a file may be caught while it is being written or deleted.
            if detail is None or detail == self._last.get(subject):
                alarm = self._alarms.setdefault(subject, Alarm(self._store, AlertKind.FILE_DAMAGED, subject))
                alarm.set(detail)
        has_changed = found != self._last
        self._last = found
        return has_changed

    def start(self, supervisor: Supervisor) -> None:
        def step() -> None:
            started = time.thread_time()
            if not self.check():
                supervisor.stopping.wait(min(MAX_REST, REST_FACTOR * (time.thread_time() - started)))

        job = Job("File check", retry_after=INTERVAL, timeout=None, low_priority=True, is_awaited=False)
        supervisor.poll(job, step, INTERVAL, delay=INTERVAL)
