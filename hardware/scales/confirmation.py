"""Frames without a checksum can be damaged unseen, so a weight is stable only once it comes twice."""

from dataclasses import replace
from decimal import Decimal

from hardware.scales.protocol import Protocol
from hardware.scales.reading import Display, Flag, Reading, status

STILL_FOR = 0.5  # seconds that a weight must stay the same, where the scale does not say that it is stable


class Confirmation:
    def __init__(self, protocol: Protocol, display: Display) -> None:
        self._protocol = protocol
        self._zero = Reading(Decimal(0).scaleb(-display.decimals), display.unit, True)
        self._previous: Reading | None = None
        self._same_since = 0.0

    def confirm(self, reading: Reading, now: float) -> Reading:
        previous = self._previous
        if self._protocol.sends_weight_once and reading == status(True) and previous and previous.weight is not None:
            reading = previous
        elif reading == status(True, Flag.AT_ZERO):
            reading = self._zero
        self._previous = reading
        if reading != previous:
            self._same_since = now
        if reading.stable is None and reading.weight is not None:
            return replace(reading, stable=now - self._same_since >= STILL_FOR)
        doubted = reading.stable and reading != previous and not self._protocol.has_checksum
        return replace(reading, stable=False) if doubted else reading

    def interrupt(self) -> None:
        """After a damaged frame or a missed reply, what came before vouches for nothing."""
        self._previous = None
