"""Alerts staff to a wrong clock, and to a device whose fault lasts."""

import time
from collections.abc import Callable, Collection
from functools import cache

from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.alerts import Alarm, AlertKind, open_alerts
from kiosk.storage.clock import ClockStatus
from kiosk.storage.store import Store

INTERVAL = 1.0
DEVICE_DELAY = 20.0  # seconds; a new roll of labels, or a device that is still starting, needs no alert


def watch_clock(supervisor: Supervisor, store: Store) -> None:
    alarm = Alarm(store, AlertKind.WRONG_CLOCK)

    def check() -> None:
        state = store.clock.read()
        detail = None
        if state.status is ClockStatus.WRONG:
            detail = f"PC: {store.local(state.time - state.offset).date()}"
        alarm.set(detail)

    supervisor.poll(Job("Clock"), check, INTERVAL)


def watch_devices(supervisor: Supervisor, store: Store, faults: Callable[[], Collection[str]]) -> None:
    """`faults` gives the names of those that there are now."""
    alarms: dict[str, Alarm] = {}
    since: dict[str, float] = {}

    @cache  # read by the job, so that a damaged alert cannot keep the kiosk from starting
    def left_open() -> list[str]:
        return [alert.subject for alert in open_alerts(store) if alert.kind is AlertKind.DEVICE_FAULT]

    def check() -> None:
        now, present = time.monotonic(), faults()
        for name in {*present, *alarms, *left_open()}:
            alarm = alarms.setdefault(name, Alarm(store, AlertKind.DEVICE_FAULT, name))
            if name not in present:
                since.pop(name, None)
                alarm.set(None)
            elif now - since.setdefault(name, now) >= DEVICE_DELAY:
                alarm.set("")

    supervisor.poll(Job("Devices"), check, INTERVAL)
