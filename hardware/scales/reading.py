"""What a scale reports, in the same form for every protocol."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Literal

ScaleUnit = Literal["kg", "g", "lb"]


class Flag(StrEnum):
    """A condition that a scale reports. `scale watch --json` prints the values."""

    MOTION = "motion"
    NET = "net"  # the scale has taken off a tare of its own
    AT_ZERO = "at_zero"
    OVER_CAPACITY = "over_capacity"
    UNDER_ZERO = "under_zero"
    ZERO_RANGE_ERROR = "zero_range_error"
    BUSY = "busy"
    FAULT = "fault"
    BAD_COMMAND = "bad_command"
    WRONG_FORMAT = "wrong_format"  # a weight came, but not in the unit or decimals that were set


@dataclass(frozen=True)
class Reading:
    """One report of the load. A report of status alone has no weight and no unit."""

    weight: Decimal | None
    unit: ScaleUnit | None
    stable: bool | None  # None where the frame does not say
    flags: frozenset[Flag] = frozenset()
    tare: Decimal | None = None
    # A price-computing scale's own figures. They are shown to installers, and never charged.
    unit_price: Decimal | None = None
    total: Decimal | None = None


def status_only(*flags: Flag, stable: bool | None = None) -> Reading:
    """Return a reading that has no weight."""
    return Reading(weight=None, unit=None, stable=stable, flags=frozenset(flags))


@dataclass(frozen=True)
class Ack:
    """A scale's reply to a command. Any number in it is a tare, never the load."""

    tare: Decimal | None = None


@dataclass(frozen=True)
class DisplayFormat:
    """How the scale writes a weight. It is needed to read frames that carry no unit."""

    unit: ScaleUnit
    decimals: int
    omits_point: bool = False

    def parse(self, number: str) -> Decimal | None:
        """Return the weight that `number` stands for, or None if it is not written in this format."""
        written = count_decimals(number)
        expected = 0 if self.omits_point else self.decimals
        if written != expected:
            return None
        return Decimal(number).scaleb(written - self.decimals)


def count_decimals(number: str) -> int:
    """Return how many digits follow the decimal point."""
    _, _, fraction = number.partition(".")
    return len(fraction)
