"""A simulated printer of any language. It draws what it is sent, and can run out of paper or stand open."""

import re
import struct
import zlib
from base64 import b64decode
from collections.abc import Callable

from PIL import Image

from hardware.printers.printer import PrinterLanguage

_ZPL_JOB = re.compile(rb"\^XA[^~]*?\^XZ")
_ZPL_GRAPHIC = re.compile(rb"\^GFA,\d+,\d+,(?P<row_bytes>\d+),(?::Z64:(?P<packed>[^:]+)|(?P<hex>[0-9A-F]+))")
_TSPL_JOB = re.compile(rb"BITMAP 0,0,(?P<row_bytes>\d+),\d+,0,(?P<dots>.*?)\r\nPRINT 1,1\r\n", re.DOTALL)
_ESCPOS_JOB = re.compile(rb"\x1b@(?P<bands>\x1dv0.*?)(?:\x1d\x0c|\x1bd\x05\x1dV\x00)(?=\x10|\Z)", re.DOTALL)
_ESCPOS_BAND_HEADER = struct.Struct("<4xHH")  # the command, the bytes in a row, and the rows


class SimulatedPrinter:
    """The printer's end of the cable. `exchange` talks to the driver, and `deliver` gets each label that comes out."""

    def __init__(self, language: PrinterLanguage, deliver: Callable[[Image.Image], None]) -> None:
        self.has_paper = True
        self.is_open = False
        self._language = language
        self._deliver = deliver
        self._buffer = b""
        self._queue: list[Image.Image] = []
        self._job_pattern, self._draw, self._encode_status = {
            "zpl": (_ZPL_JOB, _draw_zpl, self._encode_zpl_status),
            "tspl": (_TSPL_JOB, _draw_tspl, self._encode_tspl_status),
            "escpos": (_ESCPOS_JOB, _draw_escpos, self._encode_escpos_status),
        }[language.name]
        commands = (language.status_query, language.encode_cancel(0))
        self._command_pattern = re.compile(b"|".join(map(re.escape, commands)))

    def exchange(self, received: bytes) -> bytes:
        """Return what the printer sends, given what it has just received. A cable calls this every few milliseconds."""
        self._buffer += received
        reply = b""
        while command := self._command_pattern.search(self._buffer):
            before = self._buffer[: command.start()]
            after = self._buffer[command.end() :]
            if command.group() == self._language.status_query:
                self._buffer = self._print_jobs(before)
                reply += self._encode_status()
            else:  # cancel
                self._buffer = b""
                self._queue.clear()
            self._buffer += after
        self._buffer = self._print_jobs(self._buffer)
        return reply

    def _print_jobs(self, data: bytes) -> bytes:
        """Print the whole jobs in `data`, and return the rest. As on a real printer, jobs wait for paper."""
        while job := self._job_pattern.search(data):
            self._queue.append(self._draw(job))
            data = data[job.end() :]
        while self._queue and self.has_paper and not self.is_open:
            self._deliver(self._queue.pop(0))
        return data

    def _encode_zpl_status(self) -> bytes:
        paper_out = int(not self.has_paper)
        partial_format = int(b"^XA" in self._buffer)
        lines = (
            f"030,{paper_out},0,0320,{len(self._queue):03d},0,0,{partial_format},000,0,0,0",
            f"000,0,{int(self.is_open)},0,0,2,4,0,00000000,1,000",
            "1234,0",
        )
        return "".join(f"\x02{line}\x03\r\n" for line in lines).encode()

    def _encode_tspl_status(self) -> bytes:
        bits = 0
        if self.is_open:
            bits |= 0x01
        if not self.has_paper:
            bits |= 0x04
        return bytes([bits])

    def _encode_escpos_status(self) -> bytes:
        state = cause = sensor = 0x12  # escpos.py names these bits
        if self.is_open:
            state |= 0x08
            cause |= 0x04
        if not self.has_paper:
            state |= 0x08
            cause |= 0x20
            sensor |= 0x60
        return bytes([state, cause, sensor])


def _draw_zpl(job: re.Match[bytes]) -> Image.Image:
    bands = list(_ZPL_GRAPHIC.finditer(job.group()))
    dots = b""
    for band in bands:
        if band["packed"]:
            dots += zlib.decompress(b64decode(band["packed"]))
        else:
            dots += bytes.fromhex(band["hex"].decode())
    return _unpack_rows(int(bands[0]["row_bytes"]), dots, black_is_set=True)


def _draw_tspl(job: re.Match[bytes]) -> Image.Image:
    return _unpack_rows(int(job["row_bytes"]), job["dots"], black_is_set=False)


def _draw_escpos(job: re.Match[bytes]) -> Image.Image:
    bands = job["bands"]
    dots = b""
    while bands:
        row_bytes, rows = _ESCPOS_BAND_HEADER.unpack_from(bands)
        end = _ESCPOS_BAND_HEADER.size + row_bytes * rows
        dots += bands[_ESCPOS_BAND_HEADER.size : end]
        bands = bands[end:]
    return _unpack_rows(row_bytes, dots, black_is_set=True)


def _unpack_rows(row_bytes: int, dots: bytes, black_is_set: bool) -> Image.Image:
    size = (row_bytes * 8, len(dots) // row_bytes)
    return Image.frombytes("1", size, dots, "raw", "1;I" if black_is_set else "1")
