"""Scales that write literal bytes, so they share no code with the product's simulator."""

from decimal import Decimal
from functools import reduce
from operator import xor


def cas_frame(body, trailer=b""):
    return b"\x01\x02" + body + bytes([reduce(xor, body)]) + b"\x03\x04" + trailer


def with_parity(data, odd=False):
    return bytes(byte | (byte.bit_count() + odd) % 2 << 7 for byte in data)


class MockScale:
    def __init__(self, protocol, parity=None):
        """With `parity`, "even" or "odd", it is a seven-bit scale as an 8N1 port meets it."""
        self.protocol, self.parity = protocol, parity
        self.kilograms = "0.000"  # None for silence
        self.moving = False

    def exchange(self, received):
        if self.kilograms is None:
            return b""
        if not self.parity:
            return self.answer(received)
        plain = bytes(byte & 0x7F for byte in received)
        odd = self.parity == "odd"
        return with_parity(self.answer(plain if with_parity(plain, odd) == received else b""), odd)

    def answer(self, received):
        kilograms, moving = self.kilograms, self.moving
        state = "US" if moving else "ST"
        match self.protocol, received:
            case "st-gs", _:
                return f"{state},GS,+{kilograms:>7}kg\r\n".encode()
            case "st-gs-and", b"Q\r\n":
                return f"{state},+{kilograms:0>8} kg\r\n".encode()
            case "toledo8217", b"W":
                return b"\x02?A\r" if moving else f"\x02{kilograms:0>6}\r".encode()
            case "nci", b"W\r":
                return b"\nS10\r\x03" if moving else f"\n{kilograms:0>6}KG\r\nS00\r\x03".encode()
            case "mt-sics", b"SI\r\n":
                return f"S {'D' if moving else 'S'} {kilograms:>10} kg\r\n".encode()
            case "mt-sics", _ if received.endswith(b"\n"):
                return b"ES\r\n"
            case "cas", b"\x05":
                return b"\x06"
            case "cas", b"\x11":
                return cas_frame(f"{'U' if moving else 'S'} {kilograms:0>6}kg".encode())
            case "digi", b"\x05":
                return f"@{'@' if moving else 'B'}\r0{kilograms:0>6}\r400.000\rU000.00\rT0000.00\r\n".encode()
            case "dahua", _:
                return f"{Decimal(kilograms) * 1000:5.0f}\n\r".encode()
        return b""
