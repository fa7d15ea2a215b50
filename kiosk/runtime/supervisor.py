"""Runs all background work, and tells staff what has stopped.

Each job has a thread of its own, and is tried again after any error. One that keeps failing, or hangs, gets an alert,
which closes when the job works again. A further thread writes the alerts, so that no job waits for the database.
"""

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from kiosk.errors import UserError, describe_error
from kiosk.messages import _
from kiosk.storage.alerts import AlertKind, LatchedAlert
from kiosk.storage.db_watch import watch_database
from kiosk.storage.store import Store
from models.errors import ModelError

log = logging.getLogger(__name__)

Item = TypeVar("Item")

# Times are in seconds.
STOP_TIMEOUT = 15.0  # longer than a print can take
SHORT_STOP_TIMEOUT = 1.0
IDLE_INTERVAL = 0.1  # how long a thread waits for work before it checks whether to stop
REPORT_INTERVAL = 0.5
RECOVERY_TIME = 5.0  # without an error, so that a job which fails every other time does not count as working
LOW_PRIORITY_NICENESS = 5


class ShutdownRequested(Exception):
    """Raised inside a long job to end it early, because the kiosk is stopping."""


class LogOnce:
    """Logs a lasting fault once, not at every retry."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._last_cause = ""

    def report(self, cause: str, trace: bool = False) -> None:
        """Log the cause, unless it is the same as last time. With `trace`, add the exception's traceback."""
        if cause != self._last_cause:
            log.warning("%s: %s", self._subject, cause, exc_info=trace)
        self._last_cause = cause

    def clear(self) -> None:
        """Log that the fault is over, if there was one."""
        if self._last_cause:
            log.info("%s: working again", self._subject)
        self._last_cause = ""


@dataclass(frozen=True)
class Job:
    """The name of a background job, and how the supervisor treats its failures. Times are in seconds."""

    name: str  # `reports.alert_text.STOPPED_JOBS` has the words of its alert
    retry_after: float = 1
    max_failures: int = 3  # this many raise the alert
    timeout: float | None = 120  # a step that takes longer counts as hung
    alert: AlertKind = AlertKind.JOB_STOPPED
    low_priority: bool = False
    wait_on_stop: bool = True  # false for a job that may hang on a network, and so hold up the shutdown


