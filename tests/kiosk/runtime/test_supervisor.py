"""When the supervisor raises and closes the alert of a job."""

import math
import queue
import threading
import time

import pytest

from kiosk.runtime import supervisor as supervisor_module
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.setup.doctor import check_alerts
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts

LEARNING = Job("Learning", retry_after=0.01)


@pytest.fixture
def supervisor(store, monkeypatch):
    monkeypatch.setattr(supervisor_module, "REPORT_INTERVAL", 0.01)
    monkeypatch.setattr(supervisor_module, "RECOVERY_TIME", 0.05)
    supervisor = Supervisor(store)
    yield supervisor
    supervisor.stop()


def wait_for(done):
    deadline = time.monotonic() + 20
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def open_alerts(store):
    return [(alert.subject, alert.detail) for alert in read_open_alerts(store)]


class FlakyStep:
    """A job's step that fails a number of times, and then works."""

    def __init__(self, failures):
        self.failures = failures
        self.calls = 0

    def __call__(self, *_):
        self.calls += 1
        if self.calls <= self.failures:
            raise RuntimeError("no luck")


def test_each_job_that_keeps_failing_has_an_alert_until_it_works_again(store, supervisor):
    learning = FlakyStep(math.inf)
    catalog = FlakyStep(math.inf)
    supervisor.poll(LEARNING, learning, 0.01)
    supervisor.poll(Job("Catalog", retry_after=0.01), catalog, 0.01, on_db_change=True)
    wait_for(lambda: open_alerts(store) == [("Catalog", "no luck"), ("Learning", "no luck")])
    finding = check_alerts(store)
    assert finding.verdict == "failed"
    assert "Learning has stopped: no luck" in finding.detail
    learning.failures = 0
    wait_for(lambda: open_alerts(store) == [("Catalog", "no luck")])


def test_two_failures_in_a_row_raise_no_alert(store, supervisor):
    step = FlakyStep(2)
    supervisor.poll(LEARNING, step, 0.01)
    wait_for(lambda: step.calls > 20)
    with store.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM alerts").scalar() == 0


def test_a_job_that_hangs_has_an_alert_until_it_returns(store, supervisor):
    released = threading.Event()
    supervisor.poll(Job("Watched folder", timeout=0.05), lambda: not released.wait(20), 0.01)
    wait_for(lambda: open_alerts(store) == [("Watched folder", "It hangs. Restart the scale.")])
    released.set()
    wait_for(lambda: not open_alerts(store))


def test_waiting_for_work_does_not_count_as_working(store, supervisor):
    inbox = queue.SimpleQueue()
    idle = FlakyStep(0)
    supervisor.consume(Job("Recognition", retry_after=0), inbox, FlakyStep(3), idle)

    def put_and_wait():
        inbox.put("a frame")
        calls = idle.calls
        wait_for(lambda: idle.calls > calls + 2)

    for _ in range(3):
        put_and_wait()
    wait_for(lambda: open_alerts(store))
    put_and_wait()
    wait_for(lambda: not open_alerts(store))


def test_an_alert_from_before_a_restart_closes_when_the_job_has_worked(store, supervisor):
    raise_alert(store, AlertKind.JOB_STOPPED, "no luck", "Learning")
    supervisor.poll(LEARNING, FlakyStep(0), 0.01)
    wait_for(lambda: not open_alerts(store))
