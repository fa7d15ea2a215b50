"""What a scale says, whatever its protocol."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Literal

Unit = Literal["kg", "g", "lb"]


class Flag(StrEnum):
    MOTION = "motion"
    NET = "net"
    AT_ZERO = "at_zero"
    OVER_CAPACITY = "over_capacity"
    UNDER_ZERO = "under_zero"
    ZERO_RANGE_ERROR = "zero_range_error"
    BUSY = "busy"
    FAULT = "fault"
    BAD_COMMAND = "bad_command"
    WRONG_FORMAT = "wrong_format"  # a weight, but not in the unit or decimals that were set


@dataclass(frozen=True)
class Reading:
    weight: Decimal | None
    unit: Unit | None
    stable: bool | None  # None where the frame does not say
    flags: frozenset[Flag] = frozenset()
    tare: Decimal | None = None
    # A price-computing scale's own figures. They are shown to installers, and never charged.
    unit_price: Decimal | None = None
    total: Decimal | None = None


@dataclass(frozen=True)
class Ack:
    """The answer to a command. Its number is a tare, never the load."""

    tare: Decimal | None = None


@dataclass(frozen=True)
class Display:
    """How the scale shows a weight. Frames that carry no unit are read by this."""

    unit: Unit
    decimals: int
    omits_point: bool = False

    def read(self, number: str) -> Decimal | None:
        """None if the number is not written as this display writes it."""
        decimals = len(number.partition(".")[2])
        if decimals != (0 if self.omits_point else self.decimals):
            return None
        return Decimal(number).scaleb(decimals - self.decimals)


def status(stable: bool | None, *flags: Flag) -> Reading:
    return Reading(None, None, stable, frozenset(flags))


def flags_in(bits: int, masks: dict[Flag, int]) -> frozenset[Flag]:
    return frozenset(flag for flag, mask in masks.items() if bits & mask)


def bits_for(flags: frozenset[Flag], masks: dict[Flag, int]) -> int:
    return sum(mask for flag, mask in masks.items() if flag in flags)
