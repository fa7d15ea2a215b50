"""Continuous `ST,GS,+  1.234kg` lines, in the layouts of CAS, A&D, Dini Argeo and T-Scale."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import cast

from hardware.link import Line
from hardware.scales.protocol import Command, Frame, Match, Protocol
from hardware.scales.reading import Ack, Display, Flag, Reading, Unit, status

# CAS's 22-byte form holds two binary bytes, a device number and the lamps. They say nothing new, but may be CR LF.
_END = r"(?<![ST],)\r\n"
# Noise, or an address, may stand first; but a comma there is the start of another line, whose end was lost.
_FRAME = (
    r"(?P<noise>[^,]*?)(?:(?P<ack>\x06)|(?P<state>ST|US|OL|UL),(?:(?P<mode>GS|NT|OK|HI|LO|--| {2}(?=,)),?)?"
    r"(?(mode)(?:(?P<binary>..),(?=[^,]{10,11}\r))?)(?P<shown>[ -~]*))\r\n"
)
_WEIGHT = re.compile(r" *([+-]?) *(\d+(?:\.\d+)?) *,? *(kg|g|lb) *", re.IGNORECASE)


def read(frame: Match, display: Display | None) -> Frame:
    if frame["ack"]:
        return Ack()
    state, shown = frame["state"], frame["shown"]
    if state in ("OL", "UL"):  # the number on such a line can look believable
        under = state == "UL" or shown.lstrip().startswith("-")
        return status(None, Flag.UNDER_ZERO if under else Flag.OVER_CAPACITY)
    if not (weight := _WEIGHT.fullmatch(shown)):
        return None
    sign, number, unit = weight.groups()
    if not frame["mode"] and shown[1:3] == "00" and len(number) < 8:
        return None  # A&D pads to a fixed width, so a digit was lost
    flags = {flag for flag, is_set in ((Flag.MOTION, state == "US"), (Flag.NET, frame["mode"] == "NT")) if is_set}
    return Reading(Decimal(sign + number), cast(Unit, unit.lower()), state == "ST", frozenset(flags))


def encode(reading: Reading) -> bytes:
    if reading.weight is None:
        return b"OL,GS,+999.999kg\r\n"
    state = "ST" if reading.stable else "US"
    mode = "NT" if Flag.NET in reading.flags else "GS"
    sign = "-" if reading.weight < 0 else "+"
    return f"{state},{mode},{sign}{abs(reading.weight):>7}{reading.unit:>2}\r\n".encode()


# Nothing is sent, as makers disagree on the commands. A&D's have a name of their own.
PROTOCOL = Protocol("st-gs", Line(9600, "8N1"), _END, _FRAME, read, interval=0.1, encode=encode)
A_AND_D = replace(
    PROTOCOL,
    name="st-gs-and",
    line=Line(2400, "7E1"),
    interval=0.2,
    commands={Command.WEIGH: b"Q\r\n", Command.ZERO: b"Z\r\n", Command.TARE: b"T\r\n"},
    acknowledge=lambda command, reading: b"\x06\r\n",
)
