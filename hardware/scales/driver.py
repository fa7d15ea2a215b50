"""Reads a scale of any protocol, and reconnects by itself."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from hardware.link import Link, keep_connected
from hardware.scales.confirmation import Confirmation
from hardware.scales.protocol import Protocol
from hardware.scales.reading import Display, Flag, Reading

SILENCE_LIMIT = 1.0


class ScaleDriver:
    def __init__(self, connect: Callable[[], Link], protocol: Protocol, display: Display) -> None:
        self._connect = connect
        self._protocol = protocol
        self._display = display
        self._zero_wanted = threading.Event()

    def disagreement(self, reading: Reading) -> str | None:
        """How a reading differs from the unit that was set, for the installer."""
        display = self._display
        if Flag.WRONG_FORMAT in reading.flags:
            point = "without" if display.omits_point else "with"
            return f"its weights do not have {display.decimals} decimals {point} a point, as set for {display.unit}"
        if reading.unit and (reading.unit == "lb") != (display.unit == "lb"):
            return f"it weighs in {reading.unit}, but the store is set to {display.unit}"
        return None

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
                confirmation.interrupt()
                heard, frames = time.monotonic(), []
            for frame in frames:
                if frame:
                    heard, answered = time.monotonic(), True
                    read(confirmation.confirm(frame))
                elif protocol.sends_weight_once:
                    confirmation.interrupt()  # the damaged frame may have been a new weight
