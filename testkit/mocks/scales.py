"""Mock scales. They write literal bytes, and share no code with the product's simulator."""

from decimal import Decimal
from functools import reduce
from operator import xor


def cas_frame(body, trailer=b""):
    """Return a CAS frame around a body such as b"S 01.236kg", with its checksum."""
    return b"\x01\x02" + body + bytes([reduce(xor, body)]) + b"\x03\x04" + trailer


def with_parity(data, odd=False):
    """Return 7-bit bytes with a parity bit, as an 8N1 port sees them."""
    wanted = 1 if odd else 0
    return bytes(byte if byte.bit_count() % 2 == wanted else byte | 0x80 for byte in data)


class MockScale:
    """A scale of any protocol, whose weight a test sets. With `parity`, "even" or "odd", it is a 7-bit scale."""

    def __init__(self, protocol, parity=None):
        self.protocol = protocol
        self.parity = parity
        self.kilograms = "0.000"  # None makes it silent
        self.moving = False

    def exchange(self, received):
        """Return what the scale sends on the wire, given what it has just received."""
        if self.kilograms is None:
            return b""
        if not self.parity:
            return self.answer(received)
        odd = self.parity == "odd"
        request = bytes(byte & 0x7F for byte in received)
        if with_parity(request, odd) != received:
            request = b""  # it ignores bytes with the wrong parity
        return with_parity(self.answer(request), odd)

    def answer(self, request):
        """Return the reply to a request, without parity."""
        kilograms = self.kilograms
        moving = self.moving
        state = "US" if moving else "ST"
        match self.protocol, request:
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
            case "mt-sics", _ if request.endswith(b"\n"):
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
