"""Printers that read their language as its manuals describe it. They share no code with the product."""

import io
import re

import numpy as np
import zplkit
from PIL import Image


def render_zpl(job):
    job = re.sub(rb"\^MN[YMN]", b"", job)  # zplkit knows nothing of paper
    width, height = (int(re.search(rb"\^%s(\d+)" % command, job)[1]) for command in (b"PW", b"LL"))
    (label,) = zplkit.render(job, zplkit.Options(profile="specification", width=width, height=height, dpi=203)).labels
    return Image.open(io.BytesIO(label.png())).convert("1")


def dots(data, row_bytes, black):
    return np.unpackbits(np.frombuffer(data, np.uint8)).reshape(-1, row_bytes * 8) != black


class MockPrinter:
    def __init__(self):
        self.fault = None  # "paper_out" or "head_open"
        self.fault_at_next_job = None
        self.silent = False
        self.buffer = b""
        self.held, self.printed = [], []  # of functions that draw, as drawing takes time

    @property
    def labels(self):
        return [draw() for draw in self.printed]

    def exchange(self, received):
        self.buffer += received
        reply = b""
        while (answer := self.obey()) is not None:
            reply += b"" if self.silent else answer
        self.feed()
        return reply

    def feed(self):
        while self.held and not self.fault:
            self.printed.append(self.held.pop(0))

    def accept(self, draw):
        fault, self.fault_at_next_job = self.fault_at_next_job, None
        self.silent, self.fault = self.silent or fault == "silence", self.fault or (fault != "silence" and fault)
        self.held.append(draw)
        self.feed()

    def take(self, pattern, extra=lambda found: 0):
        """Takes a command, and the bytes that belong to it, once all have come."""
        found = re.match(pattern, self.buffer, re.DOTALL)
        if not found or len(self.buffer) < (end := found.end() + extra(found)):
            return None
        self.data, self.buffer = self.buffer[found.end() : end], self.buffer[end:]
        return found


class Zpl(MockPrinter):
    format = b""

    def obey(self):
        if self.take(rb"~HS"):
            paper, head = int(self.fault == "paper_out"), int(self.fault == "head_open")
            first = f"030,{paper},0,0320,{len(self.held):03},0,0,{int(bool(self.format))},000,0,0,0"
            lines = first, f"000,0,{head},0,0,2,4,0,00000000,1,000", "0000,0"
            return "".join(f"\x02{line}\x03\r\n" for line in lines).encode()
        if self.take(rb"~JA"):
            self.held, self.format = [], b""
        elif found := self.take(rb"[^~]+"):
            self.format += found[0]
            if self.format.endswith(b"^XZ"):
                job, self.format = self.format, b""
                self.accept(lambda: render_zpl(job))
        elif not self.take(rb"~SD\d\d"):
            return None
        return b""


class Tspl(MockPrinter):
    def obey(self):
        if self.take(rb"\x1b!\?"):
            return {"paper_out": b"\x04", "head_open": b"\x01"}.get(self.fault, b"\x00")
        if self.take(rb"\x1b!\."):
            self.held = []
        elif found := self.take(rb"BITMAP 0,0,(\d+),(\d+),0,", lambda found: int(found[1]) * int(found[2])):
            self.picture = dots(self.data, int(found[1]), black=0)
        elif self.take(rb"PRINT 1,1\r\n"):
            self.accept(Image.fromarray(self.picture).copy)
        elif not self.take(rb"[\r\n]+|(SIZE \d+ mm,\d+ mm|(GAP|BLINE) \d+ mm,0 mm|DENSITY \d+|DIRECTION 0,0|CLS)\r\n"):
            return None
        return b""


class EscPos(MockPrinter):
    def obey(self):
        if found := self.take(rb"\x10\x04([\x01-\x04])"):
            bits = {"paper_out": {1: 0x08, 2: 0x20, 4: 0x60}, "head_open": {1: 0x08, 2: 0x04}}.get(self.fault, {})
            return bytes([0x12 | bits.get(found[1][0], 0)])
        # A real-time command, which works in the middle of a picture too.
        if self.take(rb".*?\x10\x14\x08\x01\x03\x14\x01\x06\x02\x08"):
            self.held = []
            return b"\x37\x25\x00"
        if self.take(rb"\x1b@"):
            self.bands = []
        elif found := self.take(rb"\x1dv0\x00(..)(..)", lambda found: number(found[1]) * number(found[2])):
            self.bands.append(dots(self.data, number(found[1]), black=1))
        elif self.take(rb"\x1d\x0c|\x1bd.\x1dV\x00"):
            self.accept(Image.fromarray(np.vstack(self.bands)).copy)
        else:
            return None
        return b""


def number(low_byte_first):
    return int.from_bytes(low_byte_first, "little")


MOCK_PRINTERS = {"zpl": Zpl, "tspl": Tspl, "escpos": EscPos}


def printed(language, job):
    printer = MOCK_PRINTERS[language]()
    assert printer.exchange(job) == printer.buffer == b""
    (label,) = printer.labels
    return label
