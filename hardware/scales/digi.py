"""DIGI DS-781 and DS-782: two flag bytes, then fields that each begin with a header character."""

import re
from decimal import Decimal

from hardware.link import Line
from hardware.scales.protocol import Command, Frame, Match, Protocol
from hardware.scales.reading import Display, Flag, Reading, Unit, bits_for, flags_in, status

# The last byte is a checksum whose method is not published.
_FRAME = r"(?P<noise>.*?)(?P<flags>[@-\x7f]{2})\r(?P<fields>(?:[04U][ -~]{6}\r|T[ -~]{7}\r)+)(?P<binary>.)?\n"
_NUMBER = re.compile(r" *(-?) *(\d+(?:\.\d+)?)")
# Over both flag bytes, the first one highest.
_HAS_CHECKSUM, _STABLE, _NEGATIVE, _UNDERFLOW = 0x0100, 0x0002, 0x0004, 0x0010
_FLAG_BITS = {Flag.NET: 0x0200, Flag.AT_ZERO: 0x0001, Flag.UNDER_ZERO: _NEGATIVE, Flag.OVER_CAPACITY: 0x0008}
# What the price is for. No bits mean a kilogram, but also a scale that says nothing.
_PRICE_BASE = 0x1800
_UNITS: dict[int, Unit] = {0x0800: "kg", 0x1000: "lb", 0x1800: "lb"}


def read(frame: Match, display: Display | None) -> Frame:
    bits = int.from_bytes(frame["flags"].encode())
    lines = frame["fields"].split("\r")[:-1]
    fields = {line[0]: line[1:] for line in lines}  # the 0 and the 4 are headers, not digits
    if "0" not in fields or len(fields) < len(lines) or (frame["binary"] and not bits & _HAS_CHECKSUM):
        return None
    stable, flags = bool(bits & _STABLE), flags_in(bits, _FLAG_BITS)
    if Flag.OVER_CAPACITY in flags or bits & _UNDERFLOW:
        return status(stable, *flags, *([Flag.UNDER_ZERO] if bits & _UNDERFLOW else []))
    if not (net := _NUMBER.fullmatch(fields["0"])):
        return None

    unit, decimals = _UNITS.get(bits & _PRICE_BASE), len(net[2].partition(".")[2])
    if not (display or decimals):
        return None
    display = display or Display(unit or "kg", decimals)
    if (weight := display.read(net[2])) is None or unit not in (None, display.unit):
        return status(stable, Flag.WRONG_FORMAT)
    tare, unit_price, total = (_number(fields.get(header, "")) for header in "4UT")
    flags |= {flag for flag, is_set in ((Flag.MOTION, not stable), (Flag.NET, tare)) if is_set}
    weight = -weight if net[1] or bits & _NEGATIVE else weight
    return Reading(weight, display.unit, stable, flags, tare and display.read(str(tare)), unit_price, total)


def _number(field: str) -> Decimal | None:
    return Decimal(found[1] + found[2]) if (found := _NUMBER.fullmatch(field)) else None


def encode(reading: Reading) -> bytes:
    bits = 0x4040 | bits_for(reading.flags, _FLAG_BITS) | (_STABLE if reading.stable else 0)
    bits |= 0x1000 if reading.unit == "lb" else 0
    net = "    OF" if reading.weight is None else f"{reading.weight:06}"
    return bits.to_bytes(2) + f"\r0{net}\r4{reading.tare or Decimal('0.000'):06}\r\n".encode()


# Type A streams and takes no notice of the ENQ; type B waits for it.
PROTOCOL = Protocol(
    "digi", Line(9600, "8N1"), r"\n", _FRAME, read, interval=0.2, commands={Command.WEIGH: b"\x05"}, encode=encode
)
