"""NCI (Avery Weigh-Tronix), in its ECR, general (SCP-01) and 3835 dialects: a weight line, a status line, ETX."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import cast

from hardware.link import Line
from hardware.scales.protocol import Command, Frame, Match, Protocol
from hardware.scales.reading import Display, Flag, Reading, Unit, bits_for, flags_in, status

# Bits 4 and 5 of a status byte are set. From the second on, bit 6 says that another follows.
_STATUS = r"(?P<ecr>S)?(?P<status>[0-?p-\x7f][p-\x7f]{0,3}[0-?])"
# A status line after a CR belongs to a weight, and must not pass for a reply of its own.
_FRAME = rf"(?P<noise>.*?)\n(?:(?P<unknown>\?)|(?:(?P<shown>[^\r\n]+)\r\n?|(?<!\r\n)){_STATUS})\r?\x03"
_WEIGHT = re.compile(r" *([+-]?) *(?:(\d+\.\d+) *(kg|lb)|(\d+(?:\.\d)?) *g|(\d+) *lb +(\d\d?(?:\.\d)?) *oz) *")
_FILLED = re.compile(r" *([\^_-])\1{2,} *(?:kg|lb|g|oz|lb:oz)? *")
_FILLERS = {"^": Flag.OVER_CAPACITY, "_": Flag.UNDER_ZERO, "-": Flag.ZERO_RANGE_ERROR}
# Over the first three status bytes, the first one lowest.
_STATUS_BITS = {
    Flag.MOTION: 0x000001,
    Flag.AT_ZERO: 0x000002,
    Flag.FAULT: 0x000C0C,
    Flag.UNDER_ZERO: 0x000100,
    Flag.OVER_CAPACITY: 0x000200,
    Flag.NET: 0x040000,
    Flag.ZERO_RANGE_ERROR: 0x080000,
}
_NO_WEIGHT = {Flag.FAULT, Flag.OVER_CAPACITY, Flag.ZERO_RANGE_ERROR}


def read(frame: Match, display: Display | None) -> Frame:
    if frame["unknown"]:
        return status(None, Flag.BAD_COMMAND)
    flags = flags_in(int.from_bytes(frame["status"].encode(), "little"), _STATUS_BITS)
    stable, shown = Flag.MOTION not in flags, frame["shown"]
    if shown and (filled := _FILLED.fullmatch(shown.lower())):
        return status(stable, *flags, _FILLERS[filled[1]])
    if not shown or flags & _NO_WEIGHT:
        return status(stable, *flags)
    if not (found := _WEIGHT.fullmatch(shown.lower())):
        return None
    sign, number, unit, grams, pounds, ounces = found.groups()
    if (frame["ecr"] and number and len(number) != 6) or Decimal(ounces or 0) >= 16:
        return None  # a digit was lost or doubled
    weight = Decimal(number or grams) if pounds is None else Decimal(pounds) + Decimal(ounces) / 16
    if Flag.UNDER_ZERO in flags and sign != "-":
        return status(stable, *flags)
    unit = unit or ("g" if grams else "lb")
    return Reading(-weight if sign == "-" else weight, cast(Unit, unit), stable, flags)


def encode(reading: Reading) -> bytes:
    """The ECR dialect, which keeps a moving or negative weight to itself."""
    bits = 0x307030 | bits_for(reading.flags, _STATUS_BITS)
    line = b"\nS%s\r\x03" % bits.to_bytes(3, "little")
    if reading.weight is None or reading.flags - {Flag.NET, Flag.AT_ZERO}:
        return line
    return f"\n{reading.weight:06}{reading.unit}\r".upper().encode() + line


# Never `H`: its tenfold resolution is not for trade.
PROTOCOL = Protocol(
    "nci",
    Line(9600, "7E1"),
    r"\x03",
    _FRAME,
    read,
    interval=0.2,
    commands={Command.WEIGH: b"W\r", Command.ZERO: b"Z\r", Command.TARE: b"T\r"},
    encode=encode,
    acknowledge=lambda command, reading: encode(replace(reading, weight=None)),
)
