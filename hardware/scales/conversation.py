"""Talks with a scale of any protocol: what to send and when, and what its answers amount to. No I/O and no clock."""

from collections import deque
from dataclasses import replace
from decimal import Decimal

from hardware.scales.confirmation import Confirmation
from hardware.scales.parity import mask, with_parity
from hardware.scales.parser import Parser
from hardware.scales.protocol import Command, Protocol
from hardware.scales.reading import Ack, Display, Flag, Reading

REPLY_WAIT = 0.45  # one lost reply must not make a reading expire
TARE_QUESTION_INTERVAL = 0.5
UNANSWERED_QUESTION_PAUSE = 30.0


class Conversation:
    def __init__(self, protocol: Protocol, display: Display, framings: tuple[str, ...] | None = None) -> None:
        """Commands go out in each of `framings` in turn, until they are answered."""
        self.parser = Parser(protocol, display)
        self.orders: deque[bytes] = deque()  # commands that go before the next request
        self._protocol = protocol
        self._confirmation = Confirmation(protocol, display)
        self._framings = deque(framings or ("8N1", protocol.line.framing))
        self._sent_at = self._tare_asked_at = float("-inf")
        self._sent = b""
        self._answered = True
        self._shaking_hands = False
        self._handshake_due = False
        self._tare: Decimal | None = None

    def to_send(self, now: float) -> bytes:
        protocol = self._protocol
        request = protocol.commands.get(Command.WEIGH)
        if self._handshake_due and protocol.handshake:
            self._handshake_due = False
            return with_parity(protocol.handshake[1], self._framings[0])
        if not request or now - self._sent_at < (protocol.interval if self._answered else REPLY_WAIT):
            return b""
        if not self._answered and self._sent == request:
            self._framings.rotate()
            self.interrupt()
        question = protocol.commands.get(Command.ASK_TARE)
        if not self._answered and self._sent == question:
            self._tare_asked_at = now + UNANSWERED_QUESTION_PAUSE
        if self.orders:
            self._sent = self.orders.popleft()
            self.interrupt()
        elif question and self._answered and now - self._tare_asked_at >= TARE_QUESTION_INTERVAL:
            self._sent, self._tare_asked_at = question, now
        else:
            self._sent = request
        self._sent_at, self._answered, self._shaking_hands = now, False, self._sent == request
        return with_parity(self._sent, self._framings[0])

    def hear(self, data: bytes, now: float) -> list[Reading]:
        handshake = self._protocol.handshake
        if handshake and self._shaking_hands and handshake[0] in mask(data):
            self._shaking_hands, self._handshake_due = False, True
        readings = []
        for frame in self.parser.feed(data):
            self._answered = self._answered or frame is not None
            if frame is None:
                if self._protocol.sends_weight_once:
                    self.interrupt()  # the damaged frame may have been a new weight
            elif isinstance(frame, Ack):
                self._tare = self._tare if frame.tare is None else frame.tare
            elif Flag.BAD_COMMAND not in frame.flags:
                frame = replace(frame, flags=frame.flags | {Flag.NET}) if self._tare else frame
                readings.append(self._confirmation.confirm(frame, now))
        return readings

    def interrupt(self) -> None:
        self._confirmation.interrupt()
