"""Mettler Toledo's 8217 and 8213 protocols.

The host sends `W`. The scale replies with STX, then either a stable weight or `?` and a status byte, and CR.
A weight carries no unit.
"""

import re
from dataclasses import replace
from decimal import Decimal

from hardware.link import LineSettings
from hardware.scales.protocol import ScaleCommand, ScaleFrame, ScaleProtocol, decode_flags, encode_flags
from hardware.scales.reading import Ack, DisplayFormat, Flag, Reading, ScaleUnit, count_decimals, status_only

_END = r"(?<!\x02\?)\r"  # the status byte may itself be CR
# Samples: b"\x0201.236\r" is 1.236, b"\x0200.500N\r" is a net weight, and b"\x02?A\r" is motion.
_FRAME = (
    r"(?:(?P<noise>.*?)\x02|(?=\d{5,6}\r))"  # only a CAS PD-II leaves out the STX
    r"(?:\?(?P<status>.)|(?P<echo>E)"
    # The widths are fixed, so that a weight with a lost digit cannot pass for a smaller one.
    r"|(?P<number>\d\d\.\d{3}|\d{2,3}\.\d\d|\d{5,6})(?P<net>N)?)\r"
)
_DISPLAY_BY_DECIMALS = {3: DisplayFormat("kg", 3), 2: DisplayFormat("lb", 2)}
# Makers disagree on bits 5 and 6, so they are not read.
_FLAG_MASKS = {
    Flag.MOTION: 0x01,
    Flag.OVER_CAPACITY: 0x02,
    Flag.UNDER_ZERO: 0x04,
    Flag.ZERO_RANGE_ERROR: 0x08,
    Flag.AT_ZERO: 0x10,
}
_TARE_DECIMALS = {"kg": 3, "g": 0, "lb": 2}
_MAX_TARE_STEPS = 99_999


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading or the reply in a frame. Without `display`, the decimals tell kg from lb."""
    if frame["echo"]:
        return Ack()
    if frame["status"]:
        flags = decode_flags(ord(frame["status"]), _FLAG_MASKS)
        return status_only(*flags, stable=Flag.MOTION not in flags)
    display = display or _DISPLAY_BY_DECIMALS.get(count_decimals(frame["number"]))
    if display is None:
        return None
    lacks_stx = frame["noise"] is None
    if lacks_stx and not display.omits_point:
        return None
    weight = display.parse(frame["number"])
    if weight is None:
        return status_only(Flag.WRONG_FORMAT, stable=True)
    flags = frozenset({Flag.NET}) if frame["net"] else frozenset()
    return Reading(weight, display.unit, stable=True, flags=flags)


def encode_preset_tare(tare: Decimal, unit: ScaleUnit) -> bytes:
    """Return the command that sets a tare. Raise ValueError if the tare cannot be written in it."""
    steps = tare.scaleb(_TARE_DECIMALS[unit])
    if steps % 1 or steps > _MAX_TARE_STEPS:
        raise ValueError("this scale takes a tare of up to five digits, in grams or hundredths of a pound")
    return b"T%05d\r" % int(steps)


def encode(reading: Reading) -> bytes:
    """Return the frame that the scale sends for a reading."""
    if reading.weight is None or reading.flags - {Flag.NET, Flag.AT_ZERO}:
        return b"\x02?%c\r" % (0x40 | encode_flags(reading.flags, _FLAG_MASKS))
    number = f"{reading.weight:06.3f}" if reading.unit == "kg" else f"{reading.weight:05.2f}"
    net = "N" if Flag.NET in reading.flags else ""
    return f"\x02{number}{net}\r".encode()


def encode_ack(command: ScaleCommand, reading: Reading) -> bytes:
    """Return the scale's reply to a command, which is its status."""
    return encode(replace(reading, weight=None))


PROTOCOL = ScaleProtocol(
    name="toledo8217",
    line=LineSettings(9600, "7E1"),
    end_pattern=_END,
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.2,
    commands={
        ScaleCommand.WEIGH: b"W",
        ScaleCommand.ZERO: b"Z",
        ScaleCommand.TARE: b"T\r",
        ScaleCommand.CLEAR_TARE: b"C",
    },
    encode_preset_tare=encode_preset_tare,
    sends_weight_once=True,
    encode=encode,
    encode_ack=encode_ack,
)
