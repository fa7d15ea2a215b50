"""What a scale protocol supplies. None of it does I/O."""

import typing
from collections.abc import Callable
from dataclasses import dataclass

from hardware.link import Line
from hardware.scales.reading import Display, Reading


class Parser(typing.Protocol):
    def feed(self, data: bytes) -> list[Reading | None]:
        """The frames that these bytes complete, with None for each damaged one."""


@dataclass(frozen=True)
class Protocol:
    name: str
    line: Line
    parser: Callable[[Display | None], Parser]
    encode: Callable[[Reading], bytes]  # the scale's side, for the simulator
    interval: float  # seconds between requests, or between the simulator's frames
    request: bytes | None = None  # None for a scale that streams
    zero: bytes | None = None
    sends_weight_once: bool = False  # a status with no flags then means "the same again"
