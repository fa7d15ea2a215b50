"""Mettler Toledo's MT-SICS: `SI` is answered by a line such as `S S      1.236 kg`."""

from decimal import Decimal
from typing import cast

from hardware.link import Line
from hardware.scales.protocol import Command, Frame, Match, Protocol
from hardware.scales.reading import Ack, Display, Flag, Reading, Unit, status

# Noise with a blank in it is the start of another line, whose end was lost.
_FRAME = (
    r"(?P<noise>[^ ]*?)(?:(?P<error>E[STL])|(?P<command>S|ZI?|TI?|TAC?|I\d) +(?P<state>[A-Z+-])"
    r'(?: +(?P<number>[+-]? *\d+(?:\.\d+)?) +(?P<unit>[!-~]+)| +"[^"]*")?) *\r\n'
)
_STATES = {"+": Flag.OVER_CAPACITY, "-": Flag.UNDER_ZERO, "I": Flag.BUSY}
_REPLIES = {Command.ZERO: "Z", Command.TARE: "T", Command.CLEAR_TARE: "TAC", Command.ASK_TARE: "TA"}


def read(frame: Match, display: Display | None) -> Frame:
    if frame["error"]:
        return status(None, Flag.FAULT if frame["error"] == "ET" else Flag.BAD_COMMAND)
    command, state, unit = frame["command"], frame["state"], (frame["unit"] or "").lower()
    number = Decimal(frame["number"].replace(" ", "")) if frame["number"] else None
    if command != "S":
        return Ack(Decimal(0) if state == "A" and command in ("Z", "TAC") else number)
    if state in _STATES:
        return status(None, _STATES[state])
    if state not in "SD" or number is None or unit not in ("kg", "g", "lb"):
        return None
    return Reading(number, cast(Unit, unit), state == "S", frozenset({Flag.MOTION} if state == "D" else ()))


def encode(reading: Reading) -> bytes:
    if reading.weight is None:
        return b"S +\r\n"
    return f"S {'S' if reading.stable else 'D'} {reading.weight:>10} {reading.unit}\r\n".encode()


def acknowledge(command: Command, reading: Reading) -> bytes:
    tare = f"{reading.tare or 0:>10} {reading.unit}"
    if command in (Command.ZERO, Command.TARE) and reading.weight != 0:
        outcome = "I"
    else:
        outcome = {Command.TARE: f"S {tare}", Command.ASK_TARE: f"A {tare}"}.get(command, "A")
    return f"{_REPLIES[command]} {outcome}\r\n".encode()


PROTOCOL = Protocol(
    "mt-sics",
    Line(9600, "8N1"),
    r"\r\n",
    _FRAME,
    read,
    interval=0.1,
    commands={Command.WEIGH: b"SI\r\n"} | {command: f"{name}\r\n".encode() for command, name in _REPLIES.items()},
    preset_tare=lambda tare, unit: f"TA {tare:f} {unit}\r\n".encode(),
    encode=encode,
    acknowledge=acknowledge,
)
