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
    WRONG_FORMAT = "wrong_format"  # a weight, but not in the unit or decimals that were set


@dataclass(frozen=True)
class Reading:
    weight: Decimal | None
    unit: Unit | None
    stable: bool | None  # None where the frame does not say
    flags: frozenset[Flag] = frozenset()


@dataclass(frozen=True)
class Display:
    """How the scale shows a weight. Frames that carry no unit are read by this."""

    unit: Unit
    decimals: int
    omits_point: bool = False
