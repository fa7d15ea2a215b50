"""Reads a scale of any protocol, and reconnects by itself."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from hardware.link import Link, keep_connected
from hardware.scales.confirmation import Confirmation
from hardware.scales.protocol import Protocol
from hardware.scales.reading import Display, Reading

SILENCE_LIMIT = 1.0


class ScaleDriver:
    def __init__(self, connect: Callable[[], Link], protocol: Protocol, display: Display) -> None:
        self._connect = connect
        self._protocol = protocol
        self._display = display
        self._zero_wanted = threading.Event()

    @property
    def can_zero(self) -> bool:
        return self._protocol.zero is not None

    def zero(self) -> None:
        self._zero_wanted.set()

    def run(self, read: Callable[[Reading], None], lost: Callable[[str], None], stop: threading.Event) -> None:
        def session() -> None:
            with closing(self._connect()) as link:
                self._listen(link, read, lost, stop)

        keep_connected(session, lost, stop)

    def _listen(
        self, link: Link, read: Callable[[Reading], None], lost: Callable[[str], None], stop: threading.Event
    ) -> None:
        protocol = self._protocol
        parser = protocol.parser(self._display)
        confirmation = Confirmation(self._display, protocol.sends_weight_once)
        self._zero_wanted.clear()  # it was meant for the platter as it was before the break
        heard = time.monotonic()
        next_request = heard
        answered = True
        while not stop.is_set():
            if protocol.request and time.monotonic() >= next_request:
                zeroing = protocol.zero if self._zero_wanted.is_set() else None
                if zeroing or not answered:
                    confirmation.interrupt()
                self._zero_wanted.clear()
                link.send(zeroing or protocol.request)
                next_request = time.monotonic() + protocol.interval
                answered = False
            frames = parser.feed(link.receive())
            # Checked first: frames that waited in the port while this thread was held up are old.
            if time.monotonic() - heard > SILENCE_LIMIT:
                lost(f"no {protocol.name} reading for {SILENCE_LIMIT:g} s")
                heard, frames = time.monotonic(), [None]
            for frame in frames:
                if frame is None:
                    confirmation.interrupt()
                else:
                    heard, answered = time.monotonic(), True
                    read(confirmation.confirm(frame))
