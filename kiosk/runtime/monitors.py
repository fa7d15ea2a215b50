"""Records a shopper's call for staff, and notices when it has been answered, or when staff have another alert."""

import queue
import time
from collections.abc import Callable, Collection
from functools import cache

from kiosk.recognition.damaged_files import find_damaged_files
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import CallChanged, Event, SetStaffCall
from kiosk.storage.alerts import AlertKind, LatchedAlert, close_alerts, raise_alert, read_open_alerts
from kiosk.storage.clock import ClockStatus
from kiosk.storage.store import Store

ALERT_INTERVAL = 0.5


class StaffCalls:
    def __init__(self, store: Store, post: Callable[[Event], None], show_need: Callable[[bool], None]) -> None:
        self.requests: queue.SimpleQueue[SetStaffCall] = queue.SimpleQueue()
        self._store = store
        self._post = post
        self._show_need = show_need
        self._is_calling: bool | None = None
        self._is_needed: bool | None = None

    def start(self, supervisor: Supervisor) -> None:
        supervisor.consume(Job("Calls"), self.requests, self._record)
        supervisor.poll(Job("Alerts"), self._show_alerts, ALERT_INTERVAL, on_db_change=True)

    def _show_alerts(self) -> None:
        kinds = {alert.kind for alert in read_open_alerts(self._store)}
        if (is_needed := bool(kinds - {AlertKind.CALL})) != self._is_needed:
            self._is_needed = is_needed
            self._show_need(is_needed)
        if (is_calling := AlertKind.CALL in kinds) != self._is_calling:
            self._is_calling = is_calling
            self._post(CallChanged(is_calling))

    def _record(self, wish: SetStaffCall) -> None:
        try:
            if wish.calling:
                raise_alert(self._store, AlertKind.CALL, wish.about.name if wish.about else "")
            else:
                close_alerts(self._store, AlertKind.CALL, "shopper")
        finally:
            self._is_calling = None  # so that the screen is told what was recorded


# JOINED from kiosk/runtime/faults.py:
# Alerts staff to a wrong clock, and to a device whose fault lasts.


MONITOR_INTERVAL = 1.0
DEVICE_DELAY = 20.0  # seconds; a new roll of labels, or a device that is still starting, needs no alert


def start_clock_monitor(supervisor: Supervisor, store: Store) -> None:
    alarm = LatchedAlert(store, AlertKind.WRONG_CLOCK)

    def check() -> None:
        state = store.clock.read()
        detail = None
        if state.status is ClockStatus.WRONG:
            detail = f"PC: {store.local(state.time - state.offset).date()}"
        alarm.set(detail)

    supervisor.poll(Job("Clock"), check, MONITOR_INTERVAL)


def start_device_monitor(supervisor: Supervisor, store: Store, faults: Callable[[], Collection[str]]) -> None:
    """`faults` gives the names of those that there are now."""
    alarms: dict[str, LatchedAlert] = {}
    since: dict[str, float] = {}

    @cache  # read by the job, so that a damaged alert cannot keep the kiosk from starting
    def left_open() -> list[str]:
        return [alert.subject for alert in read_open_alerts(store) if alert.kind is AlertKind.DEVICE_FAULT]

    def check() -> None:
        now, present = time.monotonic(), faults()
        for name in {*present, *alarms, *left_open()}:
            alarm = alarms.setdefault(name, LatchedAlert(store, AlertKind.DEVICE_FAULT, name))
            if name not in present:
                since.pop(name, None)
                alarm.set(None)
            elif now - since.setdefault(name, now) >= DEVICE_DELAY:
                alarm.set("")

    supervisor.poll(Job("Devices"), check, MONITOR_INTERVAL)


# JOINED from kiosk/runtime/file_check.py:
# Keeps an alert open for each kind of damaged file, until the files are mended.


FILE_CHECK_INTERVAL = 2.0
REST_FACTOR = 200  # times the processor time of a check, so that a large store is checked less often
MAX_REST = 60.0


class DamagedFileMonitor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._alarms: dict[str, LatchedAlert] = {}
        self._last: dict[str, str | None] = {}

    def check(self) -> bool:
        """Raise and close the alerts. Return whether anything has changed since the last check."""
        found = find_damaged_files(self._store)
        for subject, detail in found.items():
            # Damage must show twice, as a file may be caught while it is being written or deleted.
            if detail is None or detail == self._last.get(subject):
                alarm = self._alarms.setdefault(subject, LatchedAlert(self._store, AlertKind.FILE_DAMAGED, subject))
                alarm.set(detail)
        has_changed = found != self._last
        self._last = found
        return has_changed

    def start(self, supervisor: Supervisor) -> None:
        def step() -> None:
            started = time.thread_time()
            if not self.check():
                supervisor.stopping.wait(min(MAX_REST, REST_FACTOR * (time.thread_time() - started)))

        job = Job("File check", retry_after=FILE_CHECK_INTERVAL, timeout=None, low_priority=True, wait_on_stop=False)
        supervisor.poll(job, step, FILE_CHECK_INTERVAL, delay=FILE_CHECK_INTERVAL)
