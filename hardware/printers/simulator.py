"""A ZPL printer on a loopback port. It draws what it is sent, and can run out of paper."""

import re
from collections.abc import Callable

from PIL import Image

from hardware.loopback import Loopback
from hardware.printers import zpl

_COMMAND = re.compile(rb"~HS|~JA|\^XA[^~]*?\^XZ")
_GRAPHIC = re.compile(rb"\^GFA,(\d+),\d+,(\d+),([0-9A-F]+)")


class SimulatedPrinter:
    def __init__(self, deliver: Callable[[Image.Image], None]) -> None:
        self.has_paper = True
        self._deliver = deliver
        self._buffer = b""
        self._held: list[bytes] = []
        self.cable = Loopback(self._exchange)

    def close(self) -> None:
        self.cable.close()

    def _exchange(self, received: bytes) -> bytes:
        self._buffer += received
        reply = b""
        self._print_held()
        while command := _COMMAND.search(self._buffer):
            self._buffer = self._buffer[command.end() :]
            if command[0] == zpl.ASK_STATUS:
                reply += self._status()
            elif command[0] == zpl.CANCEL_ALL:
                self._held.clear()
            else:
                self._held.append(command[0])
                self._print_held()
        return reply

    def _print_held(self) -> None:
        """As on a real printer, jobs wait for paper."""
        while self._held and self.has_paper:
            if graphic := _GRAPHIC.search(self._held.pop(0)):
                size, row_bytes = int(graphic[1]), int(graphic[2])
                dots = bytes.fromhex(graphic[3].decode())
                self._deliver(Image.frombytes("1", (row_bytes * 8, size // row_bytes), dots, "raw", "1;I"))

    def _status(self) -> bytes:
        return (
            f"\x02030,{not self.has_paper:d},0,0320,{len(self._held):03d},0,0,0,000,0,0,0\x03\r\n"
            "\x02000,0,0,0,0,2,4,0,00000000,1,000\x03\r\n"
            "\x021234,0\x03\r\n"
        ).encode()
