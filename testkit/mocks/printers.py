"""Mock printers that read their language as its manuals describe it. They share no code with the product."""

import io
import re
from functools import partial

import numpy as np
import zplkit
from PIL import Image


class MockPrinter:
    """A printer whose faults a test sets.

    A subclass supplies `run_command`, which consumes the buffer's first command and returns its reply, or returns None
    if no whole command is there.
    """

    def __init__(self):
        self.fault = None  # "paper_out" or "head_open"
        self.fault_at_next_job = None  # one of those, or "silence"
        self.silent = False
        self.buffer = b""
        self.payload = b""  # of the command that was consumed last
        # A job is a function that draws its label, since drawing takes time.
        self.queued = []
        self.printed = []

    @property
    def labels(self):
        return [draw() for draw in self.printed]

    def exchange(self, received):
        """Return what the printer sends, given what it has just received."""
        self.buffer += received
        replies = b"".join(iter(self.run_command, None))
        self.print_queued()
        return b"" if self.silent else replies

    def print_queued(self):
        while self.queued and not self.fault:
            self.printed.append(self.queued.pop(0))

    def add_job(self, draw):
        if self.fault_at_next_job == "silence":
            self.silent = True
        else:
            self.fault = self.fault or self.fault_at_next_job
        self.fault_at_next_job = None
        self.queued.append(draw)
        self.print_queued()

    def consume(self, pattern, payload_length=lambda match: 0):
        """Remove a command and its payload from the buffer, if all of them have come, and return the match."""
        match = re.match(pattern, self.buffer, re.DOTALL)
        if not match:
            return None
        end = match.end() + payload_length(match)
        if len(self.buffer) < end:
            return None
        self.payload = self.buffer[match.end() : end]
        self.buffer = self.buffer[end:]
        return match


class Zpl(MockPrinter):
    """A Zebra printer. zplkit draws its labels."""

    format = b""  # the part of a job that has come

    def run_command(self):
        if self.consume(rb"~HS"):
            return self.host_status()
        if self.consume(rb"~JA"):
            self.queued = []
            self.format = b""
        elif match := self.consume(rb"[^~]+"):
            self.format += match[0]
            if self.format.endswith(b"^XZ"):
                self.add_job(partial(render_zpl, self.format))
                self.format = b""
        elif not self.consume(rb"~SD\d\d"):
            return None
        return b""

    def host_status(self):
        paper_out = int(self.fault == "paper_out")
        head_open = int(self.fault == "head_open")
        partial_format = int(bool(self.format))
        lines = (
            f"030,{paper_out},0,0320,{len(self.queued):03},0,0,{partial_format},000,0,0,0",
            f"000,0,{head_open},0,0,2,4,0,00000000,1,000",
            "0000,0",
        )
        return "".join(f"\x02{line}\x03\r\n" for line in lines).encode()


class Tspl(MockPrinter):
    """A TSC printer."""

    SETUP_COMMAND = rb"[\r\n]+|(SIZE \d+ mm,\d+ mm|(GAP|BLINE) \d+ mm,0 mm|DENSITY \d+|DIRECTION 0,0|CLS)\r\n"

    def run_command(self):
        if self.consume(rb"\x1b!\?"):
            return {"paper_out": b"\x04", "head_open": b"\x01"}.get(self.fault, b"\x00")
        if self.consume(rb"\x1b!\."):
            self.queued = []
        elif match := self.consume(rb"BITMAP 0,0,(\d+),(\d+),0,", lambda size: int(size[1]) * int(size[2])):
            self.bitmap = unpack_dots(self.payload, row_bytes=int(match[1]), black=0)
        elif self.consume(rb"PRINT 1,1\r\n"):
            self.add_job(Image.fromarray(self.bitmap).copy)
        elif not self.consume(self.SETUP_COMMAND):
            return None
        return b""


class EscPos(MockPrinter):
    """An Epson printer."""

    def run_command(self):
        if match := self.consume(rb"\x10\x04([\x01-\x04])"):
            # For each fault, the bits that it sets in the reply to each query.
            bits = {"paper_out": {1: 0x08, 2: 0x20, 4: 0x60}, "head_open": {1: 0x08, 2: 0x04}}.get(self.fault, {})
            return bytes([0x12 | bits.get(ord(match[1]), 0)])
        # Clearing the buffers is a real-time command, which works in the middle of an image too.
        if self.consume(rb".*?\x10\x14\x08\x01\x03\x14\x01\x06\x02\x08"):
            self.queued = []
            return b"\x37\x25\x00"
        if self.consume(rb"\x1b@"):
            self.bands = []
        elif match := self.consume(
            rb"\x1dv0\x00(..)(..)", lambda size: little_endian(size[1]) * little_endian(size[2])
        ):
            self.bands.append(unpack_dots(self.payload, row_bytes=little_endian(match[1]), black=1))
        elif self.consume(rb"\x1d\x0c|\x1bd.\x1dV\x00"):
            self.add_job(Image.fromarray(np.vstack(self.bands)).copy)
        else:
            return None
        return b""


MOCK_PRINTERS = {"zpl": Zpl, "tspl": Tspl, "escpos": EscPos}


def printed(language, job):
    """Return the one label that a job prints."""
    printer = MOCK_PRINTERS[language]()
    assert printer.exchange(job) == printer.buffer == b""
    (label,) = printer.labels
    return label


def render_zpl(job):
    job = re.sub(rb"\^MN[YMN]", b"", job)  # zplkit knows nothing of paper
    width = int(re.search(rb"\^PW(\d+)", job)[1])
    height = int(re.search(rb"\^LL(\d+)", job)[1])
    (label,) = zplkit.render(job, zplkit.Options(profile="specification", width=width, height=height, dpi=203)).labels
    return Image.open(io.BytesIO(label.png())).convert("1")


def unpack_dots(data, row_bytes, black):
    """Return rows of dots, in which True is white. `black` is the bit that the language uses for black."""
    return np.unpackbits(np.frombuffer(data, np.uint8)).reshape(-1, row_bytes * 8) != black


def little_endian(data):
    return int.from_bytes(data, "little")
