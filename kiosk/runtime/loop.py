"""The selling loop: the one thread that owns the state machine's state. Everything else posts events to it."""

import queue
import time
from collections.abc import Callable

from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import Effect, Event, Tick
from kiosk.selling.machine import step
from kiosk.selling.state import State
from kiosk.selling.view import View, view_of

LIVENESS_TIMEOUT = 10.0  # seconds without a finished step, after which the watchdog is no longer fed


class SellingLoop:
    """Feeds posted events to the state machine, one at a time. Other threads may read `state`, which is immutable."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._events: queue.SimpleQueue[tuple[Event, float]] = queue.SimpleQueue()
        self._last_view: View | None = None
        self._stepped_at = time.monotonic()

    def post(self, event: Event) -> None:
        """Queue an event. Any thread may call this."""
        # The time is taken here, so that an old reading cannot pass for a new one by waiting in the queue.
        self._events.put((event, time.monotonic()))

    def is_alive(self) -> bool:
        """Return whether the loop has caught up with its events lately."""
        return time.monotonic() - self._stepped_at < LIVENESS_TIMEOUT

    def start(self, supervisor: Supervisor, perform: Callable[[Effect], None], show: Callable[[View], None]) -> None:
        """Start the thread. It calls `perform` with each effect and `show` with each new view; neither may block."""

        def handle(queued: tuple[Event, float]) -> None:
            event, now = queued
            self.state, effects = step(self.state, event, now)
            for effect in effects:
                perform(effect)
            if not self._events.empty():  # the view would be out of date at once
                return
            view = view_of(self.state, now)
            if view != self._last_view:
                self._last_view = view
                show(view)
            self._stepped_at = time.monotonic()

        job = Job("Selling", retry_after=0, timeout=10)
        supervisor.consume(job, self._events, handle, on_idle=lambda: self.post(Tick()))
