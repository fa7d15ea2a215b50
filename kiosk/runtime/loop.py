"""The one thread that owns the state. Everything else posts events to it."""

import queue
import threading
import time
from collections.abc import Callable

from kiosk.selling.events import Effect, Event, Tick
from kiosk.selling.machine import step
from kiosk.selling.state import State
from kiosk.selling.view import View, view_of

TICK = 0.1


class Loop:
    def __init__(self, state: State) -> None:
        self.state = state
        self._events: queue.SimpleQueue[tuple[Event, float]] = queue.SimpleQueue()

    def post(self, event: Event) -> None:
        # Stamped here, so that an old reading cannot pass for a new one by waiting in the queue.
        self._events.put((event, time.monotonic()))

    def run(self, perform: Callable[[Effect], None], show: Callable[[View], None], stop: threading.Event) -> None:
        shown = None
        while not stop.is_set():
            try:
                event, now = self._events.get(timeout=TICK)
            except queue.Empty:
                event, now = Tick(), time.monotonic()
            self.state, effects = step(self.state, event, now)
            for effect in effects:
                perform(effect)
            if self._events.empty() and (view := view_of(self.state, now)) != shown:
                show(shown := view)
