"""Finds an unknown scale's protocol and line settings. It never sends any command but the request for the weight.

At each baud rate it first listens for a scale that streams, and then sends each protocol's request in each framing.
Any valid frame makes its protocol a candidate, which must then give two readings, as it would have to in the kiosk.
"""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass

from hardware.link import LineSettings, Link, SerialLink
from hardware.scales.driver import PROTOCOLS
from hardware.scales.protocol import FrameParser, ScaleCommand, ScaleProtocol, add_parity
from hardware.scales.reading import DisplayFormat, Flag, Reading
from hardware.scales.session import ScaleSession

# In the order in which they are tried.
BAUD_RATES = (9600, 2400, 4800, 19200, 1200, 38400)
FRAMINGS = ("8N1", "7E1", "7O1")
DISPLAY_FORMATS = (
    DisplayFormat("kg", 3),
    DisplayFormat("lb", 2),
    DisplayFormat("kg", 3, omits_point=True),
    DisplayFormat("lb", 3),
)

# In seconds.
LISTEN_TIME = 0.7
REPLY_TIME = 0.32
VERIFY_TIMEOUT = 1.6

MIN_READINGS = 2


@dataclass(frozen=True)
class DetectedScale:
    """The settings with which a scale can be read, and its latest reading."""

    protocol: ScaleProtocol
    line: LineSettings
    display: DisplayFormat
    reading: Reading


@dataclass(frozen=True)
class _Candidate:
    """A protocol and framing that the scale seems to use, with the bytes that suggest so."""

    protocol: ScaleProtocol
    framing: str
    received: bytes


def detect_scale(
    port: str,
    protocols: Collection[ScaleProtocol] = PROTOCOLS.values(),
    baud_rates: Collection[int] = BAUD_RATES,
    on_baud_rate: Callable[[int], None] = lambda baud: None,
) -> DetectedScale | None:
    """Return the scale on a port, or None if none answers. This takes up to a minute."""
    for baud in baud_rates:
        on_baud_rate(baud)
        # The port stays at 8N1, where the parity of a 7-bit line shows in the bytes.
        with closing(SerialLink(port, LineSettings(baud, "8N1"))) as link:
            for candidate in _find_candidates(link, protocols):
                if detected := _verify(link, candidate, baud):
                    return detected
    return None


def _find_candidates(link: Link, protocols: Collection[ScaleProtocol]) -> Iterator[_Candidate]:
    yield from _match_frames(_receive_for(link, LISTEN_TIME), protocols)

    polled = [protocol for protocol in protocols if ScaleCommand.WEIGH in protocol.commands]
    sent = set()
    for framing in FRAMINGS:
        for protocol in polled:
            request = add_parity(protocol.commands[ScaleCommand.WEIGH], framing)
            if request in sent:
                continue
            sent.add(request)
            reply = _send_request(link, request)
            # Every polled protocol is tried, since a scale's error reply to a foreign request identifies it too.
            yield from _match_frames(reply, polled)
            yield from _match_handshakes(reply, polled, framing)


def _send_request(link: Link, request: bytes) -> bytes:
    link.send(request)
    reply = _receive_for(link, REPLY_TIME)
    if not reply and len(request) > 1:  # the scale may have read it as the end of a line that earlier requests began
        link.send(request)
        reply = _receive_for(link, REPLY_TIME)
    return reply


def _match_frames(received: bytes, protocols: Collection[ScaleProtocol]) -> Iterator[_Candidate]:
    """Yield each protocol that finds a valid frame in the bytes."""
    for protocol in protocols:
        for display in DISPLAY_FORMATS:
            parser = FrameParser(protocol, display)
            parser.feed(received)
            parser.feed(b"")
            if parser.framing:
                yield _Candidate(protocol, parser.framing, received)
                break


def _match_handshakes(received: bytes, protocols: Collection[ScaleProtocol], framing: str) -> Iterator[_Candidate]:
    for protocol in protocols:
        if protocol.handshake and received == add_parity(protocol.handshake.ready, framing):
            yield _Candidate(protocol, framing, received)


def _verify(link: Link, candidate: _Candidate, baud: int) -> DetectedScale | None:
    """Read the scale as the kiosk would, and return its settings if MIN_READINGS come in time."""
    protocol = candidate.protocol
    session = ScaleSession(protocol, _guess_display(candidate), framings=(candidate.framing,))
    transcript = candidate.received  # a scale may send its weight only once, so the earlier bytes count too
    count = 0
    deadline = time.monotonic() + VERIFY_TIMEOUT
    while count < MIN_READINGS:
        now = time.monotonic()
        if now >= deadline:
            return None
        if request := session.data_to_send(now):
            link.send(request)
        received = link.receive()
        transcript += received
        count += len(session.receive_data(received, now))

    display, readings = _fit_display(protocol, transcript)
    with_weight = [reading for reading in readings if reading.weight is not None]
    latest = (with_weight or readings)[-1]
    return DetectedScale(protocol, LineSettings(baud, candidate.framing), display, latest)


def _guess_display(candidate: _Candidate) -> DisplayFormat:
    """Return the first display format in which the candidate's bytes hold a valid frame."""
    for display in DISPLAY_FORMATS:
        if any(FrameParser(candidate.protocol, display).feed(candidate.received)):
            return display
    return DISPLAY_FORMATS[0]


def _fit_display(protocol: ScaleProtocol, transcript: bytes) -> tuple[DisplayFormat, list[Reading]]:
    """Return the first display format that fits every reading, else the last one, and the readings in that format."""
    for display in DISPLAY_FORMATS:
        parser = FrameParser(protocol, display)
        frames = parser.feed(transcript) + parser.feed(b"")
        readings = [frame for frame in frames if isinstance(frame, Reading)]
        if readings and not any(Flag.WRONG_FORMAT in reading.flags for reading in readings):
            break
    return display, readings


def _receive_for(link: Link, seconds: float) -> bytes:
    deadline = time.monotonic() + seconds
    received = b""
    while time.monotonic() < deadline:
        received += link.receive()
    return received
