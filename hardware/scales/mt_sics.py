"""Mettler Toledo's MT-SICS protocol, in which each command and each reply is a line of text.

A weight does not say that it is net, so the session also asks for the tare.
"""

import re
from decimal import Decimal
from typing import cast

from hardware.link import LineSettings
from hardware.scales.protocol import ScaleCommand, ScaleFrame, ScaleProtocol
from hardware.scales.reading import Ack, DisplayFormat, Flag, Reading, ScaleUnit, status_only

# Samples: b"S S      1.236 kg\r\n" is a stable weight, b"S +\r\n" an overload, b"TA A      0.120 kg\r\n" the tare,
# and b"ES\r\n" a syntax error.
_FRAME = (
    r"(?P<noise>[^ ]*?)"  # with a blank in it, this would be the start of another line whose end was lost
    r"(?:(?P<error>E[STL])|(?P<command>S|ZI?|TI?|TAC?|I\d) +(?P<state>[A-Z+-])"
    r'(?: +(?P<number>[+-]? *\d+(?:\.\d+)?) +(?P<unit>[!-~]+)| +"[^"]*")?) *\r\n'
)
_FLAG_BY_STATE = {"+": Flag.OVER_CAPACITY, "-": Flag.UNDER_ZERO, "I": Flag.BUSY}
# The reply to each of these begins with the command's own name.
_COMMAND_NAMES = {
    ScaleCommand.ZERO: "Z",
    ScaleCommand.TARE: "T",
    ScaleCommand.CLEAR_TARE: "TAC",
    ScaleCommand.QUERY_TARE: "TA",
}


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading or the reply in a line, or None if it is neither."""
    if frame["error"]:
        return status_only(Flag.FAULT if frame["error"] == "ET" else Flag.BAD_COMMAND)
    command, state = frame.group("command", "state")
    number = Decimal(frame["number"].replace(" ", "")) if frame["number"] else None
    if command in ("Z", "TAC") and state == "A":  # accepted, and both leave no tare
        return Ack(tare=Decimal(0))
    if command != "S":
        return Ack(tare=number)
    if state in _FLAG_BY_STATE:
        return status_only(_FLAG_BY_STATE[state])
    unit = (frame["unit"] or "").lower()
    if state not in ("S", "D") or number is None or unit not in ("kg", "g", "lb"):
        return None
    stable = state == "S"  # D is for "dynamic"
    flags = frozenset() if stable else frozenset({Flag.MOTION})
    return Reading(number, cast(ScaleUnit, unit), stable, flags)


def encode_preset_tare(tare: Decimal, unit: ScaleUnit) -> bytes:
    """Return the command that sets a tare."""
    return f"TA {tare:f} {unit}\r\n".encode()


def encode(reading: Reading) -> bytes:
    """Return the line that the scale sends for a reading."""
    if reading.weight is None:
        return b"S +\r\n"
    state = "S" if reading.stable else "D"
    return f"S {state} {reading.weight:>10} {reading.unit}\r\n".encode()


def encode_ack(command: ScaleCommand, reading: Reading) -> bytes:
    """Return the scale's reply to a command, given the reading after it."""
    tare = f"{reading.tare or 0:>10} {reading.unit}"
    if command in (ScaleCommand.ZERO, ScaleCommand.TARE) and reading.weight != 0:
        outcome = "I"  # not executed
    elif command is ScaleCommand.TARE:
        outcome = f"S {tare}"
    elif command is ScaleCommand.QUERY_TARE:
        outcome = f"A {tare}"
    else:
        outcome = "A"
    return f"{_COMMAND_NAMES[command]} {outcome}\r\n".encode()


PROTOCOL = ScaleProtocol(
    name="mt-sics",
    line=LineSettings(9600, "8N1"),
    end_pattern=r"\r\n",
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.1,
    commands={ScaleCommand.WEIGH: b"SI\r\n"}
    | {command: f"{name}\r\n".encode() for command, name in _COMMAND_NAMES.items()},
    encode_preset_tare=encode_preset_tare,
    encode=encode,
    encode_ack=encode_ack,
)
