"""A 7-bit scale on an 8N1 port shows its parity in bit 7, and expects the same of commands."""

from typing import Literal

Framing = Literal["8N1", "7E1", "7O1"]

_SEVEN_BITS = bytes(byte & 0x7F for byte in range(256))


def mask(data: bytes) -> bytes:
    return data.translate(_SEVEN_BITS)


def with_parity(data: bytes, framing: str) -> bytes:
    if framing[0] == "8" or framing[1] == "N":
        return data
    return bytes(byte | (byte.bit_count() + (framing[1] == "O")) % 2 << 7 for byte in data)


def framing_of(frame: bytes) -> Framing | None:
    """None if its parity shows damage."""
    if frame.isascii():
        return "8N1"
    parities = {byte.bit_count() % 2 for byte in frame}
    return "7E1" if parities == {0} else "7O1" if parities == {1} else None
