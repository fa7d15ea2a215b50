"""The one thread that owns the state. Everything else posts events to it."""

import queue
import time
from collections.abc import Callable

from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import Effect, Event, Tick
from kiosk.selling.machine import step
from kiosk.selling.state import State
from kiosk.selling.view import View, view_of

JOB = Job("Selling", retry_after=0, timeout=10)
MAX_SILENCE = 10.0  # seconds without a finished step, after which the watchdog is no longer fed


class SellingLoop:
    def __init__(self, state: State) -> None:
        self.state = state
        self._events: queue.SimpleQueue[tuple[Event, float]] = queue.SimpleQueue()
        self._shown: View | None = None
        self._stepped_at = time.monotonic()

    def post(self, event: Event) -> None:
        # Stamped here, so that an old reading cannot pass for a new one by waiting in the queue.
        self._events.put((event, time.monotonic()))

    def is_alive(self) -> bool:
        return time.monotonic() - self._stepped_at < MAX_SILENCE

    def start(self, supervisor: Supervisor, perform: Callable[[Effect], None], show: Callable[[View], None]) -> None:
        def handle(stamped: tuple[Event, float]) -> None:
            event, now = stamped
            self.state, effects = step(self.state, event, now)
            for effect in effects:
                perform(effect)
            if self._events.empty():
                if (view := view_of(self.state, now)) != self._shown:
                    self._shown = view
                    show(view)
                self._stepped_at = time.monotonic()

        supervisor.consume(JOB, self._events, handle, on_idle=lambda: self.post(Tick()))
