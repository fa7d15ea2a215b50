"""Continuous `ST,GS,+  1.234kg` lines, in the layouts of CAS, A&D, Dini Argeo and T-Scale."""

import re
from decimal import Decimal
from typing import cast

from hardware.link import Line
from hardware.scales.parity import strip_parity
from hardware.scales.protocol import Protocol
from hardware.scales.reading import Display, Flag, Reading, Unit

_LONGEST_LINE = 40
_LINE_END = re.compile(rb"(?<=[\r\x8d])\n")
# CAS's 22-byte form holds two binary bytes, a device number and the lamps, which say nothing new.
_CAS_BINARY = re.compile(rb"(?<=^\w\w,\w\w,).[\x80-\xff],(?=[ -~]+\r$)", re.DOTALL)
_HEADER = re.compile(rb"(?:@?\d\d)?(ST|US|OL|UL),(?:(GS|NT|OK|HI|LO|--),?)?(.*)\r")
_WEIGHT = re.compile(rb" *([+-]?) *(\d+(?:\.\d+)?) *,? *(kg|g|lb) *", re.IGNORECASE)


class StGsParser:
    def __init__(self, display: Display | None = None) -> None:
        self._buffer = b""

    def feed(self, data: bytes) -> list[Reading | None]:
        *lines, rest = _LINE_END.split(self._buffer + data)
        self._buffer = rest[-_LONGEST_LINE - 1 :]
        return [_read(line) if len(line) <= _LONGEST_LINE else None for line in lines]


def _read(raw: bytes) -> Reading | None:
    line = strip_parity(_CAS_BINARY.sub(b"", raw))
    if line is None or not (header := _HEADER.fullmatch(line)):
        return None
    state, mode, rest = header.groups()
    if state in (b"OL", b"UL"):  # the number on such a line can look believable
        under = state == b"UL" or rest.lstrip().startswith(b"-")
        return Reading(None, None, None, frozenset({Flag.UNDER_ZERO if under else Flag.OVER_CAPACITY}))
    if not (weight := _WEIGHT.fullmatch(rest)):
        return None
    sign, number, unit = (part.decode() for part in weight.groups())
    flags = {flag for flag, shown in ((Flag.MOTION, state == b"US"), (Flag.NET, mode == b"NT")) if shown}
    return Reading(Decimal(sign + number), cast(Unit, unit.lower()), state == b"ST", frozenset(flags))


def encode(reading: Reading) -> bytes:
    if reading.weight is None:
        return b"OL,GS,%s999.999kg\r\n" % (b"-" if Flag.UNDER_ZERO in reading.flags else b"+")
    state = "ST" if reading.stable else "US"
    mode = "NT" if Flag.NET in reading.flags else "GS"
    sign = "-" if reading.weight < 0 else "+"
    return f"{state},{mode},{sign}{abs(reading.weight):>7}{reading.unit:>2}\r\n".encode()


# No zero command: makers disagree on it.
PROTOCOL = Protocol("st-gs", Line(9600, "8N1"), StGsParser, encode, interval=0.1)
