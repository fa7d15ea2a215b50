"""CAS, Aclas (顶尖), Gram, Mertech and Ohaus: ENQ, ACK and DC1 lead to a frame with an XOR checksum."""

import re
from decimal import Decimal
from functools import reduce
from operator import xor
from typing import cast

from hardware.link import Line
from hardware.scales.protocol import Command, Frame, Match, Protocol
from hardware.scales.reading import Display, Flag, Reading, Unit, bits_for, flags_in, status

# Aclas may add a byte of flags, so a frame is over only at the byte or the pause after its EOT.
# The checksum may be ETX or EOT itself, but is followed by ETX.
_TRAILER = r"[\x00\x10 0@P`p]"
_END = rf"\x03\x04(?:{_TRAILER}|(?=.))"
_PRICE = r"\x02[ -~]{8}.\x03"  # the answer to DC2 has the total before the weight, and the unit price after it
_FRAME = (
    rf"(?P<noise>.*?)\x01(?P<total>{_PRICE})?(?P<weight>\x02[SUF][ -~]{{7,9}}?.\x03)(?P<price>{_PRICE})?"
    rf"\x04(?P<trailer>{_TRAILER})?"
)
# Jin, catties and taels are not among the units: they must never pass for kilograms.
_WEIGHT = re.compile(r"[SU]([ +-]) *(\d+(?:\.\d+)?) *(kg|g|lb) ?", re.IGNORECASE)
_TRAILER_BITS = {Flag.AT_ZERO: 0x10, Flag.NET: 0x20, Flag.OVER_CAPACITY: 0x40}


def read(frame: Match, display: Display | None) -> Frame:
    blocks = [block for block in frame.group("total", "weight", "price") if block]
    if any(reduce(xor, block[1:-1].encode()) for block in blocks):
        return None
    body = frame["weight"][1:-2]
    stable = {"S": True, "U": False}.get(body[0])
    flags = flags_in(ord(frame["trailer"] or "\0"), _TRAILER_BITS)
    if "F" in body[:3] or Flag.OVER_CAPACITY in flags:
        return status(stable, *flags, Flag.OVER_CAPACITY)
    if not (found := _WEIGHT.fullmatch(body)):
        return None
    sign, number, unit = found.groups()
    flags |= set() if stable else {Flag.MOTION}
    return Reading(Decimal(sign.strip() + number), cast(Unit, unit.lower()), stable, flags)


def encode(reading: Reading) -> bytes:
    if reading.weight is None:
        body = b"UFFFFFFFkg"
    else:
        sign = "-" if reading.weight < 0 else " "
        body = f"{'S' if reading.stable else 'U'}{sign}{abs(reading.weight):06}{reading.unit}".encode()
    return b"\x01\x02%s%c\x03\x04%c" % (body, reduce(xor, body), bits_for(reading.flags, _TRAILER_BITS))


# Zero and tare are Aclas's; other makes have none. Never <PB> or <AL>: sources disagree on what they switch.
PROTOCOL = Protocol(
    "cas",
    Line(9600, "8N1"),
    _END,
    _FRAME,
    read,
    interval=0.1,
    commands={Command.WEIGH: b"\x05", Command.ZERO: b"<ZK>\t", Command.TARE: b"<TK>\t"},
    handshake=(b"\x06", b"\x11"),
    has_checksum=True,
    encode=encode,
)
