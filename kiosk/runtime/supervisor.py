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

STOP_TIMEOUT = 15.0  # longer than a print can take
IDLE_INTERVAL = 0.1
REPORT_INTERVAL = 0.5
RECOVERY_TIME = 5.0  # without an error, so that a job which fails every other time does not count as working


class ShutdownRequested(Exception):
    """Ends a long job early."""


class LogOnce:
    """Logs a lasting fault once, not at every retry."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._last = ""

    def report(self, cause: str, trace: bool = False) -> None:
        if cause != self._last:
            log.warning("%s: %s", self._subject, cause, exc_info=trace)
        self._last = cause

    def clear(self) -> None:
        if self._last:
            log.info("%s: working again", self._subject)
        self._last = ""


@dataclass(frozen=True)
class Job:
    """How the supervisor treats a piece of work. Times are in seconds."""

    name: str  # `reports.health.STOPPED_JOBS` has the words of its alert
    retry_after: float = 1
    max_failures: int = 3  # the alert comes with this one
    timeout: float | None = 120  # a step that takes longer counts as hung
    alert: AlertKind = AlertKind.JOB_STOPPED
    low_priority: bool = False
    wait_on_stop: bool = True  # at the end; false for one that may hang on a network


class JobHealth:
    """What one job's thread has done lately."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.has_worked = False
        self._failures = 0
        self._failed_at = 0.0
        self._cause = ""
        self._step_began: float | None = None
        self._log = LogOnce(job.name)

    @property
    def fault(self) -> str | None:
        """Why the job counts as stopped, if it does."""
        if self._failures >= self.job.max_failures:
            return self._cause
        began, timeout = self._step_began, self.job.timeout
        if began is not None and timeout is not None and time.monotonic() - began > timeout:
            return _("It hangs. Restart the scale.")
        return None

    @contextmanager
    def timing(self) -> Iterator[None]:
        self._step_began = time.monotonic()
        try:
            yield
        finally:
            self._step_began = None

    def succeeded(self) -> None:
        self.has_worked = True
        if self._failures and time.monotonic() - self._failed_at >= RECOVERY_TIME:
            self._failures = 0
            self._log.clear()

    def failed(self, error: Exception) -> None:
        cause = describe_error(error) or type(error).__name__
        if self._failures < self.job.max_failures:  # else causes that vary would raise the alert again and again
            self._cause = cause
        self._failures += 1
        self._failed_at = time.monotonic()
        self.has_worked = False
        self._log.report(cause, trace=not isinstance(error, UserError | ModelError | OSError))


class Supervisor:
    def __init__(self, store: Store) -> None:
        self.stopping = threading.Event()
        self._store = store
        self._threads: dict[threading.Thread, Job] = {}
        self._alarms: list[tuple[JobHealth, LatchedAlert]] = []
        self._closing: list[Callable[[], object]] = []
        self.poll(Job("Supervisor", timeout=None), self._report, REPORT_INTERVAL)

    def poll(
        self, job: Job, step: Callable[[], object], interval: float, delay: float = 0, on_db_change: bool = False
    ) -> None:
        """Call `step` every `interval`, first after `delay`; and again at once if it returns true.

        With `needs_news`, it is called only after a write to the database, and every few seconds.
        """

        def repeat(health: JobHealth, has_news: Callable[[], bool]) -> None:
            is_due = True
            while not self.stopping.is_set():
                if has_news() or is_due:
                    with health.timing():
                        is_due = bool(step())
                    health.succeeded()
                if not is_due:
                    self.stopping.wait(interval)

        def work(health: JobHealth) -> None:
            if on_db_change:
                with watch_database(self._store) as has_news:
                    repeat(health, has_news)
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
        """Call `handle` for each item, also for those that wait at the end. Only a handled item closes an alert."""

        def work(health: JobHealth) -> None:
            while not (self.stopping.is_set() and inbox.empty()):
                with health.timing():
                    try:
                        item = inbox.get(timeout=IDLE_INTERVAL)
                    except queue.Empty:
                        on_idle()
                        if health.has_worked:
                            health.succeeded()
                    else:
                        handle(item)
                        health.succeeded()

        self._start(job, work)

    def run(self, job: Job, drive: Callable[[Callable[[], None], threading.Event], None]) -> None:
        """Call a device's driver, which returns only at the end. It is given a function to call whenever it works."""
        self._start(job, lambda health: drive(health.succeeded, self.stopping))

    def raise_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise ShutdownRequested

    def on_stop(self, close: Callable[[], object]) -> None:
        self._closing.append(close)

    def stop(self) -> None:
        self.stopping.set()
        for thread, job in self._threads.items():
            thread.join(STOP_TIMEOUT if job.wait_on_stop else 1)
        for close in self._closing:
            close()

    def _start(self, job: Job, work: Callable[[JobHealth], None], delay: float = 0) -> None:
        health = JobHealth(job)

        def keep_working() -> None:
            if job.low_priority and sys.platform == "linux":  # only there does it apply to one thread
                os.nice(5)
            self.stopping.wait(delay)
            while not self.stopping.is_set():
                try:
                    work(health)
                except ShutdownRequested:
                    return
                except Exception as error:
                    health.failed(error)
                    self.stopping.wait(job.retry_after)

        subject = job.name if job.alert is AlertKind.JOB_STOPPED else ""
        self._alarms.append((health, LatchedAlert(self._store, job.alert, subject)))
        # A daemon, as a download cannot be interrupted.
        thread = threading.Thread(target=keep_working, name=job.name, daemon=True)
        self._threads[thread] = job
        thread.start()

    def _report(self) -> None:
        for health, alarm in list(self._alarms):
            fault = health.fault
            if fault or health.has_worked:  # an alert from before a restart stays until the job has worked
                alarm.set(fault)
