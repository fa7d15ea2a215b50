"""The jobs that raise and follow alerts: a shopper's call, a wrong clock, a faulty device and damaged files."""

import queue
import time
from collections.abc import Callable, Collection
from functools import cache

from kiosk.messages import _
from kiosk.recognition.damaged_files import find_damaged_files
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import CallChanged, Event, SetStaffCall
from kiosk.storage.alerts import UNCONFIRMED_GAP, AlertKind, LatchedAlert, close_alerts, raise_alert, read_open_alerts
from kiosk.storage.clock import ClockStatus
from kiosk.storage.store import Store

# Times are in seconds.
ALERT_INTERVAL = 0.5
MONITOR_INTERVAL = 1.0
DEVICE_DELAY = 20.0  # a new roll of labels, or a device that is still starting, needs no alert
FILE_CHECK_INTERVAL = 2.0
FILE_CHECK_PAUSE_FACTOR = 200  # times the processor time of a check, so that a large store is checked less often
MAX_FILE_CHECK_PAUSE = 60.0


class StaffCalls:
    """Records a shopper's call for staff, and tells the screen whether a call or any other alert is open."""

    def __init__(self, store: Store, post: Callable[[Event], None], show_alert: Callable[[bool], None]) -> None:
        self.requests: queue.SimpleQueue[SetStaffCall] = queue.SimpleQueue()
        self._store = store
        self._post = post
        self._show_alert = show_alert
        # What was last reported, or None to report it whatever it is.
        self._is_calling: bool | None = None
        self._has_alert: bool | None = None

    def start(self, supervisor: Supervisor) -> None:
        supervisor.consume(Job("Calls"), self.requests, self._record_call)
        supervisor.poll(Job("Alerts"), self._report_alerts, ALERT_INTERVAL, on_db_change=True)

    def _record_call(self, request: SetStaffCall) -> None:
        try:
            if request.calling:
                raise_alert(self._store, AlertKind.CALL, request.about.name if request.about else "")
            else:
                close_alerts(self._store, AlertKind.CALL, "shopper")
        finally:
            self._is_calling = None  # so that the screen is told what was recorded

    def _report_alerts(self) -> None:
        kinds = {alert.kind for alert in read_open_alerts(self._store)}
        has_alert = bool(kinds - {AlertKind.CALL})
        if has_alert != self._has_alert:
            self._has_alert = has_alert
            self._show_alert(has_alert)
        is_calling = AlertKind.CALL in kinds
        if is_calling != self._is_calling:
            self._is_calling = is_calling
            self._post(CallChanged(is_calling))


def start_clock_monitor(supervisor: Supervisor, store: Store) -> None:
    """Keep an alert open while the store does not believe the PC's clock, or is unsure of it after a long gap."""
    alert = LatchedAlert(store, AlertKind.WRONG_CLOCK)
    gap_alert = LatchedAlert(store, AlertKind.WRONG_CLOCK, UNCONFIRMED_GAP)

    def check() -> None:
        state = store.clock.read()
        is_wrong = state.status is ClockStatus.WRONG
        if is_wrong:
            pc_date = store.local(state.time - state.offset).date()
            alert.set(f"PC: {pc_date}")
        else:
            alert.close()
        if state.unconfirmed_gap and not is_wrong:
            gap_alert.set(_("The scale seems to have been off for {days} days.", days=state.unconfirmed_gap.days))
        else:
            gap_alert.close()

    supervisor.poll(Job("Clock"), check, MONITOR_INTERVAL)


def start_device_monitor(supervisor: Supervisor, store: Store, faults: Callable[[], Collection[str]]) -> None:
    """Keep an alert open for each device fault that lasts. `faults` gives the names of the present ones."""
    alerts: dict[str, LatchedAlert] = {}
    faulty_since: dict[str, float] = {}

    @cache  # read by the job and not at once, so that a damaged alert cannot keep the kiosk from starting
    def faults_of_last_run() -> list[str]:
        return [alert.subject for alert in read_open_alerts(store) if alert.kind is AlertKind.DEVICE_FAULT]

    def check() -> None:
        now = time.monotonic()
        present = faults()
        for name in {*present, *alerts, *faults_of_last_run()}:
            alert = alerts.setdefault(name, LatchedAlert(store, AlertKind.DEVICE_FAULT, name))
            if name not in present:
                faulty_since.pop(name, None)
                alert.close()
            elif now - faulty_since.setdefault(name, now) >= DEVICE_DELAY:
                alert.set("")  # raises it, with no detail

    supervisor.poll(Job("Devices"), check, MONITOR_INTERVAL)


class DamagedFileMonitor:
    """Keeps an alert open for each kind of damaged file, until the files are repaired or deleted."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._alerts: dict[str, LatchedAlert] = {}
        self._last_found: dict[str, str | None] = {}

    def start(self, supervisor: Supervisor) -> None:
        def check_and_pause() -> None:
            started = time.thread_time()
            has_changed = self.check()
            if not has_changed:
                cost = time.thread_time() - started
                supervisor.stopping.wait(min(MAX_FILE_CHECK_PAUSE, FILE_CHECK_PAUSE_FACTOR * cost))

        job = Job("File check", retry_after=FILE_CHECK_INTERVAL, timeout=None, low_priority=True, wait_on_stop=False)
        supervisor.poll(job, check_and_pause, FILE_CHECK_INTERVAL, delay=FILE_CHECK_INTERVAL)

    def check(self) -> bool:
        """Raise and close the alerts. Return whether anything has changed since the last check."""
        found = find_damaged_files(self._store)
        for subject, detail in found.items():
            # Damage must show twice, as a file may be caught while it is being written or deleted.
            if detail is None or detail == self._last_found.get(subject):
                alert = self._alerts.setdefault(subject, LatchedAlert(self._store, AlertKind.FILE_DAMAGED, subject))
                alert.set_or_close(detail)
        has_changed = found != self._last_found
        self._last_found = found
        return has_changed
