"""The protocol of Dahua (大华) ACS scales, which is known from one source only.

The scale streams grams, with no sign, no stability flag and no checksum.
"""

import re
from decimal import Decimal

from hardware.link import LineSettings
from hardware.scales.protocol import ScaleFrame, ScaleProtocol
from hardware.scales.reading import DisplayFormat, Flag, Reading, status_only

# Samples: b" 1236\n\r" is 1,236 g. Some models add prices, as in b"  500  2.00  1.00\n\r".
_FRAME = (
    r"(?P<noise>[^ \d]*)"
    # Exactly five places, so that the tail of a record is not taken for a weight.
    r"(?=[ \d]{4}\d)(?P<grams> *\d+)(?<=[ \d]{5})(?<![ \d]{6})"
    r"(?: [ \d.]{4,})?\n\r"
)


def decode(frame: re.Match[str], display: DisplayFormat | None) -> ScaleFrame:
    """Return the reading in a frame."""
    if display and (display.unit, display.decimals) != ("kg", 3):
        return status_only(Flag.WRONG_FORMAT)
    return Reading(Decimal(frame["grams"]).scaleb(-3), "kg", stable=None)


def encode(reading: Reading) -> bytes:
    """Return the frame that the scale sends for a reading."""
    if reading.weight is None:
        return b"-----\n\r"
    grams = max(0, int(reading.weight * 1000))
    return f"{grams:5}\n\r".encode()


PROTOCOL = ScaleProtocol(
    name="dahua",
    line=LineSettings(9600, "8N1"),
    end_pattern=r"\n\r",
    frame_pattern=_FRAME,
    decode=decode,
    interval=0.1,
    experimental=True,
    encode=encode,
)
