"""A 15 kg scale that swings, settles, zeroes and tares, and speaks a real protocol."""

import math
import random
import re
import time
from decimal import Decimal

from hardware.scales.protocol import Command, Protocol
from hardware.scales.reading import Flag, Reading, status

CAPACITY_GRAMS = 15_000
INTERVAL_GRAMS = 2
ZERO_RANGE_GRAMS = 300


class SimulatedScale:
    def __init__(self, protocol: Protocol, settling: float = 0.8, interval: float | None = None) -> None:
        self._protocol = protocol
        self.settling = settling
        self.interval = interval or protocol.interval
        self._change = (0, 0, -math.inf)  # grams before, grams after, when
        self._zero = self._tare = 0
        self._next_frame = 0.0
        self._commands = {sent: command for command, sent in protocol.commands.items()}
        known = [*self._commands, *(protocol.handshake or ())[1:]]
        self._known = re.compile(b"|".join(map(re.escape, known)))

    def load(self, grams: int) -> None:
        self._change = (self._change[1], grams, time.monotonic())

    def press_tare(self) -> None:
        self._tare = max(0, self._change[1] - self._zero)

    def exchange(self, received: bytes) -> bytes:
        """What the scale sends, given what it has just received. A cable calls this every few milliseconds."""
        now = time.monotonic()
        if self._commands:
            return b"".join(self._answer(sent, now) for sent in self._known.findall(received))
        if now < self._next_frame:
            return b""
        self._next_frame = now + self.interval
        return self._protocol.encode(self._reading(now))

    def _answer(self, sent: bytes, now: float) -> bytes:
        protocol, command = self._protocol, self._commands.get(sent)
        if command is Command.WEIGH and protocol.handshake:
            return protocol.handshake[0]
        if command is None or command is Command.WEIGH:
            return protocol.encode(self._reading(now))
        if self._reading(now).stable:
            if command is Command.TARE:
                self.press_tare()
            elif command is Command.CLEAR_TARE:
                self._tare = 0
            elif command is Command.ZERO and abs(self._change[1]) <= ZERO_RANGE_GRAMS:
                self._zero, self._tare = self._change[1], 0
        return protocol.acknowledge(command, self._reading(now))

    def _reading(self, now: float) -> Reading:
        before, after, when = self._change
        progress = (now - when) / self.settling
        moving = progress < 1
        gross = after - self._zero
        if moving:
            swing = math.exp(-9 * progress) * math.cos(7 * progress)
            gross += round((before - after) * swing + random.uniform(-2, 2) * INTERVAL_GRAMS)
        if gross > CAPACITY_GRAMS + 9 * INTERVAL_GRAMS:
            return status(not moving, Flag.OVER_CAPACITY)
        net = round((gross - self._tare) / INTERVAL_GRAMS) * INTERVAL_GRAMS
        shown = {Flag.MOTION: moving, Flag.NET: self._tare, Flag.AT_ZERO: not gross, Flag.UNDER_ZERO: net < 0}
        flags = frozenset(flag for flag, is_set in shown.items() if is_set)
        return Reading(Decimal(net).scaleb(-3), "kg", not moving, flags, Decimal(self._tare).scaleb(-3))
