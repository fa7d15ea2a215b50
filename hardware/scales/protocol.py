"""What a scale protocol supplies. None of it does I/O."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from hardware.link import Line
from hardware.scales.reading import Ack, Display, Reading, Unit

Frame = Reading | Ack | None  # None for a damaged one
Match = re.Match[str]


class Command(Enum):
    WEIGH = auto()
    ZERO = auto()
    TARE = auto()
    CLEAR_TARE = auto()
    ASK_TARE = auto()  # where a weight does not say that it is net


@dataclass(frozen=True)
class Protocol:
    name: str
    line: Line
    # Both patterns are matched on seven bits. Groups named "noise" and "binary" are left out of the parity check.
    end: str  # what ends a frame
    frame: str  # all since the end of the frame before
    read: Callable[[Match, Display | None], Frame]
    interval: float  # the least time between commands, or that between the simulator's frames
    commands: Mapping[Command, bytes] = field(default_factory=dict)  # a scale without WEIGH streams
    preset_tare: Callable[[Decimal, Unit], bytes] | None = None
    handshake: tuple[bytes, bytes] | None = None  # the scale answers WEIGH with the first, and waits for the second
    has_checksum: bool = False
    sends_weight_once: bool = False  # a status with no flags then means "the same again"
    experimental: bool = False
    # The scale's side, for the simulator.
    encode: Callable[[Reading], bytes] = field(kw_only=True)
    acknowledge: Callable[[Command, Reading], bytes] = field(kw_only=True, default=lambda command, reading: b"")
