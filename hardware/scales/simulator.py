"""A simulated 15 kg scale that swings, settles, zeroes and tares, and speaks a real protocol."""

import math
import random
import re
import time
from decimal import Decimal

from hardware.scales.protocol import ScaleCommand, ScaleProtocol
from hardware.scales.reading import Flag, Reading, status_only

INTERVAL_GRAMS = 2
MAX_SHOWN_GRAMS = 15_000 + 9 * INTERVAL_GRAMS  # a trade scale shows up to nine intervals over its capacity
ZERO_RANGE_GRAMS = 300


class SimulatedScale:
    """The scale's end of the cable. `load` changes the weight, and `exchange` talks to the driver."""

    def __init__(self, protocol: ScaleProtocol, settling: float = 0.8, interval: float | None = None) -> None:
        self.settling = settling  # seconds that the platter swings after a change
        self.interval = interval or protocol.interval  # seconds between frames, if it streams
        self._protocol = protocol
        # One value, since `load` and `exchange` run on different threads: grams before, grams now, and since when.
        self._last_change = (0, 0, -math.inf)
        self._zero_grams = 0
        self._tare_grams = 0
        self._next_frame_at = 0.0
        self._commands = {request: command for command, request in protocol.commands.items()}
        requests = list(self._commands)
        if protocol.handshake:
            requests.append(protocol.handshake.proceed)
        self._request_pattern = re.compile(b"|".join(map(re.escape, requests)))

    def load(self, grams: int) -> None:
        """Change what lies on the platter."""
        self._last_change = (self._load_grams, grams, time.monotonic())

    def press_tare(self) -> None:
        self._tare_grams = max(0, self._load_grams - self._zero_grams)

    def exchange(self, received: bytes) -> bytes:
        """Return what the scale sends, given what it has just received. A cable calls this every few milliseconds."""
        now = time.monotonic()
        if self._commands:
            return b"".join(self._reply(request, now) for request in self._request_pattern.findall(received))
        if now < self._next_frame_at:
            return b""
        self._next_frame_at = now + self.interval
        return self._protocol.encode(self._read(now))

    @property
    def _load_grams(self) -> int:
        _, grams, _ = self._last_change
        return grams

    def _reply(self, request: bytes, now: float) -> bytes:
        protocol = self._protocol
        command = self._commands.get(request)  # None for the second half of a handshake
        if command is ScaleCommand.WEIGH and protocol.handshake:
            return protocol.handshake.ready
        if command is None or command is ScaleCommand.WEIGH:
            return protocol.encode(self._read(now))
        if self._read(now).stable:
            self._execute(command)
        return protocol.encode_ack(command, self._read(now))

    def _execute(self, command: ScaleCommand) -> None:
        if command is ScaleCommand.TARE:
            self.press_tare()
        elif command is ScaleCommand.CLEAR_TARE:
            self._tare_grams = 0
        elif command is ScaleCommand.ZERO and abs(self._load_grams) <= ZERO_RANGE_GRAMS:
            self._zero_grams = self._load_grams
            self._tare_grams = 0

    def _read(self, now: float) -> Reading:
        before, after, changed_at = self._last_change
        progress = (now - changed_at) / self.settling
        is_moving = progress < 1
        gross = after - self._zero_grams
        if is_moving:
            swing = math.exp(-9 * progress) * math.cos(7 * progress)  # a damped oscillation from 1 to 0
            noise = random.uniform(-2, 2) * INTERVAL_GRAMS
            gross += round((before - after) * swing + noise)
        if gross > MAX_SHOWN_GRAMS:
            return status_only(Flag.OVER_CAPACITY, stable=not is_moving)
        net = round((gross - self._tare_grams) / INTERVAL_GRAMS) * INTERVAL_GRAMS
        conditions = {
            Flag.MOTION: is_moving,
            Flag.NET: self._tare_grams != 0,
            Flag.AT_ZERO: gross == 0,
            Flag.UNDER_ZERO: net < 0,
        }
        return Reading(
            weight=Decimal(net).scaleb(-3),
            unit="kg",
            stable=not is_moving,
            flags=frozenset(flag for flag, holds in conditions.items() if holds),
            tare=Decimal(self._tare_grams).scaleb(-3),
        )
