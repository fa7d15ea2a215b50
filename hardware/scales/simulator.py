"""A 15 kg scale that swings, settles and speaks a real protocol on a loopback port."""

import math
import random
import time
from decimal import Decimal

from hardware.loopback import Loopback
from hardware.scales.protocol import Protocol
from hardware.scales.reading import Flag, Reading

CAPACITY_GRAMS = 15_000
INTERVAL_GRAMS = 2
ZERO_RANGE_GRAMS = 300


class SimulatedScale:
    def __init__(self, protocol: Protocol, settling: float = 0.8, interval: float | None = None) -> None:
        self._protocol = protocol
        self._settling = settling
        self._interval = interval or protocol.interval
        self._change = (0, 0, -math.inf)  # grams before, grams after, when
        self._zero = 0
        self._next_frame = 0.0
        self.cable = Loopback(self._exchange)
        self.url = f"socket://{self.cable.host}:{self.cable.port}"

    def load(self, grams: int) -> None:
        self._change = (self._change[1], grams, time.monotonic())

    def close(self) -> None:
        self.cable.close()

    def _exchange(self, received: bytes) -> bytes:
        protocol, now = self._protocol, time.monotonic()
        if protocol.request is None:
            if now < self._next_frame:
                return b""
            self._next_frame = now + self._interval
            return protocol.encode(self._reading(now))
        if protocol.zero and protocol.zero in received:
            return protocol.encode(self._set_zero(now))
        return protocol.encode(self._reading(now)) * received.count(protocol.request)

    def _set_zero(self, now: float) -> Reading:
        grams, stable = self._change[1], self._reading(now).stable
        if not stable or abs(grams) > ZERO_RANGE_GRAMS:
            return Reading(None, None, stable, frozenset({Flag.ZERO_RANGE_ERROR if stable else Flag.MOTION}))
        self._zero = grams
        return Reading(None, None, True, frozenset({Flag.AT_ZERO}))

    def _reading(self, now: float) -> Reading:
        before, after, when = self._change
        progress = (now - when) / self._settling
        moving = progress < 1
        grams = float(after - self._zero)
        if moving:
            swing = math.exp(-9 * progress) * math.cos(7 * progress)
            grams += (before - after) * swing + random.uniform(-2, 2) * INTERVAL_GRAMS
        if grams > CAPACITY_GRAMS + 9 * INTERVAL_GRAMS:
            return Reading(None, None, not moving, frozenset({Flag.OVER_CAPACITY}))
        shown = Decimal(round(grams / INTERVAL_GRAMS) * INTERVAL_GRAMS).scaleb(-3)
        return Reading(shown, "kg", not moving, frozenset({Flag.MOTION} if moving else ()))
