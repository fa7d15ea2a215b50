"""Finds a scale's line settings and protocol. It only ever asks for the weight."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass

from hardware.link import Line, Link, SerialLink
from hardware.scales.conversation import Conversation
from hardware.scales.parity import with_parity
from hardware.scales.parser import Parser
from hardware.scales.protocol import Command, Protocol
from hardware.scales.protocols import PROTOCOLS
from hardware.scales.reading import Display, Flag, Reading

BAUD_RATES = (9600, 2400, 4800, 19200, 1200, 38400)
# The port stays at 8N1, where the parity of a 7-bit line shows in the bytes.
FRAMINGS = ("8N1", "7E1", "7O1")
DISPLAYS = (Display("kg", 3), Display("lb", 2), Display("kg", 3, omits_point=True), Display("lb", 3))
LISTENING = 0.7
ANSWER_WAIT = 0.32
PROOF_WAIT = 1.6


@dataclass(frozen=True)
class Found:
    protocol: Protocol
    line: Line
    display: Display
    reading: Reading


def detect(
    port: str,
    protocols: Collection[Protocol] = PROTOCOLS.values(),
    baud_rates: Collection[int] = BAUD_RATES,
    trying: Callable[[int], None] = lambda baud: None,
) -> Found | None:
    for baud in baud_rates:
        trying(baud)
        with closing(SerialLink(port, Line(baud, "8N1"))) as link:
            for protocol, framing, answer in _suspects(link, protocols):
                if found := _prove(link, protocol, Line(baud, framing), answer):
                    return found
    return None


def _suspects(link: Link, protocols: Collection[Protocol]) -> Iterator[tuple[Protocol, str, bytes]]:
    """Each protocol that the scale seems to speak, with the framing that it heeds and what it sent."""

    def speaking(answer: bytes, among: Collection[Protocol]) -> Iterator[tuple[Protocol, str, bytes]]:
        for protocol in among:
            for display in DISPLAYS:
                parser = Parser(protocol, display)
                parser.feed(answer), parser.feed(b"")
                if parser.framing:
                    yield protocol, parser.framing, answer
                    break

    yield from speaking(_collect(link, LISTENING), protocols)
    asked = set()
    for framing in FRAMINGS:
        for protocol in protocols:
            request = with_parity(protocol.commands.get(Command.WEIGH, b""), framing)
            if request and request not in asked:
                asked.add(request)
                link.send(request)
                answer = _collect(link, ANSWER_WAIT)
                if not answer and len(request) > 1:  # what was tried before may have spoilt its line
                    link.send(request)
                    answer = _collect(link, ANSWER_WAIT)
                # An error reply to another protocol's request gives a scale away too.
                yield from speaking(answer, [each for each in protocols if Command.WEIGH in each.commands])
                for each in protocols:
                    if each.handshake and answer == with_parity(each.handshake[0], framing):
                        yield each, framing, answer


def _prove(link: Link, protocol: Protocol, line: Line, earlier: bytes) -> Found | None:
    """Two readings, as the kiosk would get them."""
    display = next((each for each in DISPLAYS if any(Parser(protocol, each).feed(earlier))), DISPLAYS[0])
    conversation, heard, count = Conversation(protocol, display, (line.framing,)), earlier, 0
    deadline = time.monotonic() + PROOF_WAIT
    while count < 2 and (now := time.monotonic()) < deadline:
        if command := conversation.to_send(now):
            link.send(command)
        received = link.receive()
        heard += received
        count += len(conversation.hear(received, now))
    if count < 2:
        return None
    # A scale may send its weight only once, so everything heard counts.
    for display in DISPLAYS:
        parser = Parser(protocol, display)
        readings = [each for each in parser.feed(heard) + parser.feed(b"") if isinstance(each, Reading)]
        if readings and not any(Flag.WRONG_FORMAT in each.flags for each in readings):
            break
    reading = next((each for each in reversed(readings) if each.weight is not None), readings[-1])
    return Found(protocol, line, display, reading)


def _collect(link: Link, seconds: float) -> bytes:
    deadline, heard = time.monotonic() + seconds, b""
    while time.monotonic() < deadline:
        heard += link.receive()
    return heard
