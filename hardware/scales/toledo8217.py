"""Mettler Toledo 8217: `W` is answered by STX, a weight or `?` and a status byte, and CR."""

import re
from decimal import Decimal

from hardware.link import Line
from hardware.scales.parity import mask, strip_parity
from hardware.scales.protocol import Protocol
from hardware.scales.reading import Display, Flag, Reading

# The status byte may itself be STX or CR.
_FRAME = re.compile(rb"\x02(?:\?.|(?!\?)[^\x02\r]{0,10})\r", re.DOTALL)
_LONGEST_FRAME = 12
# Fixed widths, so that a lost digit cannot pass for a smaller weight.
_WEIGHT = re.compile(rb"(\d\d\.\d{3}|\d{2,3}\.\d\d|\d{5,6})(N?)")
_DISPLAY_BY_DECIMALS = {3: Display("kg", 3), 2: Display("lb", 2)}
# Makers disagree on bits 5 and 6, so they are not read.
_STATUS_BITS = {
    Flag.MOTION: 0x01,
    Flag.OVER_CAPACITY: 0x02,
    Flag.UNDER_ZERO: 0x04,
    Flag.ZERO_RANGE_ERROR: 0x08,
    Flag.AT_ZERO: 0x10,
}


class Toledo8217Parser:
    def __init__(self, display: Display | None = None) -> None:
        self._display = display
        self._buffer = b""

    def feed(self, data: bytes) -> list[Reading | None]:
        data = self._buffer + data
        frames = list(_FRAME.finditer(mask(data)))
        self._buffer = data[frames[-1].end() if frames else 0 :][-_LONGEST_FRAME:]
        return [self._read(data[frame.start() : frame.end()]) for frame in frames]

    def _read(self, raw: bytes) -> Reading | None:
        if (frame := strip_parity(raw)) is None:
            return None
        if frame[1:2] == b"?":
            flags = frozenset(flag for flag, bit in _STATUS_BITS.items() if frame[2] & bit)
            return Reading(None, None, Flag.MOTION not in flags, flags)
        if not (match := _WEIGHT.fullmatch(frame[1:-1])):
            return None
        number = match[1].decode()
        decimals = len(number.partition(".")[2])
        display = self._display or _DISPLAY_BY_DECIMALS.get(decimals)
        if display is None:
            return None
        if decimals != (0 if display.omits_point else display.decimals):
            return Reading(None, None, True, frozenset({Flag.WRONG_FORMAT}))
        weight = Decimal(number).scaleb(decimals - display.decimals)
        return Reading(weight, display.unit, True, frozenset({Flag.NET} if match[2] else ()))


def encode(reading: Reading) -> bytes:
    flags = reading.flags | ({Flag.UNDER_ZERO} if (reading.weight or 0) < 0 else set())
    if reading.weight is None or flags & _STATUS_BITS.keys():
        return b"\x02?%c\r" % (0x40 | sum(bit for flag, bit in _STATUS_BITS.items() if flag in flags))
    number = f"{reading.weight:06.3f}" if reading.unit == "kg" else f"{reading.weight:05.2f}"
    return f"\x02{number}{'N' if Flag.NET in flags else ''}\r".encode()


PROTOCOL = Protocol(
    "toledo8217",
    Line(9600, "7E1"),
    Toledo8217Parser,
    encode,
    interval=0.2,
    request=b"W",
    zero=b"Z",
    sends_weight_once=True,
)
