"""Frames without a checksum can be damaged unseen, so a weight is stable only once it comes twice."""

from dataclasses import replace
from decimal import Decimal

from hardware.scales.reading import Display, Flag, Reading

_SAME_AGAIN = Reading(None, None, True)


class Confirmation:
    def __init__(self, display: Display, sends_weight_once: bool) -> None:
        self._zero = Reading(Decimal(0).scaleb(-display.decimals), display.unit, True)
        self._sends_weight_once = sends_weight_once
        self._previous: Reading | None = None

    def confirm(self, reading: Reading) -> Reading:
        previous = self._previous
        if self._sends_weight_once and reading == _SAME_AGAIN and previous and previous.weight is not None:
            reading = previous
        elif reading.weight is None and reading.stable and reading.flags == {Flag.AT_ZERO}:
            reading = self._zero
        self._previous = reading
        return replace(reading, stable=False) if reading.stable and reading != previous else reading

    def interrupt(self) -> None:
        """After a damaged frame or a missed reply, what came before vouches for nothing."""
        self._previous = None
