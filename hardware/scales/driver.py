"""Reads a scale of any protocol, and reconnects by itself."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from hardware.link import Line, Link, SerialLink, keep_connected
from hardware.scales.conversation import Conversation
from hardware.scales.protocol import Protocol
from hardware.scales.reading import Display, Flag, Reading

SILENCE_LIMIT = 1.0
NETWORK_SILENCE = 3.0


@dataclass(frozen=True)
class Silence:
    """No reading for SILENCE_LIMIT seconds."""

    garbled: bool  # bytes came, but made no sense


@dataclass
class ScaleDriver:
    port: str
    line: Line
    protocol: Protocol
    display: Display
    record: Callable[[bytes], object] = lambda received: None
    _conversation: Conversation | None = field(default=None, init=False)

    def order(self, command: bytes) -> None:
        """From any thread. It is dropped at a break, since it was meant for the platter as it was before."""
        if conversation := self._conversation:
            conversation.orders.append(command)

    def disagreement(self, reading: Reading) -> str | None:
        """How a reading differs from the unit that was set, for the installer."""
        display = self.display
        if Flag.WRONG_FORMAT in reading.flags:
            point = "without" if display.omits_point else "with"
            return f"its weights are not {display.unit} with {display.decimals} decimals {point} a point, as set"
        if reading.unit and (reading.unit == "lb") != (display.unit == "lb"):
            return f"it weighs in {reading.unit}, but the store is set to {display.unit}"
        return None

    def describe(self, silence: Silence) -> str:
        heard = "bytes come, but " if silence.garbled else ""
        return f"{heard}no {self.protocol.name} reading for {SILENCE_LIMIT:g} s at {self.line}"

    def run(self, read: Callable[[Reading], None], lost: Callable[[str], None], stop: threading.Event) -> None:
        def session() -> None:
            for heard in self.listen(stop.is_set):
                if isinstance(heard, Silence):
                    lost(self.describe(heard))
                else:
                    read(heard)

        keep_connected(session, lost, stop)

    def listen(self, done: Callable[[], bool]) -> Iterator[Reading | Silence]:
        """Over one connection, whose failure is an OSError."""
        self._conversation = conversation = Conversation(self.protocol, self.display)
        with closing(SerialLink(self.port, self.line)) as link:
            yield from self._listen(link, conversation, done)

    def _listen(self, link: Link, conversation: Conversation, done: Callable[[], bool]) -> Iterator[Reading | Silence]:
        read_at = byte_at = time.monotonic()
        while not done():
            if command := conversation.to_send(time.monotonic()):
                link.send(command)
            received, now = link.receive(), time.monotonic()
            if received:
                byte_at = now
                self.record(received)
            readings = conversation.hear(received, now)
            # Checked first: frames that waited in the port while this thread was held up are old.
            if now - read_at > SILENCE_LIMIT:
                conversation.interrupt()
                conversation.orders.clear()
                yield Silence(garbled=byte_at > read_at and not readings)
                read_at = now
            elif readings:
                read_at = now
                yield from readings
            # A serial port fails when it is unplugged, but a connection can die unnoticed.
            if "://" in self.port and now - byte_at > NETWORK_SILENCE:
                raise TimeoutError("the connection is silent")
