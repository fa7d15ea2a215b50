"""Mettler Toledo 8217 and 8213: `W` is answered by STX, a weight or `?` and a status byte, and CR."""

from dataclasses import replace
from decimal import Decimal

from hardware.link import Line
from hardware.scales.protocol import Command, Frame, Match, Protocol
from hardware.scales.reading import Ack, Display, Flag, Reading, Unit, bits_for, flags_in, status

_END = r"(?<!\x02\?)\r"  # the status byte may itself be CR
# Fixed widths, so that a lost digit cannot pass for a smaller weight. Only a CAS PD-II leaves out the STX.
_FRAME = (
    r"(?:(?P<noise>.*?)\x02|(?=\d{5,6}\r))"
    r"(?:\?(?P<status>.)|(?P<echo>E)|(?P<number>\d\d\.\d{3}|\d{2,3}\.\d\d|\d{5,6})(?P<net>N)?)\r"
)
_DISPLAY_BY_DECIMALS = {3: Display("kg", 3), 2: Display("lb", 2)}
# Makers disagree on bits 5 and 6, so they are not read.
_STATUS_BITS = {
    Flag.MOTION: 0x01,
    Flag.OVER_CAPACITY: 0x02,
    Flag.UNDER_ZERO: 0x04,
    Flag.ZERO_RANGE_ERROR: 0x08,
    Flag.AT_ZERO: 0x10,
}


def read(frame: Match, display: Display | None) -> Frame:
    if frame["echo"]:
        return Ack()
    if frame["status"]:
        flags = flags_in(ord(frame["status"]), _STATUS_BITS)
        return status(Flag.MOTION not in flags, *flags)
    display = display or _DISPLAY_BY_DECIMALS.get(len(frame["number"].partition(".")[2]))
    if display is None or (frame["noise"] is None and not display.omits_point):
        return None
    if (weight := display.read(frame["number"])) is None:
        return status(True, Flag.WRONG_FORMAT)
    return Reading(weight, display.unit, True, frozenset({Flag.NET} if frame["net"] else ()))


def preset_tare(tare: Decimal, unit: Unit) -> bytes:
    steps = tare.scaleb({"kg": 3, "g": 0, "lb": 2}[unit])
    if steps % 1 or steps > 99_999:
        raise ValueError("this scale takes a tare of up to five digits, in grams or hundredths of a pound")
    return b"T%05d\r" % int(steps)


def encode(reading: Reading) -> bytes:
    if reading.weight is None or reading.flags - {Flag.NET, Flag.AT_ZERO}:
        return b"\x02?%c\r" % (0x40 | bits_for(reading.flags, _STATUS_BITS))
    number = f"{reading.weight:06.3f}" if reading.unit == "kg" else f"{reading.weight:05.2f}"
    return f"\x02{number}{'N' if Flag.NET in reading.flags else ''}\r".encode()


PROTOCOL = Protocol(
    "toledo8217",
    Line(9600, "7E1"),
    _END,
    _FRAME,
    read,
    interval=0.2,
    commands={Command.WEIGH: b"W", Command.ZERO: b"Z", Command.TARE: b"T\r", Command.CLEAR_TARE: b"C"},
    preset_tare=preset_tare,
    sends_weight_once=True,
    encode=encode,
    acknowledge=lambda command, reading: encode(replace(reading, weight=None)),
)