class JobHealth:
    """The recent successes and failures of one job. Its thread writes them, and the supervisor's reads them."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.has_worked = False  # since it started or last failed
        self._failures = 0
        self._failed_at = 0.0
        self._cause = ""
        self._step_began: float | None = None
        self._log = LogOnce(job.name)

    @property
    def fault(self) -> str | None:
        """Why the job counts as stopped, or None if it does not."""
        if self._failures >= self.job.max_failures:
            return self._cause
        began = self._step_began
        timeout = self.job.timeout
        if began is not None and timeout is not None and time.monotonic() - began > timeout:
            return _("It hangs. Restart the scale.")
        return None

    @contextmanager
    def time_step(self) -> Iterator[None]:
        """Mark the block as one step of the job, which counts as hung if it takes too long."""
        self._step_began = time.monotonic()
        try:
            yield
        finally:
            self._step_began = None

    def record_success(self) -> None:
        self.has_worked = True
        if self._failures and time.monotonic() - self._failed_at >= RECOVERY_TIME:
            self._failures = 0
            self._log.clear()

    def record_failure(self, error: Exception) -> None:
        cause = describe_error(error) or type(error).__name__
        if self._failures < self.job.max_failures:  # else causes that vary would raise the alert again and again
            self._cause = cause
        self._failures += 1
        self._failed_at = time.monotonic()
        self.has_worked = False
        self._log.report(cause, trace=not isinstance(error, UserError | ModelError | OSError))


class Supervisor:
    """Starts, retries and stops the threads of all background jobs. Start one with `poll`, `consume` or `run`."""

    def __init__(self, store: Store) -> None:
        self.stopping = threading.Event()
        self._store = store
        self._threads: dict[threading.Thread, Job] = {}
        self._alerts: list[tuple[JobHealth, LatchedAlert]] = []
        self._on_stop: list[Callable[[], object]] = []
        self.poll(Job("Supervisor", timeout=None), self._update_alerts, REPORT_INTERVAL)

    def poll(
        self, job: Job, step: Callable[[], object], interval: float, delay: float = 0, on_db_change: bool = False
    ) -> None:
        """Call `step` every `interval`, first after `delay`; and again at once if it returns true.

        With `on_db_change`, a call is skipped unless the database has been written to, or a few seconds have passed.
        """

        def repeat(health: JobHealth, has_changed: Callable[[], bool]) -> None:
            is_due = True
            while not self.stopping.is_set():
                if has_changed() or is_due:
                    with health.time_step():
                        is_due = bool(step())
                    health.record_success()
                if not is_due:
                    self.stopping.wait(interval)

        def work(health: JobHealth) -> None:
            if on_db_change:
                with watch_database(self._store) as has_changed:
                    repeat(health, has_changed)
            else:
                repeat(health, lambda: True)

        self._start(job, work, delay)

    def consume(
        self,
        job: Job,
        inbox: "queue.SimpleQueue[Item]",
        handle: Callable[[Item], object],
        on_idle: Callable[[], object] = lambda: None,
    ) -> None:
        """Call `handle` for each item of a queue, and `on_idle` while it is empty.

        Items that still wait at shutdown are handled too. Only a handled item closes an alert, and idling does not.
        """

        def work(health: JobHealth) -> None:
            while not (self.stopping.is_set() and inbox.empty()):
                with health.time_step():
                    try:
                        item = inbox.get(timeout=IDLE_INTERVAL)
                    except queue.Empty:
                        on_idle()
                        if health.has_worked:
                            health.record_success()
                    else:
                        handle(item)
                        health.record_success()

        self._start(job, work)

    def run(self, job: Job, drive: Callable[[Callable[[], None], threading.Event], None]) -> None:
        """Run a device's driver, which has a loop of its own.

        It is given a function to call after each success, and the event that tells it to return.
        """
        self._start(job, lambda health: drive(health.record_success, self.stopping))

    def raise_if_stopping(self) -> None:
        """End the calling job if the kiosk is stopping. Long jobs call this between their steps."""
        if self.stopping.is_set():
            raise ShutdownRequested

    def on_stop(self, close: Callable[[], object]) -> None:
        """Have `close` called once the threads have stopped."""
        self._on_stop.append(close)

    def stop(self) -> None:
        """Tell all jobs to stop, and wait for them."""
        self.stopping.set()
        for thread, job in self._threads.items():
            thread.join(STOP_TIMEOUT if job.wait_on_stop else SHORT_STOP_TIMEOUT)
        for close in self._on_stop:
            close()

    def _start(self, job: Job, work: Callable[[JobHealth], None], delay: float = 0) -> None:
        health = JobHealth(job)

        def work_with_retries() -> None:
            if job.low_priority and sys.platform == "linux":  # only there does it apply to one thread
                os.nice(LOW_PRIORITY_NICENESS)
            self.stopping.wait(delay)
            while not self.stopping.is_set():
                try:
                    work(health)
                except ShutdownRequested:
                    return
                except Exception as error:
                    health.record_failure(error)
                    self.stopping.wait(job.retry_after)

        subject = job.name if job.alert is AlertKind.JOB_STOPPED else ""
        self._alerts.append((health, LatchedAlert(self._store, job.alert, subject)))
        # A daemon, as a download cannot be interrupted.
        thread = threading.Thread(target=work_with_retries, name=job.name, daemon=True)
        self._threads[thread] = job
        thread.start()

    def _update_alerts(self) -> None:
        for health, alert in list(self._alerts):
            fault = health.fault
            if fault or health.has_worked:  # an alert from before a restart stays until the job has worked
                alert.set_or_close(fault)
