"""Dahua (大华) ACS: a stream of grams, with no sign, no stability flag and no checksum. Known from one source."""

from decimal import Decimal

from hardware.link import Line
from hardware.scales.protocol import Frame, Match, Protocol
from hardware.scales.reading import Display, Flag, Reading, status

# Exactly five places, so that the tail of a record is not a weight. Some models add prices.
_FRAME = r"(?P<noise>[^ \d]*)(?=[ \d]{4}\d)(?P<grams> *\d+)(?<=[ \d]{5})(?<![ \d]{6})(?: [ \d.]{4,})?\n\r"


def read(frame: Match, display: Display | None) -> Frame:
    if display and (display.unit, display.decimals) != ("kg", 3):
        return status(None, Flag.WRONG_FORMAT)
    return Reading(Decimal(frame["grams"]).scaleb(-3), "kg", None)


def encode(reading: Reading) -> bytes:
    if reading.weight is None:
        return b"-----\n\r"
    return f"{max(0, int(reading.weight * 1000)):5}\n\r".encode()


PROTOCOL = Protocol("dahua", Line(9600, "8N1"), r"\n\r", _FRAME, read, interval=0.1, experimental=True, encode=encode)
