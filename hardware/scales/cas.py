"""The protocol of CAS, Aclas (顶尖), Gram, Mertech and Ohaus scales.

The host sends ENQ, the scale ACK, and the host DC1. The scale then sends one frame with an XOR checksum.
Only Aclas's optional last byte says that a weight is net.
"""

import re
from decimal import Decimal
from functools import reduce
from operator import xor
from typing import cast

from hardware.link import LineSettings
from hardware.scales.protocol import Handshake, ScaleCommand, ScaleFrame, ScaleProtocol, decode_flags, encode_flags
from hardware.scales.reading import DisplayFormat, Flag, Reading, ScaleUnit, status_only

# Aclas may add a byte of flags, so a frame is over only at the byte or the pause after its EOT.
# The checksum may itself be ETX or EOT, but it is followed by ETX.
_TRAILER = r"[\x00\x10 0@P`p]"
_END = rf"\x03\x04(?:{_TRAILER}|(?=.))"
_PRICE = r"\x02[ -~]{8}.\x03"  # the reply to DC2 has the total before the weight, and the unit price after it
# Sample: b"\x01\x02S 00.488kge\x03\x04" is SOH, STX, stable, 0.488 kg, the checksum "e", ETX and EOT.
_FRAME = (
    rf"(?P<noise>.*?)\x01(?P<total>{_PRICE})?(?P<weight>\x02[SUF][ -~]{{7,9}}?.\x03)(?P<price>{_PRICE})?"
    rf"\x04(?P<trailer>{_TRAILER})?"
)
# Sample: "S 00.488kg". Jin, catties and taels are not among the units, since they must never pass for kilograms.
_WEIGHT = re.compile(r"[SU]([ +-]) *(\d+(?:\.\d+)?) *(kg|g|lb) ?", re.IGNORECASE)
_OVERLOAD = re.compile(r".{0,2}F")  # an F in place of the state, the sign or the first digit
_STABLE_BY_STATE = {"S": True, "U": False}
_TRAILER_MASKS = {Flag.AT_ZERO: 0x10, Flag.NET: 0x20, Flag.OVER_CAPACITY: 0x40}


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading in a frame, or None if a checksum is wrong or the unit is unknown."""
    for block in frame.group("total", "weight", "price"):
        if block and _read_block(block) is None:
            return None
    body = _read_block(frame["weight"]) or ""
    stable = _STABLE_BY_STATE.get(body[0])
    flags = decode_flags(ord(frame["trailer"] or "\0"), _TRAILER_MASKS)
    if _OVERLOAD.match(body) or Flag.OVER_CAPACITY in flags:
        return status_only(*flags, Flag.OVER_CAPACITY, stable=stable)
    weight = _WEIGHT.fullmatch(body)
    if not weight:
        return None
    sign, number, unit = weight.groups()
    if not stable:
        flags |= {Flag.MOTION}
    return Reading(Decimal(sign.strip() + number), cast(ScaleUnit, unit.lower()), stable, flags)


def _read_block(block: str) -> str | None:
    """Return the text of a block of STX, text, checksum and ETX, or None if the checksum is wrong."""
    _stx, *text, checksum, _etx = block.encode()
    return bytes(text).decode() if reduce(xor, text) == checksum else None


def encode(reading: Reading) -> bytes:
    """Return the frame that an Aclas scale sends for a reading."""
    if reading.weight is None:
        body = b"UFFFFFFFkg"
    else:
        state = "S" if reading.stable else "U"
        sign = "-" if reading.weight < 0 else " "
        body = f"{state}{sign}{abs(reading.weight):06}{reading.unit}".encode()
    return b"\x01\x02%s%c\x03\x04%c" % (body, reduce(xor, body), encode_flags(reading.flags, _TRAILER_MASKS))


PROTOCOL = ScaleProtocol(
    name="cas",
    line=LineSettings(9600, "8N1"),
    end_pattern=_END,
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.1,
    # Only Aclas has zero and tare. Never send its <PB> or <AL>: sources disagree on what they switch.
    commands={ScaleCommand.WEIGH: b"\x05", ScaleCommand.ZERO: b"<ZK>\t", ScaleCommand.TARE: b"<TK>\t"},
    handshake=Handshake(ready=b"\x06", proceed=b"\x11"),
    has_checksum=True,
    encode=encode,
)
