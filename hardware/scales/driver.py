"""Reads a scale of any protocol over a serial port, and zeroes and tares it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, StrEnum, auto

from hardware.link import LineSettings, Link, SerialLink, keep_connected
from hardware.scales import cas, dahua, digi, mt_sics, nci, st_gs, toledo8217
from hardware.scales.protocol import ScaleCommand, ScaleProtocol
from hardware.scales.reading import DisplayFormat, Flag, Reading, ScaleUnit
from hardware.scales.session import ScaleSession

# By the names that settings use. Detection tries them in this order.
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        st_gs.PROTOCOL,
        st_gs.A_AND_D_PROTOCOL,
        toledo8217.PROTOCOL,
        nci.PROTOCOL,
        mt_sics.PROTOCOL,
        cas.PROTOCOL,
        digi.PROTOCOL,
        dahua.PROTOCOL,
    )
}

# In seconds.
READING_TIMEOUT = 1.0
NETWORK_TIMEOUT = 3.0  # without a byte, after which a port on the network is opened again
COMMAND_TIMEOUT = 4.0
COMMAND_DELAY = 0.6  # for a command to take effect


@dataclass(frozen=True)
class Silence:
    """Says that no reading came for READING_TIMEOUT seconds."""

    garbled: bool  # bytes came, but they were no frames of this protocol


class UnitMismatch(Enum):
    """How a scale's weights differ from the display format that was set."""

    FORMAT = auto()  # a frame without a unit has other decimals, or has or lacks a point
    SYSTEM = auto()  # pounds in place of metric units, or the reverse


class CommandFailure(StrEnum):
    """Why a scale was not zeroed or tared."""

    UNSUPPORTED = "the protocol has no such command"
    NOT_STABLE = "the scale gives no stable reading"
    REFUSED = "the scale refused"


class ScaleCommandError(ValueError):
    """A scale was not zeroed or tared."""

    def __init__(self, failure: CommandFailure) -> None:
        super().__init__(failure)
        self.failure = failure


@dataclass
class ScaleDriver:
    """A scale on a port. The port is open only during `run`, `listen` and the calls that zero and tare."""

    port: str
    line: LineSettings
    protocol: ScaleProtocol
    display: DisplayFormat
    record: Callable[[bytes], object] = lambda received: None  # gets every byte that the scale sends
    _session: ScaleSession | None = field(default=None, init=False)

    def run(self, on_reading: Callable[[Reading], None], on_lost: Callable[[str], None], stop: threading.Event) -> None:
        """Pass on every reading until `stop` is set, and reconnect after every failure."""

        def read_scale() -> None:
            for event in self.listen(stop.is_set):
                if isinstance(event, Silence):
                    on_lost(self.describe_silence(event))
                else:
                    on_reading(event)

        keep_connected(read_scale, on_lost, stop)

    def listen(self, should_stop: Callable[[], bool]) -> Iterator[Reading | Silence]:
        """Open the port and yield what the scale reports. Raise OSError if the connection fails."""
        session = ScaleSession(self.protocol, self.display)
        self._session = session
        with closing(SerialLink(self.port, self.line)) as link:
            yield from self._poll(link, session, should_stop)

    def queue_command(self, command: bytes) -> None:
        """Have `run` or `listen` send a command soon. Any thread may call this.

        The command is dropped if the scale falls silent first, since it was meant for the platter as it was then.
        """
        if session := self._session:
            session.commands.append(command)

    def find_mismatch(self, reading: Reading) -> UnitMismatch | None:
        """Return how a reading differs from the display format that was set, if it does."""
        if Flag.WRONG_FORMAT in reading.flags:
            return UnitMismatch.FORMAT
        if reading.unit and (reading.unit == "lb") != (self.display.unit == "lb"):
            return UnitMismatch.SYSTEM
        return None

    def describe_mismatch(self, reading: Reading) -> str | None:
        """Return the result of `find_mismatch` as text for the log."""
        display = self.display
        match self.find_mismatch(reading):
            case UnitMismatch.FORMAT:
                point = "without" if display.omits_point else "with"
                return f"its weights are not {display.unit} with {display.decimals} decimals {point} a point, as set"
            case UnitMismatch.SYSTEM:
                return f"it weighs in {reading.unit}, but the store is set to {display.unit}"
            case None:
                return None

    def describe_silence(self, silence: Silence) -> str:
        """Return a silence as text for the log."""
        text = f"no {self.protocol.name} reading for {READING_TIMEOUT:g} s at {self.line}"
        return f"bytes come, but {text}" if silence.garbled else text

    # The next four open the port themselves. Each returns the reading that shows success, or raises ScaleCommandError.

    def zero(self) -> Reading:
        """Set the empty platter to zero."""
        return self._execute(self.protocol.commands.get(ScaleCommand.ZERO), _is_zero)

    def tare(self) -> Reading:
        """Make the present load the scale's tare."""
        return self._execute(self.protocol.commands.get(ScaleCommand.TARE), _is_zero)

    def clear_tare(self) -> Reading:
        """Remove the scale's tare."""
        return self._execute(self.protocol.commands.get(ScaleCommand.CLEAR_TARE), lambda reading: not _is_net(reading))

    def preset_tare(self, tare: Decimal, unit: ScaleUnit) -> Reading:
        """Give the scale a tare without weighing it."""
        encode = self.protocol.encode_preset_tare
        return self._execute(encode(tare, unit) if encode else None, _is_net)

    def _execute(self, command: bytes | None, shows_success: Callable[[Reading], bool]) -> Reading:
        """Send a command once the weight is stable. Many scales do not report a refusal, so later readings decide."""
        if command is None:
            raise ScaleCommandError(CommandFailure.UNSUPPORTED)
        deadline = time.monotonic() + COMMAND_TIMEOUT
        sent_at = None

        def is_overdue() -> bool:
            return time.monotonic() > deadline

        for event in self.listen(is_overdue):
            if isinstance(event, Silence) or not event.stable:
                continue
            if sent_at is None:
                self.queue_command(command)
                sent_at = time.monotonic()
                deadline = sent_at + COMMAND_TIMEOUT
            elif time.monotonic() - sent_at > COMMAND_DELAY and shows_success(event):
                return event
        raise ScaleCommandError(CommandFailure.NOT_STABLE if sent_at is None else CommandFailure.REFUSED)

    def _poll(self, link: Link, session: ScaleSession, should_stop: Callable[[], bool]) -> Iterator[Reading | Silence]:
        is_networked = "://" in self.port
        last_reading_at = last_byte_at = time.monotonic()
        while not should_stop():
            if request := session.data_to_send(time.monotonic()):
                link.send(request)
            received = link.receive()
            now = time.monotonic()
            if received:
                last_byte_at = now
                self.record(received)
            readings = session.receive_data(received, now)
            # The timeout comes first: frames that waited in the port while this thread was held up are stale.
            if now - last_reading_at > READING_TIMEOUT:
                session.reset_stability()
                session.commands.clear()
                yield Silence(garbled=last_byte_at > last_reading_at and not readings)
                last_reading_at = now
            elif readings:
                last_reading_at = now
                yield from readings
            # A serial port fails when it is unplugged, but a network connection can die unnoticed.
            if is_networked and now - last_byte_at > NETWORK_TIMEOUT:
                raise TimeoutError("the connection is silent")


def _is_zero(reading: Reading) -> bool:
    return reading.weight == 0


def _is_net(reading: Reading) -> bool:
    return Flag.NET in reading.flags or Flag.UNDER_ZERO in reading.flags  # below zero, some scales say nothing else
