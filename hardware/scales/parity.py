"""A 7E1 scale on an 8N1 port shows its parity in bit 7."""

_SEVEN_BITS = bytes(byte & 0x7F for byte in range(256))


def mask(data: bytes) -> bytes:
    return data.translate(_SEVEN_BITS)


def strip_parity(frame: bytes) -> bytes | None:
    """The frame in seven bits, or None if its parity shows damage."""
    if frame.isascii():
        return frame
    return None if any(byte.bit_count() % 2 for byte in frame) else mask(frame)
