"""The NCI (Avery Weigh-Tronix) protocol, in its ECR, general (SCP-01) and 3835 dialects.

The host sends `W` and CR. The scale replies with a weight line, which it may leave out, a status line and ETX.
"""

import re
from dataclasses import replace
from decimal import Decimal
from typing import cast

from hardware.link import LineSettings
from hardware.scales.protocol import ScaleCommand, ScaleFrame, ScaleProtocol, decode_flags, encode_flags
from hardware.scales.reading import DisplayFormat, Flag, Reading, ScaleUnit, status_only

# Bits 4 and 5 of a status byte are set. From the second byte on, bit 6 says that another follows.
_STATUS = r"(?P<ecr>S)?(?P<status>[0-?p-\x7f][p-\x7f]{0,3}[0-?])"
# Samples: b"\n001.34LB\r\nS00\r\x03" is 1.34 lb, b"\nS10\r\x03" is motion, and b"\n?\r\x03" an unknown command.
# A status line after a CR belongs to a weight, and must not pass for a reply of its own.
_FRAME = rf"(?P<noise>.*?)\n(?:(?P<unknown>\?)|(?:(?P<shown>[^\r\n]+)\r\n?|(?<!\r\n)){_STATUS})\r?\x03"
# Samples, in lower case: "001.34lb", "  236g" and "2lb 08.0oz".
_WEIGHT = re.compile(
    r" *(?P<sign>[+-]?) *(?:"
    r"(?P<number>\d+\.\d+) *(?P<unit>kg|lb)"
    r"|(?P<grams>\d+(?:\.\d)?) *g"
    r"|(?P<pounds>\d+) *lb +(?P<ounces>\d\d?(?:\.\d)?) *oz"
    r") *"
)
# Sample: "^^^^^^^^kg". A scale that has no weight to show fills the field with one character.
_FILLED = re.compile(r" *(?P<filler>[\^_-])(?P=filler){2,} *(?:kg|lb|g|oz|lb:oz)? *")
_FLAG_BY_FILLER = {"^": Flag.OVER_CAPACITY, "_": Flag.UNDER_ZERO, "-": Flag.ZERO_RANGE_ERROR}
_ECR_NUMBER_WIDTH = 6
_OUNCES_PER_POUND = 16

# Masks over the first three status bytes, the first byte lowest.
_ALWAYS_SET = 0x307030
_FLAG_MASKS = {
    Flag.MOTION: 0x000001,
    Flag.AT_ZERO: 0x000002,
    Flag.FAULT: 0x000C0C,
    Flag.UNDER_ZERO: 0x000100,
    Flag.OVER_CAPACITY: 0x000200,
    Flag.NET: 0x040000,
    Flag.ZERO_RANGE_ERROR: 0x080000,
}
_FLAGS_THAT_VOID_THE_WEIGHT = {Flag.FAULT, Flag.OVER_CAPACITY, Flag.ZERO_RANGE_ERROR}


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading in a frame, or None if its weight line is damaged."""
    if frame["unknown"]:
        return status_only(Flag.BAD_COMMAND)
    flags = decode_flags(int.from_bytes(frame["status"].encode(), "little"), _FLAG_MASKS)
    stable = Flag.MOTION not in flags
    shown = (frame["shown"] or "").lower()
    if filled := _FILLED.fullmatch(shown):
        return status_only(*flags, _FLAG_BY_FILLER[filled["filler"]], stable=stable)
    if not shown or flags & _FLAGS_THAT_VOID_THE_WEIGHT:
        return status_only(*flags, stable=stable)

    match = _WEIGHT.fullmatch(shown)
    if not match or _has_lost_or_doubled_digit(match, is_ecr=bool(frame["ecr"])):
        return None
    weight, unit = _parse_weight(match)
    if match["sign"] == "-":
        weight = -weight
    elif Flag.UNDER_ZERO in flags:  # the number lacks its sign
        return status_only(*flags, stable=stable)
    return Reading(weight, unit, stable, flags)


def _has_lost_or_doubled_digit(weight: re.Match[str], is_ecr: bool) -> bool:
    if weight["ounces"]:
        return Decimal(weight["ounces"]) >= _OUNCES_PER_POUND
    return is_ecr and weight["number"] is not None and len(weight["number"]) != _ECR_NUMBER_WIDTH


def _parse_weight(weight: re.Match[str]) -> tuple[Decimal, ScaleUnit]:
    """Return the weight without its sign, and its unit."""
    if weight["pounds"]:
        return Decimal(weight["pounds"]) + Decimal(weight["ounces"]) / _OUNCES_PER_POUND, "lb"
    if weight["grams"]:
        return Decimal(weight["grams"]), "g"
    return Decimal(weight["number"]), cast(ScaleUnit, weight["unit"])


def encode(reading: Reading) -> bytes:
    """Return the frame for a reading in the ECR dialect, which leaves out a moving or negative weight."""
    bits = _ALWAYS_SET | encode_flags(reading.flags, _FLAG_MASKS)
    status_line = b"\nS%s\r\x03" % bits.to_bytes(3, "little")
    if reading.weight is None or reading.flags - {Flag.NET, Flag.AT_ZERO}:
        return status_line
    return f"\n{reading.weight:06}{reading.unit}\r".upper().encode() + status_line


def encode_ack(command: ScaleCommand, reading: Reading) -> bytes:
    """Return the scale's reply to a command, which is its status."""
    return encode(replace(reading, weight=None))


PROTOCOL = ScaleProtocol(
    name="nci",
    line=LineSettings(9600, "7E1"),
    end_pattern=r"\x03",
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.2,
    # Never send `H`: its tenfold resolution is not for trade.
    commands={ScaleCommand.WEIGH: b"W\r", ScaleCommand.ZERO: b"Z\r", ScaleCommand.TARE: b"T\r"},
    encode=encode,
    encode_ack=encode_ack,
)
