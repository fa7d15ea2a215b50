"""A printer of any language. It draws what it is sent, and can run out of paper or stand open."""

import re
import zlib
from base64 import b64decode
from collections.abc import Callable

from PIL import Image

from hardware.printers.language import Language

_ZPL_GRAPHIC = re.compile(rb"\^GFA,\d+,\d+,(\d+),(?::Z64:([^:]+)|([0-9A-F]+))")
_ZPL_JOB = re.compile(rb"\^XA[^~]*?\^XZ")
_TSPL_JOB = re.compile(rb"BITMAP 0,0,(\d+),\d+,0,(.*?)\r\nPRINT 1,1\r\n", re.DOTALL)
_ESCPOS_JOB = re.compile(rb"\x1b@(\x1dv0.*?)(?:\x1d\x0c|\x1bd\x05\x1dV\x00)(?=\x10|\Z)", re.DOTALL)


class SimulatedPrinter:
    def __init__(self, language: Language, deliver: Callable[[Image.Image], None]) -> None:
        self.has_paper = True
        self.is_open = False
        self._language = language
        self._deliver = deliver
        self._buffer = b""
        self._held: list[Image.Image] = []
        self._job, self._draw, self._report = {
            "zpl": (_ZPL_JOB, _draw_zpl, self._zpl_report),
            "tspl": (_TSPL_JOB, _draw_tspl, self._tspl_report),
            "escpos": (_ESCPOS_JOB, _draw_escpos, self._escpos_report),
        }[language.name]
        self._command = re.compile(b"|".join(map(re.escape, (language.question, language.cancel(0)))))

    def exchange(self, received: bytes) -> bytes:
        """What the printer sends, given what it has just received. A cable calls this every few milliseconds."""
        self._buffer += received
        reply = b""
        while command := self._command.search(self._buffer):
            before, after = self._buffer[: command.start()], self._buffer[command.end() :]
            if command[0] == self._language.question:
                self._buffer = self._print(before)
                reply += self._report()
            else:
                self._buffer = b""
                self._held.clear()
            self._buffer += after
        self._buffer = self._print(self._buffer)
        return reply

    def _print(self, data: bytes) -> bytes:
        """As on a real printer, jobs wait for paper. Returns what is not yet a whole job."""
        while job := self._job.search(data):
            self._held.append(self._draw(job))
            data = data[job.end() :]
        while self._held and self.has_paper and not self.is_open:
            self._deliver(self._held.pop(0))
        return data

    def _zpl_report(self) -> bytes:
        return (
            f"\x02030,{not self.has_paper:d},0,0320,{len(self._held):03d},0,0,{b'^XA' in self._buffer:d},000,0,0,0"
            f"\x03\r\n\x02000,0,{self.is_open:d},0,0,2,4,0,00000000,1,000\x03\r\n\x021234,0\x03\r\n"
        ).encode()

    def _tspl_report(self) -> bytes:
        return bytes([self.is_open | (not self.has_paper) << 2])

    def _escpos_report(self) -> bytes:
        no_paper = not self.has_paper
        bits = (self.is_open or no_paper) << 3, self.is_open << 2 | no_paper << 5, 0x60 * no_paper
        return bytes(0x12 | each for each in bits)


def _draw_zpl(job: re.Match[bytes]) -> Image.Image:
    bands = _ZPL_GRAPHIC.findall(job[0])
    dots = (zlib.decompress(b64decode(packed)) if packed else bytes.fromhex(hex.decode()) for _, packed, hex in bands)
    return _image(int(bands[0][0]), b"".join(dots), "1;I")


def _draw_tspl(job: re.Match[bytes]) -> Image.Image:
    return _image(int(job[1]), job[2], "1")


def _draw_escpos(job: re.Match[bytes]) -> Image.Image:
    bands, dots = job[1], b""
    row_bytes = int.from_bytes(bands[4:6], "little")
    while bands:
        end = 8 + row_bytes * int.from_bytes(bands[6:8], "little")
        dots, bands = dots + bands[8:end], bands[end:]
    return _image(row_bytes, dots, "1;I")


def _image(row_bytes: int, dots: bytes, mode: str) -> Image.Image:
    return Image.frombytes("1", (row_bytes * 8, len(dots) // row_bytes), dots, "raw", mode)
