"""The protocol of scales that stream lines of state, mode and weight: CAS indicators, A&D, Dini Argeo and T-Scale."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import cast

from hardware.link import LineSettings
from hardware.scales.protocol import ScaleCommand, ScaleFrame, ScaleProtocol
from hardware.scales.reading import Ack, DisplayFormat, Flag, Reading, ScaleUnit, status_only

# CAS's 22-byte form holds two binary bytes, a device number and the lamps. They say nothing new, but may be CR LF.
_END = r"(?<![ST],)\r\n"
# Samples: b"ST,GS,+  1.236kg\r\n" is stable and gross, and b"US,NT,+  1.236kg\r\n" unstable and net.
# A&D has no mode: b"ST,+0001.236 kg\r\n". CAS's 22 bytes are b"ST,GS,\x01\xc4,000002.5 kg\r\n".
_FRAME = (
    r"(?P<noise>[^,]*?)"  # or an address; a comma here would be the start of another line whose end was lost
    r"(?:(?P<ack>\x06)|(?P<state>ST|US|OL|UL),(?:(?P<mode>GS|NT|OK|HI|LO|--| {2}(?=,)),?)?"
    r"(?(mode)(?:(?P<binary>..),(?=[^,]{10,11}\r))?)"
    r"(?P<shown>[ -~]*))\r\n"
)
# Samples: "+  1.236kg" and "    2.50,lb".
_WEIGHT = re.compile(r" *([+-]?) *(\d+(?:\.\d+)?) *,? *(kg|g|lb) *", re.IGNORECASE)
_ZERO_PADDED = re.compile(r".00")  # a sign and two zeros
_A_AND_D_NUMBER_WIDTH = 8


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading or the reply in a line, or None if it holds no weight in a known unit."""
    if frame["ack"]:
        return Ack()
    state, mode, shown = frame.group("state", "mode", "shown")
    if state in ("OL", "UL"):  # overload and underload; the number on such a line can look believable
        is_under = state == "UL" or shown.lstrip().startswith("-")
        return status_only(Flag.UNDER_ZERO if is_under else Flag.OVER_CAPACITY)
    weight = _WEIGHT.fullmatch(shown)
    if not weight:
        return None
    sign, number, unit = weight.groups()
    if not mode and _ZERO_PADDED.match(shown) and len(number) < _A_AND_D_NUMBER_WIDTH:
        return None  # A&D pads to a fixed width, so a digit was lost
    stable = state == "ST"
    flags = set()
    if not stable:
        flags.add(Flag.MOTION)
    if mode == "NT":
        flags.add(Flag.NET)
    return Reading(Decimal(sign + number), cast(ScaleUnit, unit.lower()), stable, frozenset(flags))


def encode(reading: Reading) -> bytes:
    """Return the line that a CAS indicator sends for a reading."""
    if reading.weight is None:
        return b"OL,GS,+999.999kg\r\n"
    state = "ST" if reading.stable else "US"
    mode = "NT" if Flag.NET in reading.flags else "GS"
    sign = "-" if reading.weight < 0 else "+"
    return f"{state},{mode},{sign}{abs(reading.weight):>7}{reading.unit:>2}\r\n".encode()


# It has no commands, as makers disagree on them.
PROTOCOL = ScaleProtocol(
    name="st-gs",
    line=LineSettings(9600, "8N1"),
    end_pattern=_END,
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.1,
    encode=encode,
)
A_AND_D_PROTOCOL = replace(
    PROTOCOL,
    name="st-gs-and",
    line=LineSettings(2400, "7E1"),
    interval=0.2,
    commands={ScaleCommand.WEIGH: b"Q\r\n", ScaleCommand.ZERO: b"Z\r\n", ScaleCommand.TARE: b"T\r\n"},
    encode_ack=lambda command, reading: b"\x06\r\n",
)
