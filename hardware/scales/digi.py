"""The protocol of DIGI DS-781 and DS-782 scales.

A frame is two flag bytes, and then fields that each begin with a header character. Type A streams and ignores the
host's ENQ; type B waits for it.
"""

import re
from decimal import Decimal

from hardware.link import LineSettings
from hardware.scales.protocol import ScaleCommand, ScaleFrame, ScaleProtocol, decode_flags, encode_flags
from hardware.scales.reading import DisplayFormat, Flag, Reading, ScaleUnit, count_decimals, status_only

# Sample: b"@B\r000.320\r400.000\rU683.33\rT0218.67\r\n" is a stable 0.320 with no tare, a unit price and a total.
# The optional last byte is a checksum whose method is not published.
_FRAME = r"(?P<noise>.*?)(?P<flags>[@-\x7f]{2})\r(?P<fields>(?:[04U][ -~]{6}\r|T[ -~]{7}\r)+)(?P<binary>.)?\n"
_NUMBER = re.compile(r" *(?P<sign>-?) *(?P<digits>\d+(?:\.\d+)?)")

# The fields' headers. The 0 and the 4 look like digits of the number, but are not.
_NET_WEIGHT = "0"
_TARE = "4"
_UNIT_PRICE = "U"
_TOTAL = "T"

# Masks over both flag bytes, the first byte highest.
_ALWAYS_SET = 0x4040
_HAS_CHECKSUM = 0x0100
_STABLE = 0x0002
_NEGATIVE = 0x0004
_UNDERFLOW = 0x0010
_FLAG_MASKS = {Flag.NET: 0x0200, Flag.AT_ZERO: 0x0001, Flag.UNDER_ZERO: _NEGATIVE, Flag.OVER_CAPACITY: 0x0008}
# The weight that the unit price is for. No bits mean a kilogram, but they also come from a scale that does not say.
_PRICE_BASE = 0x1800
_PER_POUND = 0x1000
_UNIT_BY_PRICE_BASE: dict[int, ScaleUnit] = {0x0800: "kg", _PER_POUND: "lb", 0x1800: "lb"}


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading in a frame, or None if its fields are damaged."""
    bits = int.from_bytes(frame["flags"].encode())
    lines = frame["fields"].splitlines()
    fields = {line[0]: line[1:] for line in lines}
    if _NET_WEIGHT not in fields or len(fields) < len(lines):
        return None
    if frame["binary"] and not bits & _HAS_CHECKSUM:
        return None

    stable = bool(bits & _STABLE)
    flags = decode_flags(bits, _FLAG_MASKS)
    if bits & _UNDERFLOW:
        return status_only(*flags, Flag.UNDER_ZERO, stable=stable)
    if Flag.OVER_CAPACITY in flags:
        return status_only(*flags, stable=stable)
    net = _NUMBER.fullmatch(fields[_NET_WEIGHT])
    if not net:
        return None

    unit = _UNIT_BY_PRICE_BASE.get(bits & _PRICE_BASE)
    if display is None:
        decimals = count_decimals(net["digits"])
        if not decimals:
            return None  # nothing says where the point belongs
        display = DisplayFormat(unit or "kg", decimals)
    weight = display.parse(net["digits"])
    if weight is None or unit not in (None, display.unit):
        return status_only(Flag.WRONG_FORMAT, stable=stable)
    if net["sign"] or bits & _NEGATIVE:
        weight = -weight
    if not stable:
        flags |= {Flag.MOTION}
    tare = _parse_number(fields.get(_TARE, ""))
    if tare:
        flags |= {Flag.NET}
        tare = display.parse(str(tare))
    return Reading(
        weight=weight,
        unit=display.unit,
        stable=stable,
        flags=flags,
        tare=tare,
        unit_price=_parse_number(fields.get(_UNIT_PRICE, "")),
        total=_parse_number(fields.get(_TOTAL, "")),
    )


def _parse_number(field: str) -> Decimal | None:
    number = _NUMBER.fullmatch(field)
    return Decimal(number["sign"] + number["digits"]) if number else None


def encode(reading: Reading) -> bytes:
    """Return the frame that the scale sends for a reading."""
    bits = _ALWAYS_SET | encode_flags(reading.flags, _FLAG_MASKS)
    if reading.stable:
        bits |= _STABLE
    if reading.unit == "lb":
        bits |= _PER_POUND
    net = "    OF" if reading.weight is None else f"{reading.weight:06}"
    tare = reading.tare or Decimal("0.000")
    return bits.to_bytes(2) + f"\r{_NET_WEIGHT}{net}\r{_TARE}{tare:06}\r\n".encode()


PROTOCOL = ScaleProtocol(
    name="digi",
    line=LineSettings(9600, "8N1"),
    end_pattern=r"\n",
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.2,
    commands={ScaleCommand.WEIGH: b"\x05"},
    encode=encode,
)
